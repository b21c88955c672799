#!/bin/sh
# Runs a command beside a private Slurm of one node on loopback, and stops that again. For tests; needs
# root, and Debian's slurmctld, slurmd, slurm-client and munge.
#
#   scripts/with-slurm.sh salloc -N1 offrepro reduce --slurm ...
set -eu
home=$(mktemp -d /tmp/slurm-XXXXXX)
daemons=
# Without this file, Slurm's commands would look for a controller in DNS.
export SLURM_CONF="$home/slurm.conf"
stop() {
  set +e
  scancel --quiet --me 2>/dev/null
  for daemon in $daemons; do kill "$daemon" && wait "$daemon"; done 2>/dev/null
  rm -rf "$home"
}

node=$(hostname -s)
# Below the range from which the kernel hands out ports.
port=$((20000 + $$ % 5000 * 2))
cat >"$SLURM_CONF" <<END
ClusterName=private
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$home/munge.socket
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
MailProg=/bin/true
StateSaveLocation=$home
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=all Nodes=$node Default=YES State=UP
END
trap stop EXIT
trap 'exit 2' INT TERM

await() {
  for _ in $(seq 300); do
    if "$@"; then return; fi
    sleep 0.1
  done
  echo "error: the private Slurm does not start" >&2
  tail "$home"/*.log >&2
  exit 2
}
is_idle() { [ "$(sinfo -h -o %t 2>/dev/null)" = idle ]; }

chmod 755 "$home"
(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" >"$home/munge.log" 2>&1 &
daemons=$!
await test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
daemons="$! $daemons"
slurmd -D >"$home/slurmd.log" 2>&1 &
daemons="$! $daemons"
await is_idle
"$@"
