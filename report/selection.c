#include "report/selection.h"

#include "report/profile.h"

struct image_verdict {
	enum image_kind kind;
	bool binary, image, library; /* which of the spec's lists name it */
	bool excluded, excluded_library;
};

/*
 * A binary that the session does not know by its path may be a copy of one that it does know, as
 * are a vmlinux file and a program from a container.
 */
static void find_binaries_by_build_id(struct selection *selection)
{
	vec_for_each(verdict, &selection->images) {
		if (verdict->binary)
			return;
	}
	vec_for_each(path, &selection->spec->binaries) {
		_cleanup_(elf_file_closep) struct elf_file *file = NULL;

		error_free(elf_file_open(*path, &file));
		for (size_t i = 0; file && i < selection->images.count; i++) {
			const char *identity = selection->contents->images.items[i].identity;

			if (identity && *identity && streq(identity, file->build_id))
				selection->images.items[i].binary = true;
		}
	}
}

static void judge_images(struct selection *selection)
{
	const struct profile_spec *spec = selection->spec;
	size_t known = selection->images.count;

	for (size_t i = known; i < selection->contents->images.count; i++) {
		const struct image_row *row = &selection->contents->images.items[i];

		vec_push(&selection->images,
			 (struct image_verdict){
				 .kind = image_kind_from_name(row->kind),
				 .binary = spec_lists_path(&spec->binaries, row->path),
				 .image = spec_lists_path(&spec->images, row->path),
				 .library = spec_lists_path(&spec->libraries, row->path),
				 .excluded = spec_lists_path(&spec->excluded_images, row->path),
				 .excluded_library =
					 spec_lists_path(&spec->excluded_libraries, row->path),
			 });
	}
	if (selection->images.count > known)
		find_binaries_by_build_id(selection);
	selection->by_image = selection->exclude_dependent || spec->binaries.count ||
			      spec->images.count || spec->excluded_images.count ||
			      spec->libraries.count || spec->excluded_libraries.count;
}

static bool allows_thread(const struct selection *selection, const struct thread_row *thread)
{
	const struct profile_spec *spec = selection->spec;
	uint32_t pid = selection->contents->processes.items[thread->process - 1].pid;

	return spec_allows_number(&spec->tids, thread->tid) &&
	       spec_allows_number(&spec->tgids, pid) &&
	       spec_allows_name(&spec->comms, thread->comm);
}

void selection_extend(struct selection *selection)
{
	const struct store_contents *contents = selection->contents;
	const struct profile_spec *spec = selection->spec;

	for (size_t i = selection->events.count; i < contents->events.count; i++)
		vec_push(&selection->events, spec_allows_event(spec, &contents->events.items[i]));
	for (size_t i = selection->slices.count; i < contents->slices.count; i++) {
		int64_t start = contents->slices.items[i].time, time = MAX(start, selection->start);

		vec_push(&selection->slices,
			 window_meets(spec->window, start, start) &&
				 spec_allows_number(&spec->times,
						    (uint64_t)time - selection->start));
	}
	for (size_t i = selection->threads.count; i < contents->threads.count; i++)
		vec_push(&selection->threads,
			 allows_thread(selection, &contents->threads.items[i]));
	/* The first verdict is for counts without a cgroup. */
	for (size_t id = selection->cgroups.count; id <= contents->cgroups.count; id++)
		vec_push(&selection->cgroups,
			 spec_allows_cgroup(&spec->cgroups,
					    id ? contents->cgroups.items[id - 1].path : NULL));
	judge_images(selection);
}

static bool allows_images(const struct selection *selection, const struct count_row *count,
			  uint32_t separate)
{
	const struct store_contents *contents = selection->contents;
	const struct profile_spec *spec = selection->spec;
	uint32_t frame = contents->stacks.items[count->stack - 1].frame;
	uint32_t program = contents->threads.items[count->thread - 1].program;
	const struct image_verdict *leaf =
		&selection->images.items[contents->frames.items[frame - 1].image - 1];
	const struct image_verdict *application = leaf;

	if (program && profile_separates(separate, leaf->kind))
		application = &selection->images.items[program - 1];
	if (application->excluded || leaf->excluded || leaf->excluded_library ||
	    (selection->exclude_dependent && application != leaf))
		return false;
	return (!spec->binaries.count || application->binary || leaf->binary) &&
	       (!spec->images.count || application->image || leaf->image) &&
	       (!spec->libraries.count || leaf->library);
}

enum selection_verdict selection_judge(const struct selection *selection,
				       const struct count_row *count)
{
	if (!selection->events.items[count->event - 1] ||
	    (count->slice && !selection->slices.items[count->slice - 1]) ||
	    !selection->threads.items[count->thread - 1] ||
	    !selection->cgroups.items[count->cgroup] ||
	    (selection->spec->cpus.count &&
	     !spec_allows_number(&selection->spec->cpus, count->cpu)))
		return NOT_SELECTED;
	if (!selection->by_image || allows_images(selection, count, selection->separate))
		return SELECTED;
	return allows_images(selection, count, SEPARATE_LIBRARY | SEPARATE_KERNEL)
		       ? SELECTED_IF_SEPARATED
		       : NOT_SELECTED;
}

void selection_free(struct selection *selection)
{
	vec_free(&selection->events);
	vec_free(&selection->slices);
	vec_free(&selection->threads);
	vec_free(&selection->cgroups);
	vec_free(&selection->images);
}
