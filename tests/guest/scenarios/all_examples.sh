# shellcheck shell=bash
# Runs each example of the list for a second after known_load, or until it ends.  With
# /opt/vmlinux_path, sonde finds the kernel's debug data.
# shellcheck source=tests/guest/examples/scripts.bash
. /opt/examples/scripts.bash
set +x

PATIENCE=900
prepare_machine bridge nfs
if [ -e /opt/vmlinux_path ]; then
	mount -t tmpfs none /usr/lib/debug
	mkdir /usr/lib/debug/boot
	ln -s "/host$(</opt/vmlinux_path)" /usr/lib/debug/boot
fi

# together LINE...
together() {
	local line
	for line; do
		eval "example $line"
	done
	await_start
	known_load >/dev/null
	resume_all
	nap 1.2
	for line; do
		[[ $line != *' -c '* ]] || await_end "$(name_of "$line")"
	done
	stop_all
}

name_of() { basename "${1%% *}" .stp; }

# Those with a great many probes get the machine to themselves, and so do those that
# fail in company, where other scripts' work may fill their arrays.
mapfile -t alone < <(grep -E -e '\*' -e '(socket-trace|nfs_func_users)' /opt/examples/list)
mapfile -t others < <(grep -vE -e '^#' -e '\*' -e '(socket-trace|nfs_func_users)' /opt/examples/list)
mkdir -p /job/so_far
for ((i = 0; i < ${#others[@]}; i += 5)); do
	together "${others[@]:i:5}"
	for line in "${others[@]:i:5}"; do
		name=$(name_of "$line")
		[ "$(<"$name.status")" = 0 ] || ! grep -q '^Pass 4' "$name.err" || together "$line"
	done
	cp -u ./*.err ./*.status /job/so_far
done
for line in "${alone[@]}"; do
	together "$line"
	cp -u ./*.err ./*.status /job/so_far
done
find . -name '*.out' -size +1M -exec truncate -s 1M {} +
