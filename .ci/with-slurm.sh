#!/usr/bin/env bash
# Runs a command beside a private one-node Slurm on loopback. Needs root, and Debian if Slurm is not installed.
set -euo pipefail
PATH=$PATH:/usr/sbin
for program in slurmctld slurmd sbatch munged; do
  if ! command -v "$program" >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends slurmctld slurmd slurm-client munge
  fi
done

dir=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}" 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
chmod 755 "$dir"
mkdir "$dir/state" "$dir/spool"
host=$(hostname -s)
export SLURM_CONF=$dir/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/ctld.pid
SlurmdPidFile=$dir/d.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
MpiDefault=none
ReturnToService=2
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
# A small limit, so that the tests must split an array; and no waiting to batch submissions.
MaxArraySize=4
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=hidden Nodes=ALL Hidden=YES State=UP
END

await() {
  for _ in {1..120}; do
    if "$@"; then return; fi
    sleep 0.5
  done
  tail -n 20 "$dir"/*.log
  echo "Slurm did not start" >&2
  exit 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile="$dir/key"
munged --foreground --force --key-file="$dir/key" --socket="$dir/sock" --pid-file="$dir/munged.pid" \
  --seed-file="$dir/seed" >"$dir/munged.log" 2>&1 &
daemons+=($!)
await test -S "$dir/sock"
for program in slurmctld slurmd; do
  "$program" -D >"$dir/$program.log" 2>&1 &
  daemons+=($!)
done
await node_is_idle
"$@"
