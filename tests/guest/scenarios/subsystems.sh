# shellcheck shell=bash disable=SC2016,SC2119
# The classic scripts as people write them, and the variables of the aliases, over one known load.
# With /opt/examples/checked, also the scripts that it starts.
# shellcheck source=tests/guest/examples/scripts.bash
. /opt/examples/scripts.bash

prepare_machine
start dump -e 'probe begin, timer.s(1) { printf("Source IP Dest IP SPort DPort U A P R S F\n") }
	probe tcp.receive {
		printf("%s %s %d %d %d %d %d %d %d %d\n", saddr, daddr, sport, dport, urg, ack, psh, rst, syn, fin)
	}'
# shellcheck source=tests/guest/examples/checked
[ ! -e /opt/examples/checked ] || . /opt/examples/checked
start variables /opt/examples/variables.stp
await_start
known_load >pids
if [ -e served ]; then
	kill -CONT "${running[others]}"
	cat served/status >status_file
	kill -CONT "${running[first_read]}" || :
	await_end first_read
fi
stop_all
