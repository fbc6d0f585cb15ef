#!/bin/bash
# Starts a worker on each node of a Slurm allocation, runs one command of the
# driver on them, and exits with the driver's status:
#
#   sbatch --nodes 4 --cpus-per-task 16 --mem 32G mapmm.sbatch multiply X.npy W.npy -o Y.npy
#
# driver and worker must be on PATH. See docs/deploy.md.
#
#SBATCH --job-name=mapmm
#SBATCH --no-kill
set -euo pipefail

fail() {
	echo "mapmm.sbatch: $2" >&2
	exit "$1"
}

# node_mib prints the job's memory on this node or, if Slurm names none, half of the machine's.
node_mib() {
	if ((${SLURM_MEM_PER_NODE:-0} > 0)); then
		echo "$SLURM_MEM_PER_NODE"
	elif ((${SLURM_MEM_PER_CPU:-0} > 0)); then
		echo $((SLURM_MEM_PER_CPU * SLURM_CPUS_ON_NODE))
	else
		awk '/^MemTotal:/ { print int($2 / 2048) }' /proc/meminfo
	fi
}

# serve runs on each node. Its input is the key, and the end of its input stops the worker.
# shellcheck disable=SC2317 # srun calls it.
serve() {
	local key host=
	read -r key
	if [[ ${MAPMM_INTERFACE:-} ]]; then
		host=$(ip -brief address show dev "$MAPMM_INTERFACE" 2>/dev/null | awk '{ sub("/.*", "", $3); print $3 }')
		[[ $host ]] || fail 1 "$SLURMD_NODENAME has no address on $MAPMM_INTERFACE; correct MAPMM_INTERFACE"
	fi
	{ cat && kill $$; } <&0 &>/dev/null &
	# Port 0 is any free one, so jobs can share a node. The log says which.
	exec worker --listen "[$host]:0" --key-file /dev/fd/3 --data-dir "${MAPMM_DATA_DIR:-.:/}" \
		--threads "$SLURM_CPUS_ON_NODE" --memory "$(($(node_mib) * 5 / 8))MiB" \
		--json=false --quiet=false 3<<<"$key" </dev/null
}

(($# > 0)) || fail 2 "give the driver's arguments, such as: multiply X.npy W.npy -o Y.npy"
[[ ${SLURM_CPUS_ON_NODE:-} ]] || fail 2 "this is not a node of a Slurm job; submit the script with sbatch"
for program in driver worker; do
	command -v "$program" >/dev/null || fail 1 "$program is not on PATH; add the folder that holds mapmm's programs"
done
mib=$(node_mib)
((mib >= 512)) || fail 2 "the job has $mib MiB on this node, and needs at least 512; raise --mem"

# Other users can read command lines, and files outlive a killed job. So the key stays in memory and pipes.
private=$(mktemp -d)
driver keygen "$private/key" --quiet --json=false
key=$(<"$private/key")
rm -r "$private"

# A worker that dies must not take the others with it, whatever the site's defaults.
coproc workers {
	exec srun --nodes "$SLURM_JOB_NUM_NODES" --ntasks "$SLURM_JOB_NUM_NODES" --ntasks-per-node 1 --whole --cpu-bind none \
		--export ALL --mpi none --input all --no-kill --kill-on-bad-exit=0 --wait 0 \
		bash -euc "$(declare -f fail node_mib serve); serve" 2>&1
}
# Bash closes a coprocess's descriptors when it ends, and hides them from other processes.
step=$! relay=$! lifeline=${workers[1]}
exec {log}<&"${workers[0]}"
# shellcheck disable=SC2317 # The trap calls it.
stop_workers() {
	exec {lifeline}>&-
	# A node that hangs must not hold the allocation until its time limit.
	for ((SECONDS = 0; SECONDS < 30; )); do
		kill -0 "$step" 2>/dev/null || kill -0 "$relay" 2>/dev/null || return 0
		sleep 0.1
	done
	kill "$step" || true
}
trap stop_workers EXIT
echo "$key" >&"$lifeline"

addresses=()
while ((${#addresses[@]} < SLURM_JOB_NUM_NODES)) && IFS= read -r -u "$log" line; do
	echo "$line" >&2
	if [[ $line =~ msg=listening\ address=([^ ]+) ]]; then
		addresses+=("${BASH_REMATCH[1]}")
	elif [[ $line == *"srun: error: "*": task"* ]]; then
		break
	fi
done
cat <&"$log" >&2 &
relay=$!
((${#addresses[@]} == SLURM_JOB_NUM_NODES)) || fail 1 "a worker did not start; the lines above say why"

# These are variables so that the user's flags win. The workers need not join each other, as the driver is told of all.
MAPMM_CLUSTER=$(IFS=, && echo "${addresses[*]}") MAPMM_KEY_FILE=/dev/fd/3 \
	MAPMM_THREADS=$SLURM_CPUS_ON_NODE MAPMM_MEMORY=$((mib / 4))MiB driver "$@" 3<<<"$key" <&0 &
driver=$!
# A signal ends a wait, but the driver still has its temporary files to remove.
trap 'kill "$driver" 2>/dev/null || true' TERM INT HUP
while kill -0 "$driver" 2>/dev/null; do
	wait "$driver" || true
done
wait "$driver"
