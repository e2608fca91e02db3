#include "lib/ring/record.h"

#include <sys/sysmacros.h>
#include <time.h>

void record_prepare_event(struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->disabled = true;
	attr->sample_type |= RECORD_SAMPLE_BASICS;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
}

struct perf_event_attr record_dummy_event(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true,
					.exclude_hv = true };

	record_prepare_event(&attr);
	return attr;
}

/* The words of a raw record that are still to be read. */
struct words {
	const uint64_t *next, *end;
	bool overrun;
};

static const uint64_t *take_words(struct words *words, uint64_t count)
{
	const uint64_t *taken = words->next;

	if (count > (uint64_t)(words->end - words->next)) {
		words->overrun = true;
		return NULL;
	}
	words->next += count;
	return taken;
}

static uint64_t take_word(struct words *words)
{
	const uint64_t *word = take_words(words, 1);

	return word ? *word : 0;
}

/* Two 32-bit numbers share a word.  Both architectures are little-endian. */
static void take_pair(struct words *words, uint32_t *first, uint32_t *second)
{
	uint64_t word = take_word(words);

	*first = (uint32_t)word;
	*second = (uint32_t)(word >> 32);
}

/* Appends count words to *out.  Returns how many it did. */
static uint64_t copy_words(struct words *words, uint64_t count, uint64_t **out)
{
	const uint64_t *taken = take_words(words, count);

	if (!taken)
		return 0;
	*out = mempcpy(*out, taken, count * 8);
	return count;
}

static enum sample_mode mode_of(const struct perf_event_header *raw)
{
	switch (raw->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_USER:
		return SAMPLE_IN_USER;
	case PERF_RECORD_MISC_KERNEL:
		return SAMPLE_IN_KERNEL;
	default:
		return SAMPLE_IN_GUEST;
	}
}

bool record_is_idle_sample(const struct perf_event_header *raw)
{
	/* After the header, the event's id and the address. */
	const uint64_t *ids = (const uint64_t *)raw + 3;

	return raw->type == PERF_RECORD_SAMPLE && mode_of(raw) == SAMPLE_IN_KERNEL && !*ids;
}

static const void *skip_stack(struct words *words, size_t most_stack, struct sample_record *sample,
			      uint64_t **out)
{
	uint64_t room = take_word(words);
	if (!room)
		return NULL;

	const uint64_t *stack = take_words(words, room / 8);
	uint64_t used = take_word(words);
	if (!stack || used > room)
		return NULL;
	sample->stack_limit = used > most_stack ? STACK_LIMIT_LOAD
			      : used == room	? STACK_LIMIT_SIZE
						: STACK_LIMIT_MEMORY;
	sample->stack_size = (uint16_t)MIN(used, MIN(most_stack, room / 8 * 8));
	*out += (sample->stack_size + 7) / 8;
	return stack;
}

/* The data's size, in 32 bits, starts its first word. */
static void copy_data(struct words *words, struct sample_record *sample, uint64_t **out)
{
	const uint64_t *first = take_words(words, 1);
	uint32_t size = first ? (uint32_t)*first : 0;

	if (!first || !take_words(words, (size + 3ULL) / 8))
		return;
	sample->data_size = (uint16_t)size;
	memcpy(*out, (const char *)first + sizeof(size), size);
	*out += (size + 7) / 8;
}

bool record_decode_without_stack(const struct perf_event_header *raw,
				 const struct sample_layout *layout, size_t most_stack,
				 struct sample_record *ret, const void **ret_stack)
{
	struct words words = { (const uint64_t *)raw + 2, (const uint64_t *)raw + raw->size / 8,
			       false };
	uint64_t *out = ret->words;

	*ret = (struct sample_record){ .head.kind = RECORD_SAMPLE, .mode = mode_of(raw) };
	ret->ip = take_word(&words);
	take_pair(&words, &ret->head.pid, &ret->head.tid);
	ret->head.time = (int64_t)take_word(&words);
	if (layout->sample_type & PERF_SAMPLE_PERIOD)
		ret->period = take_word(&words);
	if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
		ret->chain_length = (uint16_t)copy_words(&words, take_word(&words), &out);
	if (layout->sample_type & PERF_SAMPLE_RAW)
		copy_data(&words, ret, &out);
	if (layout->sample_type & PERF_SAMPLE_REGS_USER) {
		uint64_t abi = take_word(&words);

		ret->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
		if (abi != PERF_SAMPLE_REGS_ABI_NONE)
			ret->register_count =
				(uint8_t)copy_words(&words, layout->register_count, &out);
	}
	if (layout->sample_type & PERF_SAMPLE_STACK_USER)
		*ret_stack = skip_stack(&words, most_stack, ret, &out);
	if (layout->sample_type & PERF_SAMPLE_CGROUP)
		ret->cgroup = take_word(&words);
	ret->head.size = (uint32_t)((char *)out - (char *)ret);
	return !words.overrun;
}

bool record_decode_sample(const struct perf_event_header *raw, const struct sample_layout *layout,
			  size_t most_stack, struct sample_record *ret)
{
	const void *stack = NULL;

	if (!record_decode_without_stack(raw, layout, most_stack, ret, &stack))
		return false;
	if (stack)
		memcpy((void *)sample_stack(ret), stack, ALIGN_UP(ret->stack_size, 8));
	return true;
}

bool record_share_stack(struct sample_record *sample, const char *earlier_end, size_t earlier_size)
{
	enum {
		BLOCK = 128
	};
	const char *end = (const char *)sample + sample->head.size;
	size_t most = MIN(sample->stack_size, earlier_size), shared = 0;

	while (shared + BLOCK <= most &&
	       memcmp(end - shared - BLOCK, earlier_end - shared - BLOCK, BLOCK) == 0)
		shared += BLOCK;
	if (shared <= sample->stack_size / 2U)
		return false;
	sample->shared_size = (uint16_t)shared;
	sample->shared_distance = (uint32_t)((const char *)sample - (earlier_end - shared));
	sample->head.size -= shared;
	return true;
}

const struct sample_record *record_whole_sample(const struct sample_record *sample, void *room)
{
	struct sample_record *whole = room;

	if (!sample->shared_size)
		return sample;
	memcpy(mempcpy(room, sample, sample->head.size),
	       (const char *)sample - sample->shared_distance, sample->shared_size);
	whole->head.size += whole->shared_size;
	whole->shared_size = 0;
	return whole;
}

/* Copies the text that ends a record to text, the last member of record, and sets the size. */
static void take_text(const struct words *words, struct record *record, char *text)
{
	size_t length = strnlen((const char *)words->next, (size_t)(words->end - words->next) * 8);
	size_t padded = ALIGN_UP(length + 1, 8);

	memcpy(text, words->next, length);
	memset(text + length, 0, padded - length);
	record->size = (uint32_t)(text + padded - (char *)record);
}

static void decode_mmap(struct words *words, struct mmap_record *ret)
{
	uint32_t major, minor;

	ret->head.kind = RECORD_MMAP;
	take_pair(words, &ret->head.pid, &ret->head.tid);
	ret->start = take_word(words);
	ret->end = ret->start + take_word(words);
	ret->file_off = take_word(words);
	take_pair(words, &major, &minor);
	ret->device = makedev(major, minor);
	ret->inode = take_word(words);
	take_words(words, 2); /* the inode's generation, then the protection and flags */
	take_text(words, &ret->head, ret->path);
}

static void decode_comm(struct words *words, bool exec, struct comm_record *ret)
{
	ret->head.kind = exec ? RECORD_EXEC : RECORD_COMM;
	take_pair(words, &ret->head.pid, &ret->head.tid);
	ret->head.size = sizeof(*ret);
	memset(ret->comm, 0, COMM_SIZE);
	memcpy(ret->comm, words->next, MIN((size_t)(words->end - words->next) * 8, COMM_SIZE - 1));
}

static void decode_task(struct words *words, enum record_kind kind, struct fork_record *ret)
{
	ret->head.kind = kind;
	ret->head.size = sizeof(*ret);
	take_pair(words, &ret->head.pid, &ret->parent_pid);
	take_pair(words, &ret->head.tid, &ret->parent_tid);
}

/* Code that is removed needs no record: nothing runs there until other code replaces it. */
static bool decode_kernel_symbol(struct words *words, struct kernel_symbol_record *ret)
{
	uint32_t size, type_and_flags;

	ret->head.kind = RECORD_KERNEL_SYMBOL;
	ret->address = take_word(words);
	take_pair(words, &size, &type_and_flags);
	ret->size = size;
	take_text(words, &ret->head, ret->name);
	return !(type_and_flags >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

/* The trailer names the thread that leaves or arrives, for a whole CPU's event too. */
static void decode_switch(const struct perf_event_header *raw, const uint64_t *trailer,
			  struct record *ret)
{
	ret->kind = !(raw->misc & PERF_RECORD_MISC_SWITCH_OUT)	      ? RECORD_RESUMED
		    : raw->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RECORD_PREEMPTED
								      : RECORD_BLOCKED;
	ret->size = sizeof(*ret);
	take_pair(&(struct words){ trailer, trailer + 1, false }, &ret->pid, &ret->tid);
}

bool record_decode_other(const struct perf_event_header *raw, struct record *ret)
{
	const uint64_t *trailer = (const uint64_t *)raw + raw->size / 8 - 3;
	struct words words = { (const uint64_t *)raw + 1, trailer, false };

	*ret = (struct record){ .time = (int64_t)trailer[1] };
	switch (raw->type) {
	case PERF_RECORD_MMAP2:
		decode_mmap(&words, (struct mmap_record *)ret);
		break;
	case PERF_RECORD_COMM:
		decode_comm(&words, raw->misc & PERF_RECORD_MISC_COMM_EXEC,
			    (struct comm_record *)ret);
		break;
	case PERF_RECORD_FORK:
		decode_task(&words, RECORD_FORK, (struct fork_record *)ret);
		break;
	case PERF_RECORD_EXIT:
		decode_task(&words, RECORD_EXIT, (struct fork_record *)ret);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(raw, trailer, ret);
		break;
	case PERF_RECORD_KSYMBOL:
		if (!decode_kernel_symbol(&words, (struct kernel_symbol_record *)ret))
			return false;
		break;
	default:
		return false;
	}
	return !words.overrun;
}
