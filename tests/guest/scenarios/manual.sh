# shellcheck shell=bash
# The README's whole-machine commands, the systemd unit's, and what the manual shows of the kernel.
cp /opt/programs/shop .
bash -e /opt/readme_commands >readme

sonde ctl --reset
# shellcheck source=/dev/null
. /opt/unit_commands >unit
sonde report --since=1h >always_on

sonde latency --format=json kprobe:do_nanosleep -- costs wait >latency.json
sonde record --session-dir=allocations -e alloc --no-callgraph -- costs allocate
