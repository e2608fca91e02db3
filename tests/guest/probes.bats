#!/usr/bin/env bats
# Kernel probes, and user probes on these kernels.

load helpers
load ../cli/probes

setup_file() {
	prepare_job probes
	build till
	build operands
	cp "$GUEST/../cli/probes.bash" "$JOB/tree"
	play probes
}

setup() {
	results_of probes
}

@test "uprobes and uretprobes have exact values and whole stacks" {
	assert_till_values --session-dir=user
	assert_till_stacks --session-dir=user
}

@test "USDT probes have every form of operand, and their semaphore, under the daemon" {
	assert_operands --session-dir=usdt
}

@test "kprobes and kretprobes have exact values, and stacks from main to the function" {
	local stack
	assert_equal "$(args_of --session-dir=kernel comm:till 'event:*vfs_read' | tail -n 6)" \
		"$(for size in 1 2 3; do lines_of '{"count":'$size',"name":"zero","fs":"devtmpfs"}' '{"retval":'$size'}'; done)"
	while read -r stack; do
		assert_regex "$stack" '^main reader [^ ]*read .* ksys_read vfs_read$'
	done < <(stacks_of --session-dir=kernel comm:till 'event:*vfs_read' | tail -n 6)
}

@test "a module's function can be probed" {
	assert_equal "$(args_of --session-dir=kernel comm:dd 'event:*brd*')" "$(lines_of {,}'{"size":8192}')"
}

# assert_each_wrote FIELD HITS-ARGUMENT...: the hits are those of "till write 20", and no others.
assert_each_wrote() {
	assert_equal "$(sonde hits --format=json "${@:2}" |
		jq -sc --arg field "$1" 'group_by(.pid)[] | map(.args[$field])')" \
		"$(lines_of {,,,,}"[$(seq -s , 20)]")"
}

# assert_writers_called REGEX HITS-ARGUMENT...: all 100 hits have one stack, which ends so.
assert_writers_called() {
	assert_regex "$(stacks_of "${@:2}" | sort | uniq -c)" \
		"^ *100 main run_at_once writer [^ ]*write [[:print:]]* $1\$"
}

@test "a kprobe has every hit of children that run at once, with its value and callers" {
	assert_each_wrote count --session-dir=forks 'event:kprobe*'
	assert_writers_called 'ksys_write vfs_write' --session-dir=forks 'event:kprobe*'
}

@test "a kretprobe in a module has exact values and callers" {
	assert_each_wrote retval --session-dir=forks 'event:kretprobe*'
	# Where the kernel has this wrapper, it has a frame unless it ends with a jump.
	assert_writers_called 'ksys_write vfs_write (v9fs_mmap_file_write_iter )?v9fs_file_write_iter' \
		--session-dir=forks 'event:kretprobe*'
}

@test "a kprobe has every hit under the daemon" {
	assert_each_wrote count --session-dir=daemon comm:till
}

@test "a killed sonde's kprobe goes at the next start, and another tool's stays" {
	assert_equal "$(<killed_status)" 137
	assert_regex "$(<after_kill)" 'p:sonde_[0-9]+_'
	assert_equal "$(<after_next)" 'p:other/probe vfs_write'
}

@test "children that run at once are counted exactly" {
	assert_equal "$(json_count forks.json uprobe:till:tick)" 1500
	assert_equal "$(json_count forks.json kprobe:vfs_write)" 500
}

@test "no probe is left behind" {
	assert_equal "$(<left_behind)" ''
}
