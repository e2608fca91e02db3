#include "daemon/worker/jit.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "daemon/worker/named_code.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

#define READ_INTERVAL (50 * NS_PER_MS)
#define LARGEST_MAP MIB(512)

enum {
	LONGEST_LINE = 16 * 1024,
	MARK_SIZE = 64,
};

struct jit {
	struct host *host;
	struct tally *tally;
	uint32_t pid;
	int64_t started;
	struct named_code code;
	bool full;

	int64_t read_at;   /* the time of the latest sample that the map was read for */
	uint64_t position; /* after the last whole line */
	uint64_t mark;	   /* a hash of what comes just before position */
};

static int ask(const struct jit *jit, enum host_question question, uint32_t tid)
{
	return jit->host->ask(
		jit->host,
		&(struct host_request){ .question = question, .pid = jit->pid, .tid = tid }, -1);
}

struct jit *jit_create(struct host *host, struct tally *tally, const struct thread *thread)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));

	jit->host = host;
	jit->tally = tally;
	jit->pid = thread->process->pid;
	jit->started = thread->process->started;
	ask(jit, HOST_JIT_WATCH, thread->tid);
	return jit;
}

/* START SIZE NAME, with the numbers in hexadecimal. */
static void take_line(struct jit *jit, char *line)
{
	char *after_start, *name;
	uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);

	if (after_start == line || name == after_start || (*name != ' ' && *name != '\t'))
		return;
	name += strspn(name, " \t");
	name[strcspn(name, "\r")] = '\0';
	if (!*name || named_code_add(&jit->code, start, size, name, jit->read_at))
		return;
	if (!jit->full)
		log_warning(
			"the perf map of process %u is too large, so the rest of it is not used",
			jit->pid);
	jit->full = true;
}

static uint64_t mark_at(int fd, uint64_t position)
{
	char bytes[MARK_SIZE];
	size_t size = MIN(position, MARK_SIZE);
	ssize_t got = pread(fd, bytes, size, (off_t)(position - size));

	return hash_bytes(bytes, got > 0 ? (size_t)got : 0);
}

/* A line that has no end yet is left for the next time.  One that is too long is cut. */
static void read_lines(struct jit *jit, int fd)
{
	_cleanup_free_ char *block = xmalloc(LONGEST_LINE + 1);
	bool skipping = false;

	for (uint64_t at = jit->position; at < LARGEST_MAP && !jit->full;) {
		ssize_t got = pread(fd, block, LONGEST_LINE, (off_t)at);
		char *line = block, *end;

		if (got <= 0)
			return;
		for (; (end = memchr(line, '\n', (size_t)(block + got - line))); line = end + 1) {
			*end = '\0';
			if (!skipping)
				take_line(jit, line);
			skipping = false;
			jit->position = at + (uint64_t)(end + 1 - block);
		}
		if (got < LONGEST_LINE)
			return;
		if (line == block) {
			line += got;
			*line = '\0';
			if (!skipping)
				take_line(jit, block);
			skipping = true;
		}
		at += (uint64_t)(line - block);
	}
}

static void read_map(struct jit *jit)
{
	/* File times and start times are only as fine as the kernel's tick. */
	static const int64_t slack = 20 * NS_PER_MS;
	_cleanup_close_ int fd = jit->full ? -1 : ask(jit, HOST_JIT_MAP, 0);
	struct stat status;

	/* An older file was left by an earlier process with the same pid. */
	if (fd < 0 || fstat(fd, &status) != 0 || timespec_ns(status.st_mtim) < jit->started - slack)
		return;
	/* Java writes the whole file anew each time that it is asked for it. */
	if (mark_at(fd, jit->position) != jit->mark)
		jit->position = 0;
	read_lines(jit, fd);
	jit->mark = mark_at(fd, jit->position);
	named_code_catch_up(&jit->code, jit->tally);
}

static uint32_t add_image(struct jit *jit, const struct process *process, uint64_t address)
{
	const struct mapping *mapping = addrspace_find(&process->space, address);
	_cleanup_free_ char *path = xformat("anon (tgid:%u range:%#" PRIx64 "-%#" PRIx64 ")",
					    jit->pid, mapping->start, mapping->end);

	return tally_image(jit->tally, &(struct image){ .kind = IMAGE_JIT, .path = path }, NULL);
}

uint32_t jit_frame(struct jit *jit, const struct process *process, uint64_t address, int64_t time)
{
	if (!jit->code.image)
		jit->code.image = add_image(jit, process, address);
	if (time - jit->read_at >= READ_INTERVAL) {
		jit->read_at = time;
		read_map(jit);
	}
	return named_code_frame(&jit->code, jit->tally, address, time);
}

void jit_catch_up(struct jit *jit)
{
	if (jit->code.unnamed.count)
		read_map(jit);
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	jit_catch_up(jit);
	ask(jit, HOST_JIT_FORGET, 0);
	named_code_free(&jit->code);
	free(jit);
}
