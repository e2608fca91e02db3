/* gmon.out for one binary: histograms of its samples, then the calls between its functions. */
#include <inttypes.h>
#include <sys/gmon_out.h>

#include "lib/base/log.h"
#include "report/export/format.h"

enum {
	BIN_BYTES = 2,	    /* gprof's finest step */
	LONGEST_GAP = 4096, /* of code without samples inside one histogram */
};

struct bin {
	uint64_t key; /* the address */
	uint64_t value;
};

struct arc {
	struct arc_key {
		uint64_t from, to;
	} key;
	uint64_t value;
	const struct profile_sample *last_sample; /* so that recursion counts a sample once */
};

struct gmon {
	FILE *out;
	const struct export_input *input;
	uint32_t image;
	size_t address_size;
	uint64_t *function_values;
	struct table bins, arcs;
	uint64_t written; /* the sum of the bins */
};

static void gmon_free(struct gmon *gmon)
{
	free(gmon->function_values);
	table_free(&gmon->bins);
	table_free(&gmon->arcs);
}

/* By its path, or as a file with its build ID. */
static bool is_named(const struct profile_spec *spec, const struct image *image)
{
	if (spec_lists_path(&spec->binaries, image->path) ||
	    spec_lists_path(&spec->images, image->path))
		return true;
	vec_for_each(path, &spec->binaries) {
		_cleanup_(elf_file_closep) struct elf_file *file = NULL;

		error_free(elf_file_open(*path, &file));
		if (file && image->identity && streq(image->identity, file->build_id))
			return true;
	}
	return false;
}

/* Of the images that the spec names, the one with the most samples; else the busiest program. */
static uint32_t choose_image(const struct export_input *input)
{
	const struct profile *profile = input->profile;
	const struct profile_spec *spec = input->spec;
	_cleanup_free_ uint64_t *counts = xcalloc(profile->images.count, sizeof(*counts));
	uint32_t chosen = PROFILE_NONE;

	if (!spec->binaries.count && !spec->images.count && !spec->libraries.count)
		return export_busiest_program(profile);
	profile_for_each_sample(sample, profile)
		counts[profile_leaf(profile, sample)->image] += sample->count;
	for (uint32_t id = 0; id < profile->images.count; id++)
		if (counts[id] > (chosen == PROFILE_NONE ? 0 : counts[chosen]) &&
		    (spec->libraries.count || is_named(spec, &profile->images.items[id].image)))
			chosen = id;
	return chosen;
}

static bool is_kept(const struct gmon *gmon, const struct profile_frame *frame, uint64_t all)
{
	return frame->image == gmon->image &&
	       100.0 * gmon->function_values[frame->function] >= gmon->input->threshold * all;
}

/* gprof gives a bin that holds the border of two functions to the second. */
static uint64_t bin_of(const struct profile *profile, const struct profile_frame *frame)
{
	const struct profile_function *function = &profile->functions.items[frame->function];
	uint64_t bin = frame->address - frame->address % BIN_BYTES;

	if (function->size > 1 && bin + BIN_BYTES > function->address + function->size && bin)
		return bin - BIN_BYTES;
	return bin;
}

static void add_arcs(struct gmon *gmon, const struct profile_sample *sample)
{
	const struct profile *profile = gmon->input->profile;
	const struct profile_stack *stacks = profile->stacks.items;

	for (uint32_t id = sample->key.stack; stacks[id].parent != PROFILE_NONE;
	     id = stacks[id].parent) {
		const struct profile_frame *callee = &profile->frames.items[stacks[id].frame];
		const struct profile_frame *caller =
			&profile->frames.items[stacks[stacks[id].parent].frame];

		if (callee->image != gmon->image || caller->image != gmon->image)
			continue;

		struct arc_key key = { profile->functions.items[caller->function].address,
				       profile->functions.items[callee->function].address };
		struct arc *arc = table_insert(&gmon->arcs, &key, NULL);
		if (arc->last_sample != sample)
			arc->value += sample->count;
		arc->last_sample = sample;
	}
}

static void sum_samples(struct gmon *gmon)
{
	const struct profile *profile = gmon->input->profile;
	uint64_t all = 0;

	profile_for_each_sample(sample, profile) {
		const struct profile_frame *leaf = profile_leaf(profile, sample);

		if (sample->key.event == gmon->input->event && leaf->image == gmon->image) {
			gmon->function_values[leaf->function] += sample->count;
			all += sample->count;
		}
	}
	profile_for_each_sample(sample, profile) {
		const struct profile_frame *leaf = profile_leaf(profile, sample);

		if (sample->key.event != gmon->input->event || !is_kept(gmon, leaf, all))
			continue;

		struct bin *bin =
			table_insert(&gmon->bins, &(uint64_t){ bin_of(profile, leaf) }, NULL);
		bin->value += sample->count;
		gmon->written += sample->count;
		add_arcs(gmon, sample);
	}
}

/* In the byte order of both architectures. */
static void put(const struct gmon *gmon, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		putc((uint8_t)(value >> 8 * i), gmon->out);
}

/* Takes what a 16-bit bin can hold from each of these.  Returns whether any has more. */
static bool write_histogram(const struct gmon *gmon, struct bin *first, const struct bin *last)
{
	static const char dimension[15] = "samples";
	bool more = false;

	put(gmon, GMON_TAG_TIME_HIST, 1);
	put(gmon, first->key, gmon->address_size);
	put(gmon, last->key + BIN_BYTES, gmon->address_size);
	put(gmon, (last->key - first->key) / BIN_BYTES + 1, 4);
	put(gmon, 1, 4); /* the rate */
	fwrite(dimension, 1, sizeof(dimension), gmon->out);
	put(gmon, '1', 1); /* the dimension's short form */
	for (struct bin *bin = first; bin <= last; bin++) {
		uint64_t part = MIN(bin->value, UINT16_MAX);

		for (uint64_t gap = bin == first ? 0 : bin->key - bin[-1].key; gap > BIN_BYTES;
		     gap -= BIN_BYTES)
			put(gmon, 0, 2);
		put(gmon, part, 2);
		bin->value -= part;
		more |= bin->value > 0;
	}
	return more;
}

static int compare_bins(const void *a, const void *b)
{
	return COMPARE(((const struct bin *)a)->key, ((const struct bin *)b)->key);
}

/* gprof adds up the histograms of one range, so no bin has to saturate. */
static void write_histograms(struct gmon *gmon)
{
	struct bin *bins = gmon->bins.entries;

	if (!bins)
		return;
	qsort(bins, gmon->bins.count, sizeof(*bins), compare_bins);

	const struct bin *end = bins + gmon->bins.count;
	for (struct bin *first = bins, *last = bins; first < end; first = ++last) {
		while (last + 1 < end && last[1].key - last->key <= LONGEST_GAP)
			last++;
		while (write_histogram(gmon, first, last))
			continue;
	}
}

static void write_gmon(struct gmon *gmon)
{
	struct gmon_hdr header = { .version = { GMON_VERSION } };

	memcpy(header.cookie, GMON_MAGIC, sizeof(header.cookie));
	fwrite(&header, sizeof(header), 1, gmon->out);
	write_histograms(gmon);
	table_for_each(const struct arc, arc, &gmon->arcs) {
		put(gmon, GMON_TAG_CG_ARC, 1);
		put(gmon, arc->key.from, gmon->address_size);
		put(gmon, arc->key.to, gmon->address_size);
		put(gmon, MIN(arc->value, UINT32_MAX), 4);
	}
}

/* gprof adds its bins up in 32 bits. */
static struct error *check_sums(const struct gmon *gmon, const char *path)
{
	if (!gmon->written && gmon->input->threshold > 0)
		return error_hint(error_new("no function of %s reaches the threshold", path),
				  "lower --threshold");
	if (!gmon->written)
		return error_hint(error_new("no sample fell in %s itself", path),
				  "name a binary that 'sonde report' lists");
	if (gmon->written > INT32_MAX)
		return error_hint(error_new("%s has more samples than gprof can count", path),
				  "select part of the recording with time:");
	return NULL;
}

static struct error *write_gprof(FILE *out, const struct export_input *input)
{
	const struct profile *profile = input->profile;
	_cleanup_(gmon_free) struct gmon gmon = {
		.out = out,
		.input = input,
		.image = choose_image(input),
		.function_values = xcalloc(profile->functions.count, sizeof(uint64_t)),
		.bins = TABLE_OF(struct bin),
		.arcs = TABLE_OF(struct arc),
	};

	if (gmon.image == PROFILE_NONE)
		return error_hint(
			error_new("gprof reads the samples of one binary, and none has any"),
			"name a binary that 'sonde report' lists");

	const struct profile_image *image = &profile->images.items[gmon.image];
	const char *path = image->image.path;
	const struct elf_file *file = image->symbols ? symbol_image_file(image->symbols) : NULL;
	if (!file)
		return error_hint(
			error_new("gprof needs the file of %s, which was not found", path),
			"name its folder with --image-path");
	gmon.address_size = file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;

	sum_samples(&gmon);
	struct error *err = check_sums(&gmon, path);
	if (err)
		return err;
	write_gmon(&gmon);

	uint64_t all = profile->events.items[input->event].count;
	if (gmon.written < all)
		log_note("gprof will see %" PRIu64 " of %" PRIu64 " samples, from %s", gmon.written,
			 all, path);
	return NULL;
}

const struct export_format format_gprof = {
	.name = "gprof",
	.endings = { ".gmon", "gmon.out" },
	.keep = PROFILE_CALLERS,
	.one_event = true,
	.unreadable = true,
	.write = write_gprof,
};
