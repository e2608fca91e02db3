/* awkward KIND [MS]: spends MS of CPU time (200 by default) under a stack that is hard to walk. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static double ms = 200;
static volatile int sink;

KEEP static void burn(void)
{
	SPIN_MS(ms);
}

/* Runs a statement over and over, so that the time goes into what it calls. */
#define REPEAT(times, statement)                                                                   \
	for (double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;)                            \
		for (int i = 0; i < (times); i++)                                                  \
	statement

KEEP static void handler(int signal)
{
	burn();
	_exit(0);
}

/* It faults at its first instruction, where one less is in another function. */
void faulting(void);
#ifdef __aarch64__
#define TRAP "udf #0"
#else
#define TRAP "ud2"
#endif
__asm__(".text\n.type faulting, @function\nfaulting:\n.cfi_startproc\n" TRAP
	"\n.cfi_endproc\n.size faulting, . - faulting\n");

static void raise_signal(int flags)
{
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	faulting();
}

KEEP static void in_signal(void)
{
	raise_signal(0);
	sink++;
}

KEEP static void on_other_stack(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	raise_signal(SA_ONSTACK);
	sink++;
}

KEEP static void ignore(int signal)
{
	sink++;
}

KEEP static void many_signals(void)
{
	signal(SIGUSR1, ignore);
	REPEAT(1000, raise(SIGUSR1));
}

KEEP static void in_vdso(void)
{
	struct timespec now;

	REPEAT(20000, clock_gettime(CLOCK_MONOTONIC, &now));
}

KEEP static void realigned(int size)
{
	volatile char aligned[256] __attribute__((aligned(256))) = { 1 };
	volatile char *more = alloca(size);

	more[0] = aligned[0];
	burn();
	sink += more[0];
}

KEEP static void odd_frames(void)
{
	char *room = alloca(100 + sink);

	memset(room, 1, 100);
	realigned(room[sink] * 64);
	sink += room[sink];
}

KEEP __attribute__((noreturn)) static void never_returns(void)
{
	burn();
	_exit(0);
}

/* The call is its last instruction, so the return address is beyond its end. */
KEEP static void last_call(void)
{
	never_returns();
}

KEEP static void in_libc(void)
{
	static char from[1 << 16], to[1 << 16];
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;

	REPEAT(200, copy(to, from, sizeof(to)));
}

KEEP static void descend(int depth)
{
	volatile char room[64] = { 1 };

	if (depth)
		descend(depth - 1);
	else
		burn();
	sink += room[0];
}

KEEP static void recursion(void)
{
	descend(599);
}

KEEP static void large(int depth)
{
	char room[20000];

	memset(room, depth, sizeof(room));
	if (depth)
		large(depth - 1);
	else
		burn();
	sink += room[sink & 1];
}

KEEP static void large_frames(void)
{
	large(4);
}

KEEP static void in_kernel(void)
{
	static char block[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);

	REPEAT(4, sink += read(fd, block, sizeof(block)));
	close(fd);
}

#ifdef __x86_64__
/* Its CFA is an expression that no cached form fits: rbx times two, less rbx, plus 16. */
void computed_frame(void (*function)(void));
__asm__(".text\n.type computed_frame, @function\ncomputed_frame:\n.cfi_startproc\n"
	"push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\nmov %rsp, %rbx\n"
	".cfi_escape 0x0f, 7, 0x73, 0, 0x32, 0x1e, 0x73, 0x70, 0x1c\n"
	"sub $64, %rsp\ncall *%rdi\nmov %rbx, %rsp\n.cfi_def_cfa %rsp, 16\n"
	"pop %rbx\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n"
	".size computed_frame, . - computed_frame\n");

KEEP static void expression(void)
{
	computed_frame(burn);
}

static void leave(int signal)
{
	_exit(0);
}

/* A stub is too brief to be sure of a sample, so this one is made to jump to itself. */
KEEP static void through_plt(void)
{
	void **slots, *stub, *function = dlsym(RTLD_DEFAULT, "pthread_testcancel");

	pthread_testcancel();
	__asm__("lea pthread_testcancel@PLT(%%rip), %0\nlea _GLOBAL_OFFSET_TABLE_(%%rip), %1"
		: "=r"(stub), "=r"(slots));
	while (*slots != function)
		slots++;
	signal(SIGPROF, leave);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = (long)ms * 1000 }, NULL);
	*(void *volatile *)slots = stub;
	pthread_testcancel();
}

/* It has neither unwind data nor a frame pointer. */
void bare_frame(void (*function)(void));
__asm__(".text\n.type bare_frame, @function\nbare_frame:\n"
	"push %rbp\nxor %ebp, %ebp\ncall *%rdi\npop %rbp\nret\n"
	".size bare_frame, . - bare_frame\n");

KEEP static void no_rule(void)
{
	bare_frame(burn);
}
#endif

KEEP static void coroutine(void)
{
	static char stack[1 << 16];
	static ucontext_t outer, inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	inner.uc_link = &outer;
	makecontext(&inner, burn, 0);
	swapcontext(&outer, &inner);
}

#define KIND(function)                                                                             \
	{                                                                                          \
#function, function                                                                \
	}

static const struct kind {
	const char *name;
	void (*run)(void);
} kinds[] = {
	KIND(in_signal),   KIND(on_other_stack), KIND(in_vdso),	     KIND(odd_frames),
	KIND(last_call),   KIND(in_libc),	 KIND(recursion),    KIND(large_frames),
	KIND(in_kernel),   KIND(coroutine),	 KIND(many_signals),
#ifdef __x86_64__
	KIND(through_plt), KIND(expression),	 KIND(no_rule),
#endif
};

int main(int argc, char **argv)
{
	if (argc > 2)
		ms = atof(argv[2]);
	for (size_t i = 0; argc > 1 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
		if (strcmp(argv[1], kinds[i].name) == 0) {
			kinds[i].run();
			return 0;
		}
	}
	return 2;
}
