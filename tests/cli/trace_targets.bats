#!/usr/bin/env bats
# sonde trace: probe points in programs, and the data that scripts read there.
# shellcheck disable=SC2016

load helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	# With its strings beside its code, they are resident before it reads them.
	build ledger -O0 -Wl,-z,noseparate-code
	build traced
	{
		for i in $(seq 300); do
			echo "__attribute__((noipa)) int fire$i(int heat$i, long hours) { return heat$i + hours; }"
		done
		echo 'int main(void) {'
		for i in $(seq 300); do echo "fire$i($i, 2);"; done
		echo '}'
	} >kiln.c
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

# trace COMMAND SCRIPT
trace() {
	need_root
	run -0 sonde trace -c "$1" -e "$2"
}

@test "hundreds of functions are probed, named and give their parameters" {
	local level
	for level in -O0 -O2; do
		gcc -g $level -o kiln kiln.c
		PATH=$PWD:$PATH trace kiln 'probe process("kiln").function("*").call {
			log(pp()); log(probefunc() . " " . $$parms) }'
		assert_line "process(\"$PWD/kiln\").function(\"main@$PWD/kiln.c:301\").call"
		assert_equal "$(grep ^fire <<<"$output")" \
			"$(seq 300 | awk '{ printf "fire%d heat%d=0x%x hours=0x2\n", $1, $1, $1 }')"
	done
}

@test "members, elements, bit fields, casts and globals are read" {
	trace ./ledger 'function id_of(p) { return @cast(p, "order", "./ledger")->id }
		function after(p) { return @cast(p, "order", "./ledger")->next }
		probe process.function("settle") {
			i = 2; o = $order
			printdln(" ", $qty, user_string($note), $order->next->id, $order->corners[i]->y, $order->grid[1][i])
			printdln(" ", $order->urgent, $order->balance, $order->state, o->low_byte, id_of(o), after(o)->id)
			printdln(" ", $total, @var("table")[i], @var("origin@ledger.c")->y, &$order->next - o)
			printdln(" ", @cast(o, "order")->id, @offsetof("order", code), @cast_sizeof("point"))
			printf("%#.2m %#.2M\n", $note, $note)
			try { println($order->next->next->id) } catch (e) { println(e) }
		}'
	assert_output $'-3 rush 42 -6 -9\n1 -20 -2 52 7 42\n-77 102 12 8\n7 24 8\nru 7275\nread fault'
}

@test "values print as text" {
	trace ./ledger 'probe process.function("settle") { log($order->next$); log($order->corners$$); log($note$) }
		probe process.function("by_value") { log($$parms); log($point$) }
		probe process.statement("tally@ledger.c+7") { log($$locals) }
		probe process.function("checked").return { log($$return . " " . $$parms$) }'
	assert_line --index 0 --partial '{.id=42, .next=0x0, .customer="Ada", .code="", .corners=[...], '
	assert_line '[{.x=0, .y=0}, {.x=0, .y=0}, {.x=5, .y=-6}]'
	assert_line '"rush"'
	assert_line 'point={...} pair={...} whole={...} last=0x5'
	assert_line '{.x=1, .y=-2}'
	assert_line --regexp 'square=0x4'
	assert_line 'return=0x2 amount=1'
}

@test "a return probe pairs each call with its own entry" {
	trace './traced deep' 'global calls
		probe process.function("descend").return { printf("%d:%d:%d ", $depth, @entry(++calls), $return) }'
	assert_output '0:10:2 1:9:3 2:8:4 3:7:5 4:6:6 5:5:7 6:4:8 7:3:9 8:2:10 9:1:11 '
}

@test "a local cannot index what is read at a function's entry" {
	run -1 sonde trace -c ./ledger -e 'probe process.function("settle").return { i = 2; print($order->corners[i]->x) }'
	assert_line --index 0 --partial "the local 'i' has no value yet"
	trace ./ledger 'probe process.function("settle").return { i = 2; print(@entry($order)->corners[i]->x) }'
	assert_output 5
}

@test "@defined gives each site of a wildcard its own handler" {
	trace ./ledger 'probe process.function("{}") ?, process.function("*e[di]*").call {
		if (@defined($amount)) println(ppfunc(), " ", $amount)
		else println(ppfunc(), " ", @choose_defined($count, @choose_defined($factor, -1))) }'
	assert_output $'weigh 8\ncloned 2\ncloned 3\nchecked 1'
}

@test "markers, inlined copies and libraries are probed" {
	trace ./ledger 'probe process.provider("ledger").mark("entry__made") { printdln(" ", $$provider, $$name, $arg1, $arg3) }
		probe process.function("tick").inline { println($step) }
		probe process.library("libc.so*").function("exit") { println("exit ", int_arg(1)) }'
	assert_output $'3\n7\nledger entry__made -3 101\nledger entry__made -77 102\nexit 0'
}

@test "-l and -L list points, and fail if there are none" {
	run -0 sonde trace -l 'process("./ledger").function("make_*")'
	assert_regex "$output" '^process.*"make_order@[^ ]*ledger.c:[0-9]+"\).process.*"make_pair@[^ ]*$'
	run -0 sonde trace -L 'process("./ledger").function("settle").return'
	assert_output --regexp '\.return \$return:long( int)? \$order:struct order\* \$qty:int \$note:const char\*$'
	run -1 sonde trace -l 'process("./ledger").function("setle")'
	assert_output --partial "did you mean 'settle'?"
}

@test "a variable or member that is not there is shown in its place" {
	run -1 sonde trace -p2 -e 'probe process("./ledger").function("settle") { print($order->custmer) }'
	assert_line --index 0 --regexp '^sonde: error: <input>:1:62: .*custmer'
	assert_output --partial customer
}
