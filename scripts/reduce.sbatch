#!/bin/bash
# A reduction as a batch job that saves before its time limit, requeues itself and resumes.
#
#   sbatch [--nodes=4 --time=2:00:00 ...] reduce.sbatch FOLDER ARGUMENTS-OF-REDUCE...
#
# FOLDER is the output. It and offrepro must be on a file system that every node sees.
#SBATCH --job-name=offrepro
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=1:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
folder=${1:?name the output folder, and then give the arguments of offrepro reduce}
shift

if [ -e "$folder/.state/request.json" ] || { [ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] && [ -e "$folder" ]; }; then
  offrepro resume --slurm "$folder" &
else
  offrepro reduce --slurm -o "$folder" "$@" &
fi
run=$!

# A shell takes a signal only while it waits, and the signal ends that wait.
warned=
trap 'warned=yes; kill -s USR1 "$run"' USR1
wait "$run"
status=$?
if [ -n "$warned" ]; then
  trap '' USR1
  wait "$run"
  [ -e "$folder/.state/request.json" ] || exit 0
  scontrol requeue "$SLURM_JOB_ID" || exit
  # Slurm now ends this script. An exit of its own could be taken for the end of the requeued job.
  exec sleep 600
fi
exit "$status"
