#include "events/probe/answers.h"

#include <inttypes.h>

#include "events/probe/answer_rows.h"
#include "events/probe/other_kernel.h"

static struct {
	struct sheet *sheet;
	bool is_replaying;
	struct error *failure;
} memory;

/* One question to a target.  Its row is read if the answer is a kept one, and else written. */
struct question {
	struct kept_target *kept; /* NULL if the answer is neither kept nor replayed */
	const char *key;
	struct row row;
	struct error *err;
};

void answers_record(struct sheet *sheet)
{
	memory.sheet = sheet;
	memory.is_replaying = false;
}

bool answers_are_kept(void)
{
	return memory.sheet;
}

void answers_replay(struct sheet *sheet)
{
	memory.sheet = sheet;
	memory.is_replaying = true;
}

struct error *answers_end(void)
{
	memory.sheet = NULL;
	return take_ptr(memory.failure);
}

void answers_fail(struct error *err)
{
	if (memory.failure)
		error_free(err);
	else
		memory.failure = err;
}

static uint64_t kernel_start(struct probe_target *target)
{
	return target->kernel && !target->module ? kernel_text_address(target) : 0;
}

/* The kernel's BTF and symbols are there wherever it runs, so only its DWARF is worth keeping. */
static void note_target(struct kept_target *kept, const char *key)
{
	struct probe_target *target = kept->target;
	struct row row = { 0 };

	row_number(&row, !target->kernel || target_dwarf(target));
	row_number(&row, (int64_t)kernel_start(target));
	sheet_put(kept->sheet, key, row.output);
	free(row.output);
}

struct error *answers_admit(struct probe_target *target)
{
	char identity[ELF_IDENTITY_SIZE] = "";

	if (!memory.sheet)
		return NULL;
	if (!target->kernel)
		error_free(elf_file_identity(target->own.file, identity));
	else if (!kernel_build_id(target->module, identity))
		answers_fail(error_new("%s has no build ID, by which a build could know it",
				       target->label));

	/* Copies of one file are told apart, since each numbers its own types. */
	const char *count_key = target_format(target, "opened %s", identity);
	struct kept_target *kept = arena_alloc(&target->arena, sizeof(*kept));
	const char *name =
		target_format(target, "%s%s", identity, sheet_get(memory.sheet, count_key) ?: "");
	*kept = (struct kept_target){ .target = target, .sheet = memory.sheet, .identity = name };
	sheet_put(memory.sheet, count_key, target_format(target, "%s+", name + strlen(identity)));

	const char *key = target_format(target, "%s target", name);
	if (!memory.is_replaying)
		note_target(kept, key);
	if (!memory.is_replaying && target->kernel)
		sheet_put(memory.sheet, "needs kernel", "");

	struct row row = { .input = sheet_get(memory.sheet, key) };
	if (!row.input && target->kernel && !target->module)
		return NULL;
	if (!row.input) {
		answers_fail(error_hint(error_new("the build does not fit %s, whose identity is %s",
						  target->label, identity),
					"make the build again, against this file"));
		return error_new("%s is not the file that the build is for", target->label);
	}
	if (!row_number(&row, 0))
		return NULL;
	target->kept = kept;
	kept->slide = (int64_t)(kernel_start(target) - row_number(&row, 0));
	if (memory.is_replaying)
		kept_types_read(kept);
	return NULL;
}

void answers_leave(struct probe_target *target)
{
	struct kept_target *kept = take_ptr(target->kept);

	if (!kept)
		return;
	if (!memory.is_replaying)
		kept_types_write(kept);
	if (kept->is_damaged)
		answers_fail(error_new("what the build holds about %s is damaged", target->label));
	vec_free(&kept->types);
	strset_free(&kept->type_addresses);
}

/* True if the resolver itself must answer, into q->err. */
static bool is_open(struct question *q, struct probe_target *target, const char *text)
{
	*q = (struct question){ .kept = target->kept, .row.arena = &target->arena };
	if (!q->kept)
		return true;
	q->key = target_format(target, "%s %s", q->kept->identity, text);
	if (!memory.is_replaying)
		return true;
	q->row.input = sheet_get(memory.sheet, q->key);
	if (!q->row.input) {
		q->err = error_new("the build does not hold '%s' of %s", text, target->label);
		answers_fail(error_hint(error_new("%s", q->err->message), "make the build again"));
	}
	return false;
}

static bool is_open_at(struct question *q, const struct probe_site *site, const char *what,
		       const char *name)
{
	struct probe_target *target = site->target;

	return is_open(q, target,
		       target->kept ? target_format(target, "%s %s at %s", what, name,
						    site->details->kept_name)
				    : "");
}

/* Passes the error, or its absence, through the row.  True if the rest is to follow. */
static bool has_answer(struct question *q)
{
	if (!q->kept || (memory.is_replaying && q->err))
		return false;

	const char *message = q->err ? q->err->message : NULL;
	row_text(&q->row, &message);
	if (!message)
		return true;
	q->err = q->err ?: error_new("%s", message);
	row_field(&q->row, q->err->errnum);
	return false;
}

static struct error *finish(struct question *q)
{
	if (q->row.output)
		sheet_put(memory.sheet, q->key, q->row.output);
	free(q->row.output);
	return q->err;
}

static struct error *finish_sites(struct question *q, probe_site_vec *sites, size_t first)
{
	size_t count = sites->count - first;

	if (!has_answer(q))
		return finish(q);

	struct probe_target *target = q->kept->target;
	row_field(&q->row, count);
	for (size_t i = 0; i < count && (!q->row.input || *q->row.input); i++) {
		if (q->row.input) {
			struct probe_site *made = arena_alloc(&target->arena, sizeof(*made));

			made->target = target;
			made->details = arena_alloc(&target->arena, sizeof(*made->details));
			vec_push(sites, made);
		}

		struct probe_site *site = (struct probe_site *)sites->items[first + i];
		row_site(&q->row, q->kept, site);
		site->details->kept_name = target_format(target, "%zu of %s", i,
							 q->key + strlen(q->kept->identity) + 1);
		if (target->module && !site->place.symbol)
			answers_fail(error_new(
				"a build cannot keep a probe in %s, since its name is not "
				"unique in %s",
				site->function, target->label));
	}
	if (sites->count == first)
		q->err = error_new("the build has no site for '%s'", q->key);
	return finish(q);
}

struct error *asked_sites(struct probe_target *target, const char *pattern, unsigned flags,
			  probe_site_vec *sites)
{
	size_t first = sites->count;
	struct question q;

	if (is_open(&q, target, target_format(target, "sites %u %s", flags, pattern)))
		q.err = probe_find_sites(target, pattern, flags, sites);
	return finish_sites(&q, sites, first);
}

struct error *asked_usdt(struct probe_target *target, const char *provider, const char *name,
			 probe_site_vec *sites)
{
	size_t first = sites->count;
	struct question q;

	if (is_open(&q, target, target_format(target, "marks %s:%s", provider ?: "*", name)))
		q.err = probe_find_usdt(target, provider, name, sites);
	return finish_sites(&q, sites, first);
}

size_t asked_variables(const struct probe_site *site, const struct probe_variable **ret)
{
	struct question q;
	size_t count =
		is_open_at(&q, site, "all", "variables") ? probe_site_variables(site, ret) : 0;

	if (has_answer(&q)) {
		row_field(&q.row, count);
		count = q.row.input ? MIN(count, strlen(q.row.input)) : count;

		struct probe_variable *list = arena_alloc(q.row.arena, (count + 1) * sizeof(*list));
		for (size_t i = 0; i < count; i++) {
			if (!q.row.input)
				list[i] = (*ret)[i];
			if (!list[i].problem && value_cannot_be_kept(site->target, &list[i].value))
				list[i].problem = "cannot be kept in a build";
			row_variable(&q.row, q.kept, &list[i]);
		}
		*ret = list;
	}
	error_free(finish(&q));
	return count;
}

static struct error *finish_value(struct question *q, struct probe_value *value)
{
	if (!has_answer(q))
		return finish(q);
	if (q->row.input)
		*value = (struct probe_value){ 0 };
	else if (value_cannot_be_kept(q->kept->target, value))
		answers_fail(
			error_new("a build cannot keep the %s, which is a module's global or is "
				  "spread over registers",
				  q->key + strlen(q->kept->identity) + 1));
	row_value(&q->row, q->kept, value);
	return finish(q);
}

struct error *asked_value(const struct probe_site *site, const char *name, struct probe_value *ret)
{
	struct question q;

	if (is_open_at(&q, site, "value", name))
		q.err = probe_value_of(site, name, ret);
	return finish_value(&q, ret);
}

struct error *asked_returned(const struct probe_site *site, struct probe_value *ret)
{
	struct question q;

	if (is_open_at(&q, site, "value", "return"))
		q.err = probe_value_returned(site, ret);
	return finish_value(&q, ret);
}

struct error *asked_global(const struct probe_site *site, const char *name, bool at_return,
			   struct probe_value *ret)
{
	struct question q;

	if (is_open_at(&q, site, at_return ? "global on return" : "global", name))
		q.err = probe_value_of_global(site, name, at_return, ret);
	return finish_value(&q, ret);
}

struct error *asked_kernel_global(struct probe_target *target, const char *name,
				  struct probe_value *ret)
{
	struct question q;

	if (is_open(&q, target, target_format(target, "global %s", name)))
		q.err = probe_value_of_kernel_global(target, name, ret);
	return finish_value(&q, ret);
}

struct error *asked_type(struct probe_target *target, const char *name,
			 const struct probe_type **ret)
{
	struct probe_value value = { 0 };
	struct question q;

	if (is_open(&q, target, target_format(target, "cast %s", name)))
		q.err = probe_type_find(target, name, &value.type);

	struct error *err = finish_value(&q, &value);
	*ret = value.type;
	return err;
}
