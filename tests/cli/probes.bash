# What the tests of probe events share between this machine and the guests.

# args_of [HITS-ARGUMENT]...: the arguments of each hit, a line each, exactly as they are printed.
args_of() {
	sonde hits --format=json "$@" | sed 's/.*"args":{/{/; s/}$//'
}

# stacks_of [HITS-ARGUMENT]...: each hit's functions from main inwards, without kernel or C library.
stacks_of() {
	sonde hits --format=json --stack "$@" |
		jq -r '.stack | if .[-1] == "_start" then .[:index("main") + 1] else . end | reverse | join(" ")'
}

# lines_of LINE...
lines_of() {
	printf '%s\n' "$@"
}

# shellcheck disable=SC2034 # for those who load this
till_events=(
	-e 'uprobe:till:settle qty id=order->id next=order->next->id name=order->next->name note'
	-e 'uretprobe:till:settle'
	-e 'uprobe:till:widths a b c d e f seventh'
	-e 'uprobe:till:tick i hour=opening_hour'
	-e 'uretprobe:till:*nest'
	-e 'uprobe:till:stamp'
	-e 'uprobe:till:morning order->code order->next->code order->sign order->price n=order->next->counts[2] c=order->name[1]'
)

# These check a recording of "till once" with those events.
assert_till_values() {
	assert_equal "$(args_of "$@" 'event:uprobe*settle')" "$(lines_of \
		'{"qty":'{1,2,3}',"id":7,"next":8,"name":"last","note":"a \"quoted\"\n\u001b[31m\u003cnote"}' \
		'{"qty":-4,"id":8,"next":null,"name":null,"note":null}' \
		'{"qty":10,"id":8,"next":null,"name":null,"note":{"unreadable":"0x10"}}')"
	assert_equal "$(args_of "$@" 'event:uretprobe*settle')" "$(lines_of '{"retval":'{-2,-4,-6,8,-20}'}')"
	assert_equal "$(args_of "$@" 'event:*widths')" \
		'{"a":-1,"b":255,"c":-300,"d":4000000000,"e":-5000000000,"f":18446744073709551615,"seventh":-7}'
	assert_equal "$(args_of "$@" 'event:*tick')" '{"i":100,"hour":9}'
	assert_equal "$(args_of "$@" 'event:*nest')" "$(lines_of '{"retval":'{102,103,104,104}'}')"
	assert_equal "$(args_of "$@" 'event:*morning')" \
		'{"order->code":"ab","order->next->code":"wxyz","order->sign":-2,"order->price":2.5,"n":6,"c":105}'
}

assert_till_stacks() {
	local settle=('main once '{morning,morning,morning,evening,evening}' settle')
	assert_equal "$(stacks_of "$@" 'event:uprobe*settle')" "$(lines_of "${settle[@]}")"
	assert_equal "$(stacks_of "$@" 'event:uretprobe*settle')" "$(lines_of "${settle[@]}")"
	assert_equal "$(stacks_of "$@" 'event:*stamp' | cut -d ' ' -f 3)" $'morning\nevening'
	# Three return addresses here are the kernel's trampoline.
	assert_equal "$(stacks_of "$@" 'event:*tick')" 'main once nest nest nest tick'
	assert_equal "$(stacks_of "$@" 'event:*nest')" \
		"$(lines_of 'main once '{'nest nest nest','nest nest',nest,jumps_to_nest})"
}

# shellcheck disable=SC2034
operand_events=(-e 'usdt:operands:shop:all-forms arg1 arg2 arg3 arg4 arg5 arg6 name=arg7:string'
	-e 'usdt:operands:shop:twice,usdt:operands:shop:guarded')

assert_operands() {
	assert_equal "$(args_of "$@")" "$(lines_of \
		'{"arg1":-1,"arg2":511,"arg3":-5,"arg4":-20,"arg5":30,"arg6":-40,"name":"one"}' \
		'{"arg1":'{1,2,42}'}')"
}
