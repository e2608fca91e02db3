#!/usr/bin/env bats
# Runs every example of examples/list on the stock kernel, or with EXAMPLES_VMLINUX=1 with its debug
# data, and holds doc/systemtap-examples.md to the result.  EXAMPLES_ONLY, a pattern, narrows the list.

load helpers
load examples/helpers

setup_file() {
	prepare_examples "examples${EXAMPLES_VMLINUX:+-vmlinux}"
	grep -v '^#' "$GUEST/examples/list" | grep -E "${EXAMPLES_ONLY-}" >"$JOB/tree/examples/list"
	if [ -n "${EXAMPLES_VMLINUX-}" ]; then
		ls "$("$GUEST/fetch" vmlinux "$GUEST_ARCH" "$GUEST_SERIES")"/usr/lib/debug/boot/vmlinux-* \
			>"$JOB/tree/vmlinux_path"
	fi
	GUEST_TIMEOUT=7200 play all_examples
}

paths() { cut -d ' ' -f 1 "$JOB/tree/examples/list"; }

failures() {
	local path
	for path in $(paths); do
		[ "$(<"$(basename "$path" .stp).status")" = 0 ] || echo "$path"
	done
}

# The rows of the document's table are: | `PATH` | runs with debug data: yes or no | `MESSAGE` | why |
documented() {
	awk -F ' *[|] *' -v with="${EXAMPLES_VMLINUX-}" '$2 ~ /\.stp`$/ && !(with && $3 == "yes") {
		gsub(/`/, ""); print $2, $4 }' "$GUEST/../../doc/systemtap-examples.md" |
		grep -Ff <(paths) || :
}

@test "the examples that fail are those that the document lists" {
	results_of all_examples
	for path in $(failures); do
		echo "$path: $(grep -v -m 2 -E '^(Pass|WARNING)' "$(basename "$path" .stp).err")"
	done
	assert_equal "$(failures | sort)" "$(documented | cut -d ' ' -f 1 | sort)"
}

@test "each fails with the message that the document gives" {
	results_of all_examples
	while read -r path message; do
		grep -qF -- "$message" "$(basename "$path" .stp).err" || fail "$path does not say: $message"
	done < <(documented)
}

@test "enough examples run" {
	[ -z "${EXAMPLES_ONLY-}" ] || skip "only some were chosen"
	results_of all_examples
	local ran=$(($(paths | wc -l) - $(failures | wc -l))) least=110
	[ -z "${EXAMPLES_VMLINUX-}" ] || least=118
	echo "# $ran of $(paths | wc -l) ran" >&3
	assert_between "$least" 126 "$ran"
}
