# shellcheck shell=bash
# For scenarios: runs several scripts at once over one load.  Script NAME leaves NAME.out, NAME.err
# and NAME.status in the current folder.

EXAMPLES=/usr/share/systemtap/examples
PATIENCE=300 # seconds for a script to start, or to end
declare -A running=() starting=()

# A file system on a disk in memory, with the file /mnt/data/file; the disk /dev/nullb0, which has a
# queue of requests; and the modules that examples name.
prepare_machine() {
	local file
	modprobe -a brd null_blk ext4 crc32c_generic "$@"
	mke2fs -q -t ext4 -O ^has_journal /dev/ram1 2M
	mkdir -p /mnt
	mount -t ext4 /dev/ram1 /mnt
	mkdir /mnt/data
	touch /mnt/data/file
	# Every script reads these, and the kernel gives them out slowly, a page at a time.
	for file in /proc/kallsyms /sys/kernel/btf/vmlinux; do
		cat $file >"/run/${file##*/}"
		mount --bind "/run/${file##*/}" $file
	done
}

known_load() { command known_load /mnt/data/file /dev/nullb0; }

# Starts no process, which the scripts would see.
exec {silent}<> <(:)
nap() { read -rt "$1" -u $silent || :; }

kill_if_late() {
	((SECONDS - $2 > PATIENCE)) || return 0
	echo "killed after $PATIENCE s" >>"$1.err"
	kill -KILL "${running[$1]}" || :
}

# await_start [COUNT]: until no more than COUNT scripts are still starting.  Those that are ready
# are held until resume_all or stop_all, since even their idling is slow under emulation.  Their
# probes stay live, and their output waits in the kernel.
await_start() {
	local - name
	set +x
	while ((${#starting[@]} > ${1:-0})); do
		nap 0.2
		for name in "${!starting[@]}"; do
			if [[ ! -e /proc/${running[$name]} || $(<"$name.err") == *'Pass 5: starting'* ]]; then
				kill -STOP "${running[$name]}" 2>/dev/null || :
				unset "starting[$name]"
			else
				kill_if_late "$name" "${starting[$name]}"
			fi
		done
	done
}

# start NAME ARGUMENT...
start() {
	await_start 2
	: >"$1.err"
	sonde trace -v "${@:2}" >"$1.out" 2>>"$1.err" </dev/null &
	running[$1]=$! starting[$1]=$SECONDS
}

# example PATH [ARGUMENT]...: its name is that of the file.
example() {
	local name=${1##*/}
	start "${name%.stp}" "$EXAMPLES/$1" "${@:2}"
}

resume_all() { kill -CONT "${running[@]}" 2>/dev/null || :; }

# await_end NAME
await_end() {
	local - since=$SECONDS
	set +x
	while [ -e "/proc/${running[$1]}" ]; do
		nap 0.2
		kill_if_late "$1" "$since"
	done
}

stop_all() {
	local name status
	kill -TERM "${running[@]}" 2>/dev/null || :
	resume_all
	for name in "${!running[@]}"; do
		await_end "$name"
		status=0
		wait "${running[$name]}" || status=$?
		echo $status >"$name.status"
	done
	running=()
}
