#!/bin/sh
# A plugin for node-problem-detector, which takes exit status 0 for healthy, 1 for a
# problem and any other for unknown. It would misread ibsweep's own.
#
# Only a critical verdict is a problem: to qualify, that is a fault of this host's own.
# Flags belong in /etc/ibsweep/ibsweep.yaml. IBSWEEP_TIME_LIMIT is in seconds, and must
# be less than the detector's timeout.

healthy=0 problem=1 unknown=3

# The detector keeps 80 bytes, and may cut a character in two. Standard error goes to its log.
finish() {
	printf '%s\n' "$2" >&2
	printf '%s' "$2" | LC_ALL=C tr -c ' -~' '?' | head -c 80
	exit "$1"
}

# A target would make another host's fault this node's problem.
[ $# -eq 0 ] || finish $unknown "UNKNOWN: this plugin takes no arguments; use ibsweep.yaml"

limit=${IBSWEEP_TIME_LIMIT:-15}
# These flags overrule any that the configuration has for other uses.
output=$(timeout -k 2 "$limit" ibsweep qualify --format line --output - --quiet=false 2>&1)
status=$?

# The line decides: the exit status depends on --fail-on, and is 2 after a crash as well.
verdict=$(printf '%s\n' "$output" | sed -n 's/^IBSWEEP \([^|]*\) |.*/\1/p')
case $verdict in
CRITICAL:*) finish $problem "$verdict" ;;
OK:* | WARNING:*) finish $healthy "$verdict" ;;
UNKNOWN:*) finish $unknown "$verdict" ;;
esac
[ $status -ne 124 ] || finish $unknown "UNKNOWN: ibsweep gave no verdict in $limit s"
finish $unknown "UNKNOWN: exit status $status: $(printf '%s' "$output" | tr '\n' ' ')"
