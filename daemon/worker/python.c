#include "daemon/worker/python.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/python/objects.h"
#include "lib/ring/ring.h"

#define NOT_READ "[Python frames not read]"
#define CUT "[cut: more Python frames]"
#define UNNAMED "[unnamed Python code]"

/* A note is written with its sample.  One that is older has lost it. */
#define NOTE_LIFE (100 * NS_PER_MS)
#define RESEND_PAUSE (100 * NS_PER_MS)

enum {
	MOST_CODES = 20000, /* of one process; then all are sent anew */
	MOST_NOTED_THREADS = 4096,
};

struct code {
	uint64_t key;
	char *name, *file;
	void *lines; /* the last part to arrive */
	size_t lines_size;
	int64_t first_line;
};

struct known_frame {
	struct python_entry key;
	uint32_t row; /* 0 for one that is not shown */
};

/* The frames for a thread's next sample. */
struct noted {
	uint32_t key; /* the thread */
	bool is_waiting, is_cut;
	int64_t time;
	VEC(struct python_entry) entries;
};

/* What a process's member python points at. */
struct running {
	struct python_process facts;
	const struct code_file *file; /* only compared */
	uint64_t loop_off, loop_size; /* in that file */
	int64_t announced;
	struct table codes, frames, threads;
};

struct python {
	struct host *host;
	struct tally *tally;
	bool is_off; /* the host reads nothing */
	struct strset explained;
	frame_ref_vec merged;
};

struct python *python_create(struct host *host, struct tally *tally)
{
	struct python *python = xmalloc(sizeof(*python));

	*python = (struct python){ .host = host, .tally = tally };
	return python;
}

void python_destroy(struct python *python)
{
	strset_free(&python->explained);
	vec_free(&python->merged);
	free(python);
}

/* The image's row has no frames, and is there for reports to say the same. */
static void explain(struct python *python, const char *path, const char *problem)
{
	size_t before = strset_count(&python->explained);

	strset_add(&python->explained, path);
	if (strset_count(&python->explained) == before)
		return;
	tally_image(python->tally,
		    &(struct image){ .kind = IMAGE_PYTHON, .path = path, .problem = problem },
		    NULL);
	log_note(PYTHON_LACK_FORMAT, path, problem);
}

/* False if the process will not be read.  *ret_problem, which may be NULL, then says why. */
static bool tell_host(struct python *python, uint32_t pid, const struct python_process *facts,
		      char **ret_problem)
{
	struct host_request request = { .question = HOST_PYTHON, .pid = pid, .python = *facts };
	_cleanup_close_ int fd = python->host->ask(python->host, &request, -1);

	if (fd >= 0 && ret_problem)
		error_free(file_read_fd(fd, KIB(4), ret_problem, NULL));
	else if (fd < 0 && errno == ENOENT)
		python->is_off = true;
	else if (fd < 0 && errno && ret_problem)
		*ret_problem = xformat("a process could not be listed (%s)", strerror(errno));
	return fd < 0 && !errno;
}

static bool announce(struct python *python, uint32_t pid, struct running *running,
		     char **ret_problem)
{
	const int64_t unique[] = { pid, ring_clock_ns() };

	running->announced = unique[1];
	running->facts.salt = hash_bytes(unique, sizeof(unique)) | 1;
	return tell_host(python, pid, &running->facts, ret_problem);
}

static void start(struct python *python, struct process *process, const struct running *model,
		  char **ret_problem)
{
	struct running running = { .facts = model->facts,
				   .file = model->file,
				   .loop_off = model->loop_off,
				   .loop_size = model->loop_size,
				   .codes = TABLE_OF(struct code),
				   .frames = TABLE_OF(struct known_frame),
				   .threads = TABLE_OF(struct noted) };

	if (announce(python, process->pid, &running, ret_problem))
		process->python = xmemdup0(&running, sizeof(running));
}

void python_examine(struct python *python, struct process *process, const struct mapping *mapping)
{
	struct code_file *file = mapping->owner;

	/* Looking into every library would slow the recording of other programs. */
	if (python->is_off || process->python || !file || code_file_is_plain(file) ||
	    (file != process->program && !strstr(path_base(code_file_path(file)), "python")))
		return;

	const struct elf_file *elf = code_file_elf(file);
	struct python_interpreter found;
	uint64_t elf_addr;
	if (!elf || !elf_file_addr_of_mapping(elf, mapping->file_off, &elf_addr))
		return;

	_cleanup_(error_freep) struct error *err = python_interpreter_find(elf, &found);
	if (!found.runtime) {
		code_file_set_plain(file);
		/* The host is asked only to learn whether Python frames are wanted. */
		if (err)
			tell_host(python, process->pid, &(struct python_process){ 0 }, NULL);
		if (err && !python->is_off)
			explain(python, code_file_path(file), err->message);
		return;
	}

	uint64_t bias = mapping->start - elf_addr;
	struct running model = {
		.facts = { found.runtime + bias, found.code_type + bias, 0, found.layout },
		.file = file,
		.loop_size = found.loop_size,
	};
	_cleanup_free_ char *problem = NULL;
	elf_file_offset_of_addr(elf, found.loop, &model.loop_off);
	start(python, process, &model, &problem);
	if (problem) {
		code_file_set_plain(file);
		explain(python, code_file_path(file), problem);
	}
}

void python_inherit(struct python *python, struct process *child, const struct process *parent)
{
	if (parent->python && !child->python)
		start(python, child, parent->python, NULL);
}

static void forget_codes(struct running *running)
{
	table_for_each(struct code, code, &running->codes) {
		free(code->name);
		free(code->file);
		free(code->lines);
	}
	table_free(&running->codes);
	table_free(&running->frames);
}

static void forget_threads(struct running *running)
{
	table_for_each(struct noted, noted, &running->threads)
		vec_free(&noted->entries);
	table_free(&running->threads);
}

void python_end(struct python *python, struct process *process)
{
	_cleanup_free_ struct running *running = take_ptr(process->python);

	if (!running)
		return;
	tell_host(python, process->pid, &(struct python_process){ .salt = running->facts.salt },
		  NULL);
	forget_codes(running);
	forget_threads(running);
}

static void take_frames(struct running *running, const struct sample_record *record, bool is_cut,
			struct cursor contents)
{
	size_t count = contents.left / sizeof(struct python_entry);

	if (running->threads.count == MOST_NOTED_THREADS)
		forget_threads(running);

	struct noted *noted = table_insert(&running->threads, &record->head.tid, NULL);
	noted->is_waiting = true;
	noted->is_cut = is_cut;
	noted->time = record->head.time;
	noted->entries.count = 0;
	vec_reserve(&noted->entries, count);
	memcpy(noted->entries.items, contents.at, count * sizeof(struct python_entry));
	noted->entries.count = count;
}

static void take_part(struct running *running, const struct python_note *note,
		      struct cursor contents)
{
	if (running->codes.count == MOST_CODES && note->kind == PYTHON_NOTE_NAME)
		forget_codes(running);

	struct code *code = table_insert(&running->codes, &note->code, NULL);
	code->first_line = note->first_line;
	if (note->kind == PYTHON_NOTE_NAME && !code->name) {
		code->name = python_text(&running->facts.layout, contents) ?: xstrdup(UNNAMED);
	} else if (note->kind == PYTHON_NOTE_FILE && !code->file) {
		code->file =
			python_text(&running->facts.layout, contents) ?: xstrdup(PYTHON_NO_FILE);
	} else if (note->kind == PYTHON_NOTE_LINES && !code->lines) {
		code->lines = xmemdup0(contents.at, contents.left);
		code->lines_size = contents.left;
	}
}

void python_take_note(struct process *process, const struct sample_record *record)
{
	const struct python_note *note = sample_data(record);

	if (!process->python || record->data_size < sizeof(*note) ||
	    note->size > record->data_size - sizeof(*note))
		return;

	struct cursor contents = cursor_of(note + 1, note->size);
	if (note->kind == PYTHON_NOTE_FRAMES || note->kind == PYTHON_NOTE_CUT_FRAMES)
		take_frames(process->python, record, note->kind == PYTHON_NOTE_CUT_FRAMES,
			    contents);
	else
		take_part(process->python, note, contents);
}

static uint32_t frame_row(struct python *python, const char *file, const char *name,
			  uint32_t first_line, uint32_t line)
{
	uint32_t image = tally_image(python->tally,
				     &(struct image){ .kind = IMAGE_PYTHON, .path = file }, NULL);
	uint64_t function = python_function_offset(hash_bytes(name, strlen(name)), first_line);

	tally_symbol(python->tally,
		     &(struct symbol_row){ image, function, PYTHON_LINE_LIMIT, name, 0, NULL });
	return tally_frame(
		python->tally,
		&(struct frame_row){ image, function + (line < PYTHON_LINE_LIMIT ? line : 0), 0 },
		NULL);
}

static uint32_t marker_row(struct python *python, const char *name)
{
	return frame_row(python, PYTHON_NO_FILE, name, 0, 0);
}

/* 0 for a frame that is not shown. */
static uint32_t entry_row(struct python *python, struct process *process,
			  const struct python_entry *entry)
{
	struct running *running = process->python;
	struct known_frame *known = table_find(&running->frames, entry);
	if (known)
		return known->row;

	const struct code *code = table_find(&running->codes, &entry->code);
	if (!code || !code->name || !code->file || !code->lines) {
		if (ring_clock_ns() - running->announced >= RESEND_PAUSE)
			announce(python, process->pid, running, NULL);
		return marker_row(python, UNNAMED);
	}
	known = table_insert(&running->frames, entry, NULL);
	/* 3.13 returns from __init__ through code of its own, which tracebacks leave out too. */
	if (!streq(code->file, "__init__") || !streq(code->name, "__init__"))
		known->row = frame_row(python, code->file, code->name, (uint32_t)code->first_line,
				       python_line(cursor_of(code->lines, code->lines_size),
						   code->first_line, entry->place));
	return known->row;
}

/* Copies frames over until the next one is that of sites[site]. */
static void merge_until(struct python *python, const site_vec *sites, const frame_ref_vec *frames,
			size_t *next, size_t site)
{
	for (; *next < frames->count - sites->count + site; ++*next)
		vec_push(&python->merged, frames->items[*next]);
}

/* The site, from first on, whose frame holds an address; or their count if it is beyond them. */
static size_t site_holding(const site_vec *sites, size_t first, uint64_t address)
{
	for (size_t i = first; i + 1 < sites->count; i++)
		if (address >= sites->items[i].sp && address < sites->items[i + 1].sp)
			return i;
	return sites->count;
}

/* The innermost call of the loop from first on, or else the count of sites. */
static size_t site_in_loop(const struct running *running, const site_vec *sites, size_t first)
{
	while (first < sites->count &&
	       (sites->items[first].owner != running->file ||
		sites->items[first].offset - running->loop_off >= running->loop_size))
		first++;
	return first;
}

/*
 * The place within the loop would show whatever is inlined there as a caller of the Python frames,
 * and split each of them many ways.  So the loop's frame is moved to its start.
 */
static void move_to_loop_start(struct python *python, const struct running *running,
			       const struct code_site *site, frame_ref *frame)
{
	if (site->owner == running->file)
		*frame =
			tally_place(python->tally, code_file_image(site->owner), running->loop_off);
}

/* Each run of Python frames goes just inside the native frame of the loop that runs them. */
static void merge_noted(struct python *python, struct process *process, const struct noted *noted,
			const site_vec *sites, frame_ref_vec *frames, size_t *next)
{
	const struct python_entry *entries = noted->entries.items;
	size_t count = noted->entries.count, site = 0;

	for (size_t first = 0, end = 0; end <= count; first = ++end) {
		while (end < count && entries[end].code)
			end++;
		if (end == count && first == end && !noted->is_cut)
			return;

		size_t holder = end < count
					? site_holding(sites, site, (uint64_t)entries[end].place)
					: sites->count;
		/* Frames that came from frame pointers alone have no known place on the stack. */
		if (holder == sites->count)
			holder = site_in_loop(process->python, sites, site);
		merge_until(python, sites, frames, next, holder);
		if (holder < sites->count)
			move_to_loop_start(python, process->python, &sites->items[holder],
					   &frames->items[*next]);
		site = MIN(holder + 1, sites->count);
		for (size_t i = first; i < end; i++) {
			uint32_t row = entry_row(python, process, &entries[i]);

			if (row)
				vec_push(&python->merged, row);
		}
		if (end == count && noted->is_cut)
			vec_push(&python->merged, marker_row(python, count ? CUT : NOT_READ));
	}
}

void python_add_frames(struct python *python, struct process *process,
		       const struct sample_record *sample, const site_vec *sites,
		       frame_ref_vec *frames)
{
	struct running *running = process->python;
	struct noted *noted = table_find(&running->threads, &sample->head.tid);
	size_t next = 0;

	python->merged.count = 0;
	if (noted && noted->is_waiting && sample->head.time - noted->time < NOTE_LIFE) {
		noted->is_waiting = false;
		merge_noted(python, process, noted, sites, frames, &next);
	} else {
		size_t loop = site_in_loop(running, sites, 0);

		if (loop == sites->count)
			return;
		merge_until(python, sites, frames, &next, loop);
		vec_push(&python->merged, marker_row(python, NOT_READ));
	}
	merge_until(python, sites, frames, &next, sites->count);

	frame_ref_vec native = *frames;
	*frames = python->merged;
	python->merged = native;
}
