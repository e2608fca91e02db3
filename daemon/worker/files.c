#include "daemon/worker/files.h"

#include <sys/stat.h>

#include "daemon/message.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

#define VDSO_PATH "[vdso]"

enum {
	MOST_OPEN = 256,
	/* In sweeps. */
	CLOSE_WHEN_IDLE = 10,
	CLOSE_WHEN_UNMAPPED = 2,
	FORGET_WHEN_UNMAPPED = 60,
};

struct path_key {
	struct file_key file;
	uint64_t path_hash;
};

enum file_state {
	FILE_UNOPENED,
	FILE_SEEN, /* it has been open, and may still be */
	FILE_NOT_ELF,
	FILE_LOST,
};

struct code_file {
	struct files *files;
	struct path_key key;
	char *path;
	bool is_vdso, listed, is_plain;
	uint64_t start, end; /* of its latest mapping */
	int64_t mapped_at;

	enum file_state state;
	char *problem;	      /* if lost */
	struct stat status;   /* from when it was first opened */
	char *build_id;	      /* likewise; NULL if it has none */
	struct elf_file *elf; /* NULL while it is closed */

	struct unwind_table *table;
	uint32_t image;
	unsigned idle, unmapped; /* for how many sweeps */
};

struct current_file {
	struct path_key key;
	struct code_file *file;
};

struct files {
	struct host *host;
	struct tally *tally;
	const string_vec *filter;
	volatile struct file_key *suspect;
	const struct thread *thread;
	VEC(struct code_file *) all;
	struct table current; /* the latest contents of each */
	size_t open_count;
};

struct files *files_create(struct host *host, struct tally *tally, const string_vec *filter,
			   volatile struct file_key *suspect)
{
	struct files *files = xcalloc(1, sizeof(*files));

	*files = (struct files){ host, tally, filter, suspect,
				 .current = TABLE_OF(struct current_file) };
	return files;
}

static void close_file(struct code_file *file)
{
	if (!file->elf)
		return;
	if (file->table)
		unwind_table_close_file(file->table);
	elf_file_close(take_ptr(file->elf));
	file->files->open_count--;
}

static void destroy_file(struct code_file *file)
{
	const struct current_file *current = table_find(&file->files->current, &file->key);

	if (current && current->file == file)
		table_remove(&file->files->current, &file->key);
	close_file(file);
	unwind_table_destroy(file->table);
	free(file->path);
	free(file->problem);
	free(file->build_id);
	free(file);
}

void files_destroy(struct files *files)
{
	vec_for_each(file, &files->all)
		destroy_file(*file);
	vec_free(&files->all);
	table_free(&files->current);
	free(files);
}

void files_look_through(struct files *files, const struct thread *thread)
{
	files->thread = thread;
}

static int ask_for(const struct code_file *file)
{
	const struct thread *thread = file->files->thread;
	struct host_request request = {
		.question = file->is_vdso ? HOST_VDSO : HOST_MAPPED_FILE,
		.pid = thread->process->pid,
		.tid = thread->tid,
		.start = file->start,
		.end = file->end,
		.device = file->key.file.device,
		.inode = file->key.file.inode,
		.time = file->mapped_at,
	};

	if (file->is_vdso && file->start > UINT32_MAX)
		return elf_copy_own_vdso();
	vec_for_each(mapping, &thread->process->space.mappings) {
		if (mapping->owner == file) {
			request.start = mapping->start;
			request.end = mapping->end;
		}
	}
	snprintf(request.text, sizeof(request.text), "%s", file->path);
	return file->files->host->ask(file->files->host, &request, -1);
}

/* The change time also moves when a file is merely renamed or deleted. */
static bool has_same_contents(const struct code_file *file, int fd, bool heed_change_time)
{
	struct stat now;

	return file->is_vdso || (fstat(fd, &now) == 0 && now.st_size == file->status.st_size &&
				 timespec_ns(now.st_mtim) == timespec_ns(file->status.st_mtim) &&
				 (!heed_change_time ||
				  timespec_ns(now.st_ctim) == timespec_ns(file->status.st_ctim)));
}

static void lose(struct code_file *file, const char *problem)
{
	file->state = FILE_LOST;
	replace_string(&file->problem, problem);
}

static const char *describe_refusal(int errnum)
{
	switch (errnum) {
	case ENOENT:
		return "it was deleted or replaced before it could be read";
	case EAGAIN:
		return "its path may lead through a FUSE file system that another user serves";
	case EREMOTE:
		return "it is on a FUSE file system that another user serves";
	case EBADMSG:
		return "it is damaged: reading it made the unwinder fail";
	default:
		return strerror(errnum);
	}
}

static void make_room(struct files *files)
{
	if (files->open_count < MOST_OPEN)
		return;
	vec_for_each(file, &files->all)
		if (files->open_count > MOST_OPEN / 2)
			close_file(*file);
}

/* Takes fd over. */
static void adopt(struct code_file *file, int fd)
{
	make_room(file->files);
	*file->files->suspect = file->key.file;
	if (file->state == FILE_UNOPENED)
		fstat(fd, &file->status);

	_cleanup_(error_freep) struct error *err =
		elf_file_from_fd(fd, ELF_ACCESS_COPY, &file->elf);
	if (err) {
		lose(file, err->message);
		return;
	}
	if (file->state == FILE_UNOPENED && file->elf->build_id[0])
		file->build_id = xstrdup(file->elf->build_id);
	file->state = FILE_SEEN;
	file->idle = 0;
	file->files->open_count++;
}

/* NULL unless it still has the contents that it was first seen with. */
static const struct elf_file *open_file(void *context)
{
	static const char changed[] = "it was overwritten before it could be read";
	struct code_file *file = context;

	if (file->state == FILE_NOT_ELF || file->state == FILE_LOST)
		return NULL;
	if (file->elf && has_same_contents(file, file->elf->fd, false))
		return file->elf;
	if (file->elf) {
		lose(file, changed);
		return NULL;
	}

	_cleanup_close_ int fd = ask_for(file);
	if (fd < 0 && file->state == FILE_UNOPENED && errno == ENOEXEC)
		file->state = FILE_NOT_ELF;
	else if (fd < 0 && file->state == FILE_UNOPENED)
		lose(file, describe_refusal(errno));
	else if (fd >= 0 && file->state == FILE_SEEN && !has_same_contents(file, fd, false))
		lose(file, changed);
	else if (fd >= 0)
		adopt(file, take_fd(&fd));
	return file->elf;
}

void code_file_hold(struct code_file *file)
{
	if (file->state == FILE_UNOPENED)
		open_file(file);
}

/* Whether a new mapping of the same inode has the same contents. */
static bool is_still_current(struct code_file *file)
{
	if (file->state == FILE_UNOPENED || (file->state == FILE_SEEN && file->is_vdso))
		return true;
	if (file->state == FILE_LOST)
		return false;
	if (file->elf)
		return has_same_contents(file, file->elf->fd, true);

	_cleanup_close_ int fd = ask_for(file);
	if (file->state == FILE_NOT_ELF)
		return fd < 0;
	if (fd < 0 || !has_same_contents(file, fd, true))
		return false;
	adopt(file, take_fd(&fd));
	return true;
}

static bool is_in_filter(const struct files *files, const char *path)
{
	vec_for_each(listed, files->filter)
		if (streq(*listed, path))
			return true;
	return false;
}

struct code_file *files_for_mapping(struct files *files, const struct maps_entry *mapping,
				    int64_t time)
{
	bool is_vdso = !mapping->inode && streq(mapping->path, VDSO_PATH);
	size_t length = procfs_path_length(mapping->path);
	struct path_key key = { { mapping->device, mapping->inode },
				hash_bytes(mapping->path, length) };

	if (!mapping->inode && !is_vdso)
		return NULL;
	/* 32-bit processes have a vDSO of their own. */
	key.path_hash += is_vdso && mapping->start <= UINT32_MAX;

	struct current_file *current = table_insert(&files->current, &key, NULL);
	struct code_file *file = current->file;
	if (file) {
		int64_t earlier = file->mapped_at;

		file->start = mapping->start;
		file->end = mapping->end;
		file->mapped_at = time;
		file->unmapped = 0;
		if (is_still_current(file))
			return file;
		file->mapped_at = earlier;
	}

	file = current->file = xcalloc(1, sizeof(*file));
	*file = (struct code_file){
		.files = files,
		.key = key,
		.path = xmemdup0(mapping->path, length),
		.is_vdso = is_vdso,
		.start = mapping->start,
		.end = mapping->end,
		.mapped_at = time,
	};
	file->listed = is_in_filter(files, file->path);
	vec_push(&files->all, file);
	return file;
}

bool code_file_is_listed(const struct code_file *file)
{
	return file->listed;
}

const char *code_file_path(const struct code_file *file)
{
	return file->path;
}

bool code_file_is_plain(const struct code_file *file)
{
	return file->is_plain;
}

void code_file_set_plain(struct code_file *file)
{
	file->is_plain = true;
}

const struct elf_file *code_file_elf(struct code_file *file)
{
	*file->files->suspect = file->key.file;
	return open_file(file);
}

struct unwind_table *code_file_table(struct code_file *file)
{
	*file->files->suspect = file->key.file;
	if (file->table)
		return file->table;
	code_file_hold(file);
	if (file->state != FILE_NOT_ELF)
		file->table = unwind_table_create(open_file, file, file->is_vdso);
	return file->table;
}

bool code_file_known_table(const struct code_file *file, struct unwind_table **ret)
{
	*ret = file ? file->table : NULL;
	return !file || file->table || file->state == FILE_NOT_ELF;
}

static void ask_to_keep(const struct code_file *file, const struct image *image)
{
	_cleanup_free_ char *name = image_kept_name(image);
	struct host_request request = { .question = HOST_KEEP,
					.size = image->size,
					.time = image->modified };

	snprintf(request.text, sizeof(request.text), "%s", name);
	file->files->host->ask(file->files->host, &request, file->elf->fd);
}

uint32_t code_file_image(struct code_file *file)
{
	if (file->image)
		return file->image;
	*file->files->suspect = file->key.file;

	const struct elf_file *elf = open_file(file);
	char identity[ELF_IDENTITY_SIZE];
	_cleanup_(error_freep) struct error *err = elf ? elf_file_identity(elf, identity) : NULL;
	/* Hashing takes time, in which the file may change. */
	bool readable = elf && !err && open_file(file);
	struct image image = {
		.kind = file->is_vdso ? IMAGE_VDSO : IMAGE_FILE,
		.path = file->path,
		.identity = readable ? identity : file->build_id,
		.size = (uint64_t)file->status.st_size,
		.modified = file->is_vdso ? 0 : timespec_ns(file->status.st_mtim),
		.problem = err ? err->message : file->problem,
	};
	bool added;

	if (readable)
		image.problem = unwind_table_problem(code_file_table(file));
	else if (!image.problem)
		image.problem = describe_refusal(ENOENT);
	file->image = tally_image(file->files->tally, &image, &added);
	if (added && image.problem)
		log_warning("stacks end in %s: %s", file->path, image.problem);
	if (added && readable)
		ask_to_keep(file, &image);
	return file->image;
}

void files_sweep(struct files *files, const struct tasks *tasks)
{
	size_t kept = 0;

	vec_for_each(file, &files->all)
		(*file)->unmapped++;
	for (size_t i = 0; i < tasks_process_count(tasks); i++) {
		const struct process *process = tasks_process_at(tasks, i);

		vec_for_each(mapping, &process->space.mappings)
			if (mapping->owner)
				((struct code_file *)mapping->owner)->unmapped = 0;
		if (process->program)
			((struct code_file *)process->program)->unmapped = 0;
	}
	vec_for_each(item, &files->all) {
		struct code_file *file = *item;

		file->idle =
			file->table && unwind_table_used_file(file->table) ? 0 : file->idle + 1;
		if (file->idle >= CLOSE_WHEN_IDLE || file->unmapped >= CLOSE_WHEN_UNMAPPED)
			close_file(file);
		if (file->unmapped >= FORGET_WHEN_UNMAPPED)
			destroy_file(file);
		else
			files->all.items[kept++] = file;
	}
	files->all.count = kept;
}
