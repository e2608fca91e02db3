#include "lib/unwind/stack_end.h"

static const struct stack_end_info ends[STACK_END_LIMIT] = {
	[STACK_WHOLE] = { "whole", NULL, NULL },
	[STACK_NOT_RECORDED] = { "not-recorded", NULL, NULL },
	[STACK_COPY_EXHAUSTED] = {
		"copy-exhausted",
		"[cut: stack larger than its copy]",
		"raise --stack-size if it was lowered; else build with -fno-omit-frame-pointer",
	},
	[STACK_SHORTENED] = {
		"shortened",
		"[cut: shortened under load]",
		"sample less often, with -F or the event's count",
	},
	[STACK_TOO_DEEP] = {
		"too-deep",
		"[cut: depth limit]",
		"raise --callgraph; for frame pointers, also the sysctl kernel.perf_event_max_stack",
	},
	[STACK_NO_MAPPING] = {
		"no-mapping",
		"[cut: address in no known mapping]",
		"if mapping records were lost, sample less often",
	},
	[STACK_NO_RULE] = {
		"no-rule",
		"[cut: no unwind data]",
		"build with -fasynchronous-unwind-tables; for Java, use -XX:+PreserveFramePointer",
	},
	[STACK_BAD_FRAME] = {
		"bad-frame",
		"[cut: wrong unwind data]",
		"correct the CFI directives of the outermost function that is shown",
	},
	[STACK_OTHER_STACK] = {
		"other-stack",
		"[cut: continues on another stack]",
		"build with -fno-omit-frame-pointer (for cgo, in CGO_CFLAGS) to follow it",
	},
	[STACK_UNREADABLE] = {
		"unreadable",
		"[cut: stack page not in memory]",
		"the copy ends at a page that is untouched or swapped out, as in a page fault or exec",
	},
	[STACK_LOST] = {
		"lost",
		"[cut: stack lost under load]",
		"threads blocked too often for every stack to be copied: lower --stack-size",
	},
};

const struct stack_end_info *stack_end_info(enum stack_end end)
{
	return &ends[end >= STACK_WHOLE && end < STACK_END_LIMIT ? end : STACK_BAD_FRAME];
}
