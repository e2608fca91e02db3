# shellcheck shell=bash
# /opt/vmlinux_path names the debug vmlinux of this kernel by its path on the host.
ctl=(sonde ctl --session-dir="$PWD/sonde_data")
vmlinux=$(</opt/vmlinux_path)

sonde trace -c 'dd if=/dev/zero of=/dev/null bs=4321 count=1 status=none' /opt/inlined.sonde >kept

# The same path here lets the host make the report.
mkdir -p "${vmlinux%/*}"
touch "$vmlinux"
mount --bind "/host$vmlinux" "$vmlinux"

"${ctl[@]}" --setup --vmlinux="$(type -P split)" 2>wrong_file || echo $? >>wrong_file
"${ctl[@]}" --setup --vmlinux="$vmlinux" --event=cpu-clock:2000000 --callgraph=64
"${ctl[@]}" --start
half_kernel 2000
"${ctl[@]}" --shutdown
grep -w _text /proc/kallsyms >text_address

# Scripts find it by themselves in the usual place.
mkdir -p /usr/lib/debug
mount -t tmpfs none /usr/lib/debug
mkdir /usr/lib/debug/boot
ln -s "$vmlinux" /usr/lib/debug/boot
line=$(sonde trace -l 'kernel.statement("vfs_write@fs/read_write.c:*")' | sed -n 3p)
sonde trace -c 'dd if=/dev/zero of=/dev/null bs=4321 count=3 status=none' -o statement -e "
	probe $line { if (pid() == target()) println(\"line \", \$count) }
	probe kernel.function(\"file_ppos\").inline { if (pid() == target()) println(ppfunc()) }"
