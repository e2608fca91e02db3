# shellcheck shell=bash
# Sampling and counting on hardware counters.  It also runs outside the guests, so it records only
# its own programs.  The raw code is that of the cycle counter.
case $(uname -m)/$(grep -m 1 -o AuthenticAMD /proc/cpuinfo) in
aarch64/) raw=r11 ;;
*/AuthenticAMD) raw=r76 ;;
*) raw=r3c ;;
esac
# About 1000 samples a second, at the emulated 1 GHz or a real 3.
if [ -d /job ]; then count=1000000; else count=3000000; fi
read -r first second < <(taskset -pc $$ | sed 's/.*: //' |
	awk -F'[,-]' '{ print $1, /^[0-9]+-/ ? $1 + 1 : $2 }')

# session NAME EVENT COMMAND
session() {
	local ctl=(sonde ctl --session-dir="$PWD/$1")
	"${ctl[@]}" --setup --no-vmlinux --event="$2" --callgraph=64 \
		--image="$(type -P split),$(type -P half_kernel)"
	"${ctl[@]}" --start
	"$3" || :
	"${ctl[@]}" --shutdown
}

split_on_two_cpus() {
	taskset -c "$first" split 1000
	taskset -c "${second:-$first}" split 1000
}

kernel_and_user() {
	half_kernel 300
}

echo "$first $second" >cpus
session cycles "CPU_CLK_UNHALTED:$count" split_on_two_cpus
session raw "$raw:$count" split_on_two_cpus
session kernel_only "cycles:$count:0:1:0" kernel_and_user
session user_only "cycles:$count:0:0:1" kernel_and_user
sonde record --session-dir=default -- half_kernel 300
# QEMU's counter also takes in what the other CPU does meanwhile, so the sessions must be written.
sync
for try in 1 2 3; do
	sonde stat -e cycles:u,instructions:u --format=json -o loop$try.json count_down 50000000
done
