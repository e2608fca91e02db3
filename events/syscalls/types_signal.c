/* Signals, and the arguments of the calls on them. */
#include <signal.h>

#include "events/syscalls/types.h"

/* The kernel's, which differ from the C library's. */
enum {
	FIRST_REAL_TIME = 32,
	LAST_SIGNAL = 64,
	SIGINFO_SIZE = 48,
	HAS_RESTORER = 0x04000000,
};

struct kernel_sigaction {
	uint64_t handler, flags, restorer, mask;
};

static void put_without_prefix(text_buffer *out, int signal)
{
	if (signal == SIGIO)
		put(out, "IO");
	else if (signal < FIRST_REAL_TIME)
		put(out, sigabbrev_np(signal));
	else if (signal == FIRST_REAL_TIME)
		put(out, "RTMIN");
	else
		put_format(out, "RT_%d", signal - FIRST_REAL_TIME);
}

void put_signal(text_buffer *out, int signal)
{
	if (signal < 1 || signal > LAST_SIGNAL) {
		put_signed(out, signal);
		return;
	}
	put(out, "SIG");
	put_without_prefix(out, signal);
}

static void put_signal_argument(const struct operand *o)
{
	put_signal(o->out, (int)o->value);
}

static void put_signal_result(const struct operand *o)
{
	put_unsigned(o->out, o->value);
	put(o->out, " (");
	put_signal(o->out, (int)o->value);
	put(o->out, ")");
}

/* A set that is mostly full is shown by what it lacks. */
static void put_mask(text_buffer *out, uint64_t mask)
{
	bool inverted = __builtin_popcountll(mask) >= LAST_SIGNAL * 2 / 3;

	put(out, inverted ? "~[" : "[");
	for (uint64_t rest = inverted ? ~mask : mask; rest;) {
		put_without_prefix(out, __builtin_ctzll(rest) + 1);
		rest &= rest - 1;
		put(out, rest ? " " : "");
	}
	put(out, "]");
}

static void put_sigset(const struct operand *o)
{
	put_mask(o->out, *(const uint64_t *)o->data);
}

static void put_sigaction(const struct operand *o)
{
	const struct kernel_sigaction *action = o->data;

	put(o->out, "{sa_handler=");
	put_named(o->out, "signal_handler", action->handler);
	put(o->out, ", sa_mask=");
	put_mask(o->out, action->mask);
	put(o->out, ", sa_flags=");
	put_named(o->out, "sigaction_flags", (uint32_t)action->flags);
	if (action->flags & HAS_RESTORER) {
		put(o->out, ", sa_restorer=");
		put_address(o->out, action->restorer);
	}
	put(o->out, "}");
}

static void put_signal_stack(const struct operand *o)
{
	const stack_t *stack = o->data;

	put(o->out, "{ss_sp=");
	put_address(o->out, (uintptr_t)stack->ss_sp);
	put(o->out, ", ss_flags=");
	put_named(o->out, "signal_stack_flags", (uint32_t)stack->ss_flags);
	put_format(o->out, ", ss_size=%zu}", stack->ss_size);
}

/* The set of si_code values of a signal that a fault raises; or NULL. */
static const char *fault_codes(int signal)
{
	switch (signal) {
	case SIGSEGV:
		return "segv_code";
	case SIGBUS:
		return "bus_code";
	case SIGFPE:
		return "fpe_code";
	case SIGILL:
		return "ill_code";
	case SIGTRAP:
		return "trap_code";
	default:
		return NULL;
	}
}

static void put_child_info(text_buffer *out, const siginfo_t *info)
{
	put_choice(out, "child_code", info->si_code);
	put_format(out, ", si_pid=%d, si_uid=%u, si_status=", info->si_pid, info->si_uid);
	if (info->si_code == CLD_EXITED)
		put_signed(out, info->si_status);
	else
		put_signal(out, info->si_status);
	put_format(out, ", si_utime=%ld, si_stime=%ld", info->si_utime, info->si_stime);
}

void put_siginfo(text_buffer *out, const void *bytes)
{
	siginfo_t info = { 0 };

	memcpy(&info, bytes, SIGINFO_SIZE);
	if (info.si_signo == 0) {
		put(out, "{}");
		return;
	}
	put(out, "{si_signo=");
	put_signal(out, info.si_signo);
	put(out, ", si_code=");

	bool from_kernel = info.si_code > 0;
	if (from_kernel && info.si_signo == SIGCHLD) {
		put_child_info(out, &info);
	} else if (from_kernel && fault_codes(info.si_signo)) {
		put_choice(out,
			   info.si_code == SI_KERNEL ? "signal_code" : fault_codes(info.si_signo),
			   info.si_code);
		put(out, ", si_addr=");
		put_address(out, (uintptr_t)info.si_addr);
	} else {
		put_choice(out, "signal_code", info.si_code);
		if (!from_kernel && info.si_code != SI_TIMER && info.si_code != SI_SIGIO)
			put_format(out, ", si_pid=%d, si_uid=%u", info.si_pid, info.si_uid);
		if (info.si_code == SI_QUEUE || info.si_code == SI_TIMER) {
			put_format(out, ", si_int=%d, si_ptr=", info.si_int);
			put_address(out, (uintptr_t)info.si_ptr);
		}
	}
	put(out, "}");
}

static void put_siginfo_argument(const struct operand *o)
{
	put_siginfo(o->out, o->data);
}

const struct syscall_type signal_types[] = {
	{ "signal", .print = put_signal_argument },
	{ "signal_result", .print = put_signal_result },
	{ "sigset", put_sigset, .shape = SHAPE_STRUCT, .size = sizeof(uint64_t) },
	{ "sigaction", put_sigaction, .shape = SHAPE_STRUCT,
	  .size = sizeof(struct kernel_sigaction), .native_only = true },
	{ "signal_stack", put_signal_stack, .shape = SHAPE_STRUCT, .size = sizeof(stack_t),
	  .native_only = true },
	{ "siginfo", put_siginfo_argument, .shape = SHAPE_STRUCT, .size = SIGINFO_SIZE,
	  .native_only = true },
	{ 0 },
};
