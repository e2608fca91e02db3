#include "daemon/worker/wait_causes.h"

#include <linux/futex.h>

#include "lib/base/file.h"
#include "lib/ring/ring.h"
#include "lib/unwind/arch.h"

enum {
	FUTEX_DEPTH = 6, /* the frames of a wait among which a futex shows */
};

static bool has_kernel_chain(const struct sample_record *sample, size_t index)
{
	return index < sample->chain_length && sample->words[0] == PERF_CONTEXT_KERNEL &&
	       sample->words[index] < PERF_CONTEXT_MAX;
}

static bool is_in_futex(struct kernel_code *kernel, const struct sample_record *wait)
{
	for (size_t i = 1, seen = 0; has_kernel_chain(wait, i) && seen < FUTEX_DEPTH; i++) {
		const char *name =
			wait->words[i] ? kernel_code_name(kernel, wait->words[i] - 1) : NULL;

		if (name && (strstr(name, "futex_wait") || strstr(name, "futex_lock_pi")))
			return true;
		seen += wait->words[i] != 0;
	}
	return false;
}

/* A file's variables follow its code. */
static struct wait_lock place_lock(const struct process *process, uint64_t address)
{
	const struct mapping *code = NULL;
	uint64_t start;

	vec_for_each(mapping, &process->space.mappings)
		if (mapping->owner && mapping->start <= address)
			code = mapping;

	const struct elf_file *elf =
		code && address - code->start <= UINT32_MAX ? code_file_elf(code->owner) : NULL;
	if (elf && elf_file_addr_of_mapping(elf, code->file_off, &start)) {
		uint64_t elf_addr = address - code->start + start;

		vec_for_each(segment, &elf->segments)
			if (elf_addr - segment->elf_addr < segment->memory_size)
				return (struct wait_lock){ code_file_image(code->owner), elf_addr };
	}
	return (struct wait_lock){ 0, address };
}

struct wait_lock wait_lock_of(struct kernel_code *kernel, const struct process *process,
			      const struct sample_record *wait)
{
	const struct abi *abi = arch_abi(wait->is_32_bit);

	if (!abi || !wait->register_count || !is_in_futex(kernel, wait))
		return (struct wait_lock){ 0 };

	const uint64_t *registers = sample_registers(wait);
	uint32_t operation = (uint32_t)registers[abi->sampled[abi->syscall_arguments[1]]];
	/* Nothing else that glibc waits for is shared and has a value above those of a mutex. */
	bool is_join = operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) &&
		       (int32_t)registers[abi->sampled[abi->syscall_arguments[2]]] > 2;

	if (is_join)
		return (struct wait_lock){ 0 };
	return place_lock(process, registers[abi->sampled[abi->syscall_arguments[0]]]);
}

static bool is_interrupt_entry(const char *name)
{
	return name && (skip_prefix(name, "asm_sysvec_") || streq(name, "asm_common_interrupt") ||
			ends_with(name, "_64_irq"));
}

bool waking_trim_to_interrupt(struct kernel_code *kernel, struct sample_record *waking)
{
	bool past_entry = false;

	for (size_t i = 2; has_kernel_chain(waking, i); i++) {
		if (past_entry)
			waking->words[i] = 0;
		else if (waking->words[i])
			past_entry =
				is_interrupt_entry(kernel_code_name(kernel, waking->words[i] - 1));
	}
	return past_entry || kernel_code_is_hidden(kernel);
}

void snapshots_take(struct host *host, const struct thread *thread, snapshot_vec *records)
{
	struct host_request request = { .question = HOST_BLOCKED,
					.pid = thread->process->pid,
					.tid = thread->tid };
	_cleanup_close_ int fd = host->ask(host, &request, -1);
	_cleanup_free_ char *answer = NULL;
	int64_t taken = ring_clock_ns();
	size_t size = 0;

	if (fd >= 0)
		error_free(file_read_fd(fd, MIB(64), &answer, &size));
	for (size_t at = 0; answer && at < size;) {
		struct sample_record *record = (void *)(answer + at);

		record->head.time = taken;
		vec_push(records, xmemdup0(record, record->head.size));
		at += record->head.size;
	}
}
