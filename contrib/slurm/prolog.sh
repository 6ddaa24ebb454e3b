#!/bin/sh
# A Slurm prolog that drains this node if its own InfiniBand cables are unfit.
#
#   slurm.conf:  Prolog=/usr/share/ibsweep/contrib/slurm/prolog.sh
#
# Only exit status 2 drains. A silent switch or a broken thresholds file is the
# same on every node, and must not drain them all.

# Slurm gives a prolog no PATH. Add the directory of scontrol if it is elsewhere.
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin:/bin

# The file may set IBSWEEP_OPTIONS, for example to "--state /var/lib/ibsweep".
[ -r /etc/ibsweep/prolog.conf ] && . /etc/ibsweep/prolog.conf

set -f
# shellcheck disable=SC2086 # the options are several words
line=$(ibsweep qualify $IBSWEEP_OPTIONS)
[ $? -eq 2 ] || exit 0

scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="ibsweep: $line"
# A prolog that fails has its job requeued on other nodes.
exit 1
