#!/bin/sh
# A Slurm prolog that drains this node if its own InfiniBand cables are unfit.
#
#   slurm.conf:  Prolog=/usr/share/ibsweep/contrib/slurm/prolog.sh
#                SchedulerParameters=nohold_on_prolog_fail
#
# Without the second line, the job that met the fault is requeued held.
#
# Only a critical verdict drains, or a warning with --fail-on warning. A silent
# switch or a broken thresholds file is the same on every node, and must not
# drain them all. Whatever is not OK goes to syslog, with the tag ibsweep.

# Slurm gives a prolog no PATH. Add the directory of scontrol if it is elsewhere.
PATH=${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# Site settings belong in /etc/ibsweep/ibsweep.yaml. For what only the prolog needs,
# this file may set IBSWEEP_OPTIONS, for example to "--fail-on warning".
[ -r /etc/ibsweep/prolog.conf ] && . /etc/ibsweep/prolog.conf

log() {
	text="job ${SLURM_JOB_ID:-unknown} on $SLURMD_NODENAME: $1"
	printf 'ibsweep: %s\n' "$text" >&2
	logger -t ibsweep -p daemon.warning -- "$text"
}

set -f
# shellcheck disable=SC2086 # the options are several words
output=$(ibsweep qualify --fail-on unknown $IBSWEEP_OPTIONS 2>&1)
status=$?
verdict=$(printf '%s\n' "$output" | grep -E '^(OK|WARNING|UNKNOWN|CRITICAL):' | head -n 1)
all=$(printf '%s' "$output" | tr '\n' ' ' | head -c 1000)

# A Go program that crashes exits 2 as well.
if printf '%s\n' "$output" | grep -q '^goroutine '; then
	status=3
fi

case $status:$all in
0: | 0:OK:*) exit 0 ;;
1:* | 2:*) ;;
*)
	log "not drained (exit status $status): $all"
	exit 0
	;;
esac

log "draining: $all"
answer=$(scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="ibsweep: ${verdict:-$all}" 2>&1) ||
	log "scontrol failed: $answer"
# A prolog that fails has its job requeued on other nodes.
exit 1
