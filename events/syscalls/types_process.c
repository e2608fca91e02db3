/* The arguments of calls on processes and their memory. */
#include <inttypes.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "events/syscalls/types.h"

static void put_address_if(text_buffer *out, bool is_used, const char *label, uint64_t address)
{
	if (!is_used)
		return;
	put(out, label);
	put_address(out, address);
}

/* All five arguments, since their order differs between architectures. */
static void put_clone(const struct operand *o)
{
	const uint64_t *registers = o->view->registers;
	uint64_t flags = o->value & ~(uint64_t)CSIGNAL;
#ifdef __x86_64__
	int tls = o->view->abi == SYSCALL_NATIVE ? 4 : 3;
#else
	int tls = 3;
#endif

	put_address_if(o->out, true, "child_stack=", registers[1]);
	put(o->out, ", flags=");
	if (flags || !o->value)
		put_named(o->out, "clone_flags", flags);
	if (o->value & CSIGNAL) {
		put(o->out, flags ? "|" : "");
		put_signal(o->out, o->value & CSIGNAL);
	}
	put_address_if(o->out, flags & (CLONE_PARENT_SETTID | CLONE_PIDFD),
		       ", parent_tid=", registers[2]);
	put_address_if(o->out, flags & CLONE_SETTLS, ", tls=", registers[tls]);
	put_address_if(o->out, flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID),
		       ", child_tidptr=", registers[tls == 4 ? 3 : 4]);
}

static void put_clone_args(const struct operand *o)
{
	const struct clone_args *args = o->data;

	put(o->out, "{flags=");
	put_named(o->out, "clone_flags", args->flags);
	put_address_if(o->out, args->flags & CLONE_PIDFD, ", pidfd=", args->pidfd);
	put_address_if(o->out, args->flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID),
		       ", child_tid=", args->child_tid);
	put_address_if(o->out, args->flags & CLONE_PARENT_SETTID,
		       ", parent_tid=", args->parent_tid);
	put(o->out, ", exit_signal=");
	put_signal(o->out, (int)args->exit_signal);
	put_address_if(o->out, true, ", stack=", args->stack);
	put(o->out, ", stack_size=");
	put_hex(o->out, args->stack_size);
	put_address_if(o->out, args->flags & CLONE_SETTLS, ", tls=", args->tls);
	put(o->out, "}");
}

static void put_wait_status(const struct operand *o)
{
	int status = *(const int *)o->data;

	if (o->view->result == 0) {
		put_address(o->out, o->value);
	} else if (WIFEXITED(status)) {
		put_format(o->out, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d}]", WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		put(o->out, "[{WIFCONTINUED(s)}]");
	} else if (WIFSTOPPED(status)) {
		put(o->out, "[{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		put_signal(o->out, WSTOPSIG(status));
		put(o->out, "}]");
	} else {
		put(o->out, "[{WIFSIGNALED(s) && WTERMSIG(s) == ");
		put_signal(o->out, WTERMSIG(status));
		put(o->out, WCOREDUMP(status) ? " && WCOREDUMP(s)}]" : "}]");
	}
}

/* The second argument, and those after it unless the option is known to take only one. */
static void put_prctl_arguments(const struct operand *o)
{
	int option = (int)o->view->registers[0];

	if (option == PR_SET_NAME && o->data) {
		put_quoted_string(o->out, o->data, o->size);
	} else if (option == PR_SET_PDEATHSIG) {
		put_signal(o->out, (int)o->value);
	} else {
		for (int i = 1; i < 5; i++) {
			uint64_t value = o->view->registers[i];

			put(o->out, i > 1 ? ", " : "");
			(value < 10 ? put_unsigned : put_hex)(o->out, value);
		}
	}
}

static void put_limit(text_buffer *out, uint64_t limit)
{
	if (limit == UINT64_MAX)
		put(out, "RLIM64_INFINITY");
	else if (limit > 1024 && limit % 1024 == 0)
		put_format(out, "%" PRIu64 "*1024", limit / 1024);
	else
		put_unsigned(out, limit);
}

static void put_rlimit(const struct operand *o)
{
	const struct rlimit *limit = o->data;

	put(o->out, "{rlim_cur=");
	put_limit(o->out, limit->rlim_cur);
	put(o->out, ", rlim_max=");
	put_limit(o->out, limit->rlim_max);
	put(o->out, "}");
}

static int futex_command(const struct call_view *view)
{
	return (int)view->registers[1] & FUTEX_CMD_MASK;
}

static bool futex_has_bitset(const struct call_view *view)
{
	return futex_command(view) == FUTEX_WAIT_BITSET || futex_command(view) == FUTEX_WAKE_BITSET;
}

static bool futex_has_timeout(const struct call_view *view)
{
	return futex_command(view) != FUTEX_WAKE && futex_command(view) != FUTEX_WAKE_BITSET;
}

static bool futex_has_value3(const struct call_view *view)
{
	return futex_command(view) != FUTEX_WAIT && futex_command(view) != FUTEX_WAKE;
}

static bool futex_has_address2(const struct call_view *view)
{
	return futex_has_value3(view) && !futex_has_bitset(view);
}

/* The operations that do not wait have a count in its place. */
static void put_futex_timeout(const struct operand *o)
{
	int command = futex_command(o->view);

	if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE || command == FUTEX_WAKE_OP)
		put_unsigned(o->out, (uint32_t)o->value);
	else if (o->data && o->view->abi == SYSCALL_NATIVE)
		put_timespec(o);
	else
		put_address(o->out, o->value);
}

static void put_futex_value3(const struct operand *o)
{
	if (futex_has_bitset(o->view))
		put_named(o->out, "futex_bitset", (uint32_t)o->value);
	else
		put_hex(o->out, (uint32_t)o->value);
}

static void put_as_address(const struct operand *o)
{
	put_address(o->out, o->value);
}

static bool remap_has_address(const struct call_view *view)
{
	return view->registers[3] & MREMAP_FIXED;
}

/* mmap2 counts in units of 4096 bytes. */
static void put_page_offset(const struct operand *o)
{
	put_hex(o->out, o->value * 4096);
}

const struct syscall_type process_types[] = {
	{ "clone", .print = put_clone },
	{ "clone_args", put_clone_args, .shape = SHAPE_STRUCT, .size = CLONE_ARGS_SIZE_VER0 },
	{ "wait_status", put_wait_status, .shape = SHAPE_STRUCT, .size = sizeof(int) },
	{ "prctl_args", put_prctl_arguments, .shape = SHAPE_STRING, .size = 16,
	  .prints_unread = true },
	{ "rlimit", put_rlimit, .shape = SHAPE_STRUCT, .size = sizeof(struct rlimit),
	  .native_only = true },
	{ "rlimit64", put_rlimit, .shape = SHAPE_STRUCT, .size = sizeof(struct rlimit) },
	{ "futex_timeout", put_futex_timeout, .shape = SHAPE_STRUCT,
	  .size = sizeof(struct timespec), .is_used = futex_has_timeout, .prints_unread = true },
	{ "futex_address", put_as_address, .is_used = futex_has_address2 },
	{ "futex_value", put_futex_value3, .is_used = futex_has_value3 },
	{ "remap_address", put_as_address, .is_used = remap_has_address },
	{ "page_offset", .print = put_page_offset },
	{ 0 },
};
