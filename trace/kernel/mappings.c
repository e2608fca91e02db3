#include "trace/kernel/mappings.h"

#include "events/event.h"
#include "lib/base/strset.h"
#include "lib/ring/record.h"
#include "lib/ring/ring.h"

#include <sys/ioctl.h>

#define RING_SIZE KIB(256)

struct known_process {
	uint32_t key;
	bool is_followed; /* since its exec, so nothing is missing */
	uint64_t read_in; /* the round in which /proc was last asked */
	struct addrspace space;
};

struct known_file {
	struct {
		uint64_t inode, path;
	} key;
	struct mapped_file *file;
};

struct mappings {
	void (*release)(struct mapped_file *file);
	struct table processes, files;
	struct strset paths;
	uint64_t round;

	VEC(int) events;
	VEC(struct ring) rings;
	struct ring_merger merger;
	VEC(struct record *) reports; /* in order of time */
	size_t applied;
	struct record *decoded;
};

struct mappings *mappings_create(void (*release)(struct mapped_file *file))
{
	struct mappings *mappings = xcalloc(1, sizeof(*mappings));

	mappings->release = release;
	mappings->processes = TABLE_OF(struct known_process);
	mappings->files = TABLE_OF(struct known_file);
	mappings->round = 1;
	return mappings;
}

void mappings_destroy(struct mappings *mappings)
{
	table_for_each(struct known_process, process, &mappings->processes)
		addrspace_free(&process->space);
	table_for_each(struct known_file, known, &mappings->files) {
		mappings->release(known->file);
		free(known->file);
	}
	vec_for_each(ring, &mappings->rings)
		ring_unmap(ring);
	vec_for_each(fd, &mappings->events)
		close(*fd);
	vec_for_each(report, &mappings->reports)
		free(*report);
	table_free(&mappings->processes);
	table_free(&mappings->files);
	strset_free(&mappings->paths);
	vec_free(&mappings->events);
	vec_free(&mappings->rings);
	vec_free(&mappings->reports);
	ring_merger_free(&mappings->merger);
	free(mappings->decoded);
	free(mappings);
}

static struct known_process *process_of(struct mappings *mappings, uint32_t pid)
{
	return table_insert(&mappings->processes, &pid, NULL);
}

static void add_mapping(struct mappings *mappings, uint32_t pid, const struct maps_entry *entry)
{
	struct known_file wanted = { .key = { entry->inode,
					      strset_add(&mappings->paths, entry->path) } };
	struct known_file *known = table_insert(&mappings->files, &wanted.key, NULL);

	if (!known->file) {
		known->file = xcalloc(1, sizeof(*known->file));
		known->file->path = strset_at(&mappings->paths, wanted.key.path);
		known->file->inode = entry->inode;
	}
	known->file->pid = (pid_t)pid;
	addrspace_map(&process_of(mappings, pid)->space,
		      &(struct mapping){ entry->start, entry->end, entry->file_off, known->file });
}

static void ask_proc(struct mappings *mappings, pid_t pid)
{
	_cleanup_free_ char *path = xformat("/proc/%d/maps", pid), *line = NULL;
	_cleanup_fclose_ FILE *file = fopen(path, "re");
	struct maps_entry entry;
	size_t room = 0;

	process_of(mappings, pid)->read_in = mappings->round;
	while (file && getline(&line, &room, file) > 0)
		if (procfs_parse_mapping(line, &entry) && entry.executable)
			add_mapping(mappings, pid, &entry);
}

static struct error *follow_on_cpu(struct mappings *mappings, const pid_vec *threads, int cpu)
{
	struct ring ring = { .cpu = cpu };
	int first = -1;

	vec_for_each(thread, threads) {
		struct perf_event_attr attr = record_dummy_event();

		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
		attr.inherit = *thread > 0;
		attr.disabled = false;

		int fd = event_open(&attr, *thread, cpu, 0);
		if (fd < 0 && errno == ESRCH)
			continue;
		if (fd >= 0)
			vec_push(&mappings->events, fd);
		if (fd < 0 || (first < 0 ? !ring_map(&ring, fd, RING_SIZE)
					 : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) != 0))
			return error_os(errno, "cannot follow what processes map");
		if (first < 0) {
			first = fd;
			vec_push(&mappings->rings, ring);
		}
	}
	return NULL;
}

struct error *mappings_follow(struct mappings *mappings, pid_t target)
{
	_cleanup_vec_ pid_vec threads = { 0 };
	struct cpuset cpus;
	struct error *err = cpuset_of_system("online", &cpus);

	if (!err && target)
		err = procfs_list_threads(target, &threads);
	else
		vec_push(&threads, -1);
	if (err)
		return err;
	mappings->decoded = xmalloc(RECORD_LARGEST);
	cpuset_for_each(cpu, &cpus) {
		err = follow_on_cpu(mappings, &threads, cpu);
		if (err)
			return err;
	}
	if (target) {
		ask_proc(mappings, target);
		process_of(mappings, target)->is_followed = true;
	}
	return NULL;
}

static void keep_report(void *context, const struct ring *ring, const struct perf_event_header *raw)
{
	struct mappings *mappings = context;

	if (raw->type == PERF_RECORD_LOST)
		table_for_each(struct known_process, process, &mappings->processes)
			process->is_followed = false;
	else if (record_decode_other(raw, mappings->decoded))
		vec_push(&mappings->reports, xmemdup0(mappings->decoded, mappings->decoded->size));
}

void mappings_collect(struct mappings *mappings)
{
	mappings->round++;
	if (mappings->rings.count)
		ring_merge(&mappings->merger, mappings->rings.items, mappings->rings.count,
			   keep_report, mappings);
}

static void apply(struct mappings *mappings, const struct record *report)
{
	const struct mmap_record *mmap = (const void *)report;
	const struct fork_record *fork = (const void *)report;

	if (report->kind == RECORD_MMAP) {
		add_mapping(mappings, report->pid,
			    &(struct maps_entry){ .start = mmap->start,
						  .end = mmap->end,
						  .file_off = mmap->file_off,
						  .inode = mmap->inode,
						  .path = mmap->path });
	} else if (report->kind == RECORD_EXEC) {
		addrspace_free(&process_of(mappings, report->pid)->space);
		process_of(mappings, report->pid)->is_followed = true;
	} else if (report->kind == RECORD_FORK && report->pid != fork->parent_pid) {
		struct known_process parent = *process_of(mappings, fork->parent_pid);
		struct known_process *child = process_of(mappings, report->pid);

		addrspace_copy(&child->space, &parent.space);
		child->is_followed = parent.is_followed;
	}
}

void mappings_advance(struct mappings *mappings, int64_t time)
{
	for (; mappings->applied < mappings->reports.count; mappings->applied++) {
		struct record **report = &mappings->reports.items[mappings->applied];

		if ((*report)->time > time)
			return;
		apply(mappings, *report);
		freep(report);
		*report = NULL;
	}
	mappings->applied = mappings->reports.count = 0;
}

const struct mapping *mappings_find(struct mappings *mappings, pid_t pid, uint64_t address)
{
	const struct known_process *process = process_of(mappings, pid);

	if (!process->is_followed && process->read_in != mappings->round)
		ask_proc(mappings, pid);
	return addrspace_find(&process_of(mappings, pid)->space, address);
}
