/*
 * Runs a program to breakpoints at its sites and follows the recipes there, as a probe would.
 * This needs no privilege, and no part of sonde but the resolver.
 */
#ifndef SONDE_TESTS_PROBE_RUNNER_H
#define SONDE_TESTS_PROBE_RUNNER_H

#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "events/probe/value.h"
#include "lib/base/parse.h"
#include "lib/bpf/registers.h"
#include "tests/unit/symbol_fixture.h"

#if defined(__x86_64__)
static const uint8_t trap[] = { 0xcc };
#else
static const uint8_t trap[] = { 0x00, 0x00, 0x20, 0xd4 };
#endif

struct tracee {
	pid_t pid;
	int memory;
	uint64_t registers[64]; /* as in struct pt_regs */
	uint64_t bias;
};

static inline uint64_t peek(const struct tracee *tracee, uint64_t address, size_t size)
{
	uint64_t value = 0;

	assert_int_equal(pread(tracee->memory, &value, size, (off_t)address), size);
	return value;
}

static inline void poke(const struct tracee *tracee, uint64_t address, const void *bytes)
{
	assert_int_equal(pwrite(tracee->memory, bytes, sizeof(trap), (off_t)address), sizeof(trap));
}

static inline uint64_t register_value(const struct tracee *tracee, int number)
{
	return number == PROBE_NO_REGISTER
		       ? 0
		       : tracee->registers[pt_regs_offset((unsigned)number) / 8];
}

/* False once it has exited. */
static inline bool resume(const struct tracee *tracee, enum __ptrace_request how)
{
	int status;

	assert_int_equal(ptrace(how, tracee->pid, 0, 0), 0);
	assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
	assert_true(WIFEXITED(status) || WSTOPSIG(status) == SIGTRAP);
	return !WIFEXITED(status);
}

/* Runs to one of the addresses, and gives it; 0 if the program ends first. */
static inline uint64_t run_to(struct tracee *tracee, const uint64_t *addresses, size_t count)
{
	struct iovec registers = { tracee->registers, sizeof(tracee->registers) };
	uint64_t saved[count], *pc = &tracee->registers[pt_regs_layout.pc / 8];

	for (size_t i = 0; i < count; i++)
		saved[i] = peek(tracee, addresses[i], sizeof(trap));
	for (size_t i = 0; i < count; i++)
		poke(tracee, addresses[i], trap);
	if (!resume(tracee, PTRACE_CONT))
		return 0;
	for (size_t i = 0; i < count; i++)
		poke(tracee, addresses[i], &saved[i]);
	assert_int_equal(ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &registers), 0);
	*pc -= sizeof(trap) == 1; /* x86 stops after the trap */
	assert_int_equal(ptrace(PTRACE_SETREGSET, tracee->pid, NT_PRSTATUS, &registers), 0);
	return *pc;
}

static inline void start(struct tracee *tracee, const char *path)
{
	int status;

	tracee->pid = fork();
	if (!tracee->pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl(path, path, NULL);
		_exit(1);
	}
	assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
	assert_true(WIFSTOPPED(status));

	_cleanup_free_ char *memory = xformat("/proc/%d/mem", tracee->pid);
	_cleanup_free_ char *maps = xformat("/proc/%d/maps", tracee->pid);
	_cleanup_free_ char *first = file_read_line(maps);
	_cleanup_(elf_file_closep) struct elf_file *file = NULL;
	assert_succeeds(elf_file_open(path, &file));
	tracee->memory = open(memory, O_RDWR | O_CLOEXEC);
	tracee->bias = strtoull(first, NULL, 16) - file->segments.items[0].elf_addr;
}

static inline void append_value(char **text, const struct tracee *tracee, uint64_t here,
				const struct probe_fetch *fetch)
{
	uint64_t value = (uint64_t)fetch->constant + (fetch->origin == PROBE_FROM_IMAGE ? here : 0);
	bool is_string = fetch->format == PROBE_AS_STRING;

	if (fetch->origin == PROBE_FROM_REGISTERS)
		value = register_value(tracee, fetch->base) +
			register_value(tracee, fetch->index) * (uint64_t)fetch->scale;
	for (unsigned i = 0; i < fetch->load_count; i++)
		value = peek(tracee, value + (uint64_t)fetch->loads[i],
			     is_string || i + 1 < fetch->load_count ? 8 : fetch->size);
	value += (uint64_t)fetch->addend;
	if (is_string) {
		for (int letter; (letter = (int)peek(tracee, value++, 1));)
			append_format(text, "%c", letter);
		return;
	}

	unsigned spare = 64 - (fetch->bit_size ? fetch->bit_size : fetch->size * 8);
	value = value >> fetch->bit_offset << spare;
	if (fetch->is_signed)
		append_format(text, "%" PRId64, (int64_t)value >> spare);
	else
		append_format(text, fetch->format == PROBE_AS_INTEGER ? "%" PRIu64 : "0x%" PRIx64,
			      value >> spare);
}

static inline void run_to_return(struct tracee *tracee)
{
	uint64_t caller = sizeof(trap) == 1
				  ? peek(tracee, register_value(tracee, probe_stack_register()), 8)
				  : register_value(tracee, 30);

	assert_true(run_to(tracee, &caller, 1));
}

/* The values of the expressions at each hit, as "1 2;3 4;".  The caller frees them. */
static inline char *values_at(const probe_site_vec *sites, bool at_return, const char *expressions)
{
	_cleanup_(string_vec_free) string_vec words = { 0 };
	struct tracee tracee = { 0 };
	uint64_t addresses[sites->count], here;
	char *text = xstrdup("");

	split_list(expressions, ' ', &words);
	start(&tracee, probe_target_path(sites->items[0]->target));
	for (size_t i = 0; i < sites->count; i++)
		addresses[i] =
			tracee.bias +
			(at_return ? sites->items[i]->entry : sites->items[i]->place).address;
	while ((here = run_to(&tracee, addresses, sites->count))) {
		if (at_return)
			run_to_return(&tracee);
		for (size_t i = 0; i < sites->count; i++) {
			for (size_t w = 0; w < words.count && addresses[i] == here; w++) {
				struct probe_fetch fetch;

				assert_succeeds(probe_expression(sites->items[i], at_return,
								 words.items[w], &fetch, NULL));
				append_value(&text, &tracee, here, &fetch);
				append_format(&text, w + 1 < words.count ? " " : ";");
			}
		}
		if (!at_return)
			resume(&tracee, PTRACE_SINGLESTEP);
	}
	close(tracee.memory);
	return text;
}

#endif
