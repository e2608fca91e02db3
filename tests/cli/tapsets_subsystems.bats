#!/usr/bin/env bats
# The tapsets for files, memory and networking, as far as they need no kprobes and no other process.
# tests/guest/subsystems.bats has the rest.
# shellcheck disable=SC2016

load helpers

@test "device numbers, addresses and sizes convert" {
	run -0 sonde trace -e 'probe oneshot {
		big = usrdev2kerndev(0x12310345)
		printf("%d:%d %d:%d %#x\n", MAJOR(usrdev2kerndev(0x801)), MINOR(usrdev2kerndev(0x801)),
			MAJOR(big), MINOR(big), MKDEV(8, 1))
		printf("%s %#x %#x %#x\n", ip_ntop(htonl(0xc0a80001)), ntohs(0x1234), ntohl(-2), htonll(0x0102030405060708))
		printdln("|", bytes_to_string(1023), bytes_to_string(15 * 1024 + 512), bytes_to_string(301 << 20), bytes_to_string(3 << 30))
		printdln(" ", sock_fam_num2str(10), sock_fam_str2num("NETLINK"), sock_prot_str2num("RAW"),
			sock_state_str2num("none"), tcp_sockstate_str(10), bio_rw_str(BIO_WRITE))
		println(vm_fault_contains(0x200, VM_FAULT_MINOR), vm_fault_contains(0x204, VM_FAULT_MINOR),
			vm_fault_contains(0x204, VM_FAULT_MAJOR), vm_fault_contains(2, VM_FAULT_ERROR)) }'
	assert_output '8:1 259:74565 0x800001
192.168.0.1 0x3412 0xfeffffff 0x807060504030201
 1023|15.5K| 301M|3.00G
INET6 16 255 -1 TCP_LISTEN W
1011'
}

@test "paths cross mounts, name pipes, and say when they are cut" {
	need_root
	deep=$(printf 'd/%.0s' {1..60})
	mkdir -p 'a mount' "$deep"
	touch "$deep/leaf"
	cat >load <<-END
		mount -t tmpfs none 'a mount'
		mkdir 'a mount/below'
		exec 71>'a mount/below/é' 72< <(:) 73<$deep/leaf 74</
		exec 71>&- 72<&- 73<&- 74<&-
	END
	run -0 sonde trace -c 'unshare -m bash load' -e 'global seen
		probe syscall.close {
			if (pid() != target() || fd < 71 || fd > 74 || seen[fd]++) next
			file = task_fd_lookup(task_current(), fd)
			println(fullpath_struct_file(task_current(), file))
			inode = @cast(file, "file")->f_inode
			if (fd == 71)
				printdln("|", inode_path(inode), inode_name(inode), reverse_path_walk(@cast(file, "file")->f_path->dentry))
		}'
	assert_line -n 0 "$(pwd -P)/a mount/below/é"
	assert_line -n 1 "$(pwd -P)/a mount/below/é|é|below/é"
	assert_line -n 2 --regexp '^pipe:\[[0-9]+\]$'
	assert_line -n 3 --regexp '^\.\.\.(/d){47}/leaf$'
	assert_line -n 4 /
}

@test "page faults and the memory of a process are those of a known load" {
	need_root
	[ "$(uname -m)" = x86_64 ] || skip "only x86 has tracepoints for page faults"
	build touch_pages
	run -0 sonde trace -c './touch_pages 10000' -e 'global writes
		probe vm.pagefault { if (pid() == target()) writes += write_access }
		probe syscall.exit_group {
			if (pid() == target()) printf("%d %d %d ", proc_mem_rss(), proc_mem_size(pid()), proc_mem_shr())
		}
		probe end { println(writes) }'
	read -r resident size shared writes <<<"$output"
	assert_between 20000 20500 "$writes"
	assert_between 12000 22000 "$resident"
	assert_between 20000 60000 "$size"
	assert_between 0 2000 "$shared"
}

@test "netdev probes give the packets that a process sends" {
	need_root
	need ip iproute2
	echo 'ip link set lo up; for i in 1 2 3; do echo 123456789 >/dev/udp/127.0.0.1/9; done' >load
	run -0 sonde trace -c 'unshare -n bash load' -e 'probe netdev.transmit {
		if (pid() != target() || ntohs(protocol) != 0x800) next
		header = __get_skb_iphdr($skb)
		if (__ip_skb_proto(header) == 17)
			printdln(" ", dev_name, length, ip_ntop(__ip_skb_daddr(header)), __tcp_skb_dport(__get_skb_tcphdr($skb)))
	}'
	assert_output "$(printf '%s\n' {,,}'lo 52 127.0.0.1 9')"
}

@test "json_data serves JSON of any length, whatever the text" {
	run -0 sonde trace --procfs=served -c 'cp served/data.json served/metadata.json .' -e '
		probe begin {
			json_set_prefix("shop")
			json_add_string_metric("motto", "What it says")
			json_add_numeric_metric("unset", "", "")
			json_add_array("shelves", "By name")
			json_add_array_numeric_metric("shelves", "load", "Weight", "grams")
		}
		probe json_data {
			@json_output_data_start
			@json_output_string_value("motto", "\"a\\b\"\né")
			for (i = 0; i < 40; i++) @json_output_array_numeric_value("shelves", sprint("s", i), "load", i - 1)
			@json_output_data_end
		}'
	assert_equal "$(jq -c '[.motto, .unset, (.shelves | length, .[0])]' data.json)" \
		'["\"a\\b\"\né",null,40,{"__id":"s0","load":-1}]'
	assert_equal "$(jq -c '[.prefix, .metrics[2].metrics[0].units]' metadata.json)" '["shop","grams"]'
}

@test "perf.hw.cache_misses fires where the PMU has it, and is refused elsewhere" {
	need_root
	build touch_pages
	run sonde trace -c './touch_pages 20000' -e 'global n
		probe perf.hw.cache_misses, perf.hw.cache_misses.sample(1000) { if (pid() == target()) n++ }
		probe end { println(n > 0) }'
	if [ "$status" != 0 ]; then
		assert_output --partial 'this machine cannot sample that event'
		skip "this machine does not count cache misses"
	fi
	assert_line 1
}
