#include "daemon/python_reader.h"

#include <sys/ioctl.h>

#include "events/off_cpu.h"
#include "lib/base/file.h"
#include "lib/base/lock.h"
#include "lib/bpf/map.h"
#include "lib/bpf/program.h"
#include "lib/bpf/task.h"
#include "lib/python/walker.h"
#include "lib/ring/record.h"

enum {
	MOST_PROCESSES = 16384,
	USES = RING_FOR_WAITS + 1,
};

struct python_reader {
	struct ebpf_map processes, shared, scratch, outputs[USES];
	int programs[USES]; /* -1 where there is none */

	pthread_mutex_t lock; /* for the rest */
	char *problem;
};

static void give_up(struct python_reader *reader, struct error *err)
{
	LOCK_SCOPE(&reader->lock);
	if (err && !reader->problem)
		reader->problem = xstrdup(ebpf_brief_cause(err));
	error_free(err);
}

static struct error *create_maps(struct python_reader *reader)
{
	const struct ebpf_map_spec processes = { "sonde_pythons",  BPF_MAP_TYPE_HASH,
						 sizeof(uint32_t), sizeof(struct python_process),
						 MOST_PROCESSES,   BPF_F_NO_PREALLOC };
	const struct ebpf_map_spec scratch = { "sonde_py_room",
					       BPF_MAP_TYPE_PERCPU_ARRAY,
					       sizeof(uint32_t),
					       python_scratch_size,
					       2,
					       0 };

	return ebpf_map_create(&processes, &reader->processes) ?:
		       ebpf_map_create(&scratch, &reader->scratch) ?:
		       ebpf_map_create_shared("sonde_py_shared", sizeof(struct python_shared),
					      &reader->shared);
}

static void emit_walker(const struct python_reader *reader, enum ring_use use, int scratch_index,
			struct ebpf *code)
{
	python_walker_emit(code,
			   &(struct python_walker_maps){ reader->processes.fd, reader->shared.fd,
							 reader->scratch.fd,
							 reader->outputs[use].fd, scratch_index });
}

void python_reader_emit_for_wakers(const struct python_reader *reader, struct ebpf *code)
{
	if (python_reader_serves(reader, RING_FOR_WAITS))
		emit_walker(reader, RING_FOR_WAITS, 1, code);
}

static struct error *load_program(struct python_reader *reader, enum ring_use use)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = ebpf_create();

	struct error *err = ebpf_map_create_outputs("sonde_py_output", &reader->outputs[use]);
	if (err)
		return err;
	ebpf_mov(code, BPF_REG_9, BPF_REG_1);
	emit_walker(reader, use, 0, code);
	/* With 0 the kernel would drop the sample. */
	ebpf_return(code, 1);
	return ebpf_program_load(code,
				 &(struct ebpf_program_spec){ .name = "sonde_python",
							      .type = BPF_PROG_TYPE_PERF_EVENT },
				 &reader->programs[use]);
}

/* The kernel's types take milliseconds to read, which only a recording with Python should pay. */
static void find_thread_pointer(struct python_reader *reader)
{
	struct python_shared *shared = reader->shared.memory;
	struct ebpf_thread_layout layout;

	if (!shared || shared->thread_pointer_offset)
		return;

	struct error *err = ebpf_thread_layout_read(&layout);
	if (!err)
		shared->thread_pointer_offset = (uint64_t)layout.thread_pointer;
	give_up(reader, err);
}

struct python_reader *python_reader_create(const struct collector_settings *settings)
{
	bool is_used[USES] = { false };

	vec_for_each(event, &settings->events)
		is_used[event_is_off_cpu(event) ? RING_FOR_WAITS : RING_FOR_SAMPLES] |=
			!event->is_probe;
	if (!settings->max_depth || settings->no_python ||
	    (!is_used[RING_FOR_SAMPLES] && !is_used[RING_FOR_WAITS]))
		return NULL;

	struct python_reader *reader = xmalloc(sizeof(*reader));
	*reader =
		(struct python_reader){ .programs = { -1, -1 }, .lock = PTHREAD_MUTEX_INITIALIZER };

	struct error *err = create_maps(reader);
	for (int use = 0; !err && use < USES; use++)
		if (is_used[use])
			err = load_program(reader, (enum ring_use)use);
	give_up(reader, err);
	/* So that a short script is read from its start. */
	if (settings->command_line && strstr(settings->command_line, "python"))
		find_thread_pointer(reader);
	return reader;
}

void python_reader_destroy(struct python_reader *reader)
{
	if (!reader)
		return;
	for (int use = 0; use < USES; use++) {
		closep(&reader->programs[use]);
		ebpf_map_close(&reader->outputs[use]);
	}
	ebpf_map_close(&reader->processes);
	ebpf_map_close(&reader->shared);
	ebpf_map_close(&reader->scratch);
	free(reader->problem);
	free(reader);
}

bool python_reader_serves(const struct python_reader *reader, enum ring_use use)
{
	return reader && (int)use < USES && reader->programs[use] >= 0;
}

void python_reader_set_output(struct python_reader *reader, enum ring_use use, int cpu, int fd)
{
	if (fd < 0 || bpf_map_update_elem(reader->outputs[use].fd, &cpu, &fd, BPF_ANY) != 0)
		give_up(reader, error_os(errno, "cannot open an output for eBPF on CPU %d", cpu));
}

/* Not by a link: this way the program stays for as long as the event, and children inherit it. */
void python_reader_attach(struct python_reader *reader, enum ring_use use, int fd)
{
	if (python_reader_serves(reader, use) &&
	    ioctl(fd, PERF_EVENT_IOC_SET_BPF, reader->programs[use]) != 0)
		give_up(reader, error_os(errno, "cannot attach an eBPF program to the event"));
}

bool python_reader_find(const struct python_reader *reader, uint32_t pid,
			struct python_process *ret)
{
	return reader && reader->processes.is_open &&
	       bpf_map_lookup_elem(reader->processes.fd, &pid, ret) == 0;
}

int python_reader_answer(struct python_reader *reader, const struct host_request *request)
{
	struct python_process listed;

	errno = ENOENT;
	if (!reader)
		return -1;
	if (request->python.runtime)
		find_thread_pointer(reader);

	LOCK_SCOPE(&reader->lock);
	if (reader->problem)
		return memory_file(reader->problem, strlen(reader->problem));

	int map = reader->processes.fd;
	if (request->python.runtime) {
		if (bpf_map_update_elem(map, &request->pid, &request->python, BPF_ANY) != 0)
			return -1;
	} else if (python_reader_find(reader, request->pid, &listed) &&
		   listed.salt == request->python.salt) {
		bpf_map_delete_elem(map, &request->pid);
	}
	errno = 0;
	return -1;
}
