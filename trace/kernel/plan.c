#include "trace/kernel/plan.h"

#include "lib/bpf/program.h"

enum {
	/* Jumps have 16 bits, and the kernel lengthens a program as it loads it. */
	COMFORTABLE_SIZE = 24000
};

/* A hook, with what decides the program that it goes into. */
struct sorted_hook {
	struct hook hook;
	enum program_kind kind;
	const char *group; /* the tracepoint or the file */
	uint64_t variant;
};

typedef VEC(struct sorted_hook) sorted_hook_vec;

static int compare_programs(const struct sorted_hook *a, const struct sorted_hook *b)
{
	return COMPARE(a->kind, b->kind) ?: strcmp(a->group, b->group) ?:
						    COMPARE(a->variant, b->variant);
}

static int compare_hooks(const void *left, const void *right)
{
	const struct sorted_hook *a = left, *b = right;

	return compare_programs(a, b) ?: COMPARE(a->hook.selector, b->hook.selector) ?:
			 COMPARE(a->hook.probe->index, b->hook.probe->index) ?:
									       COMPARE(a->hook.site, b->hook.site);
}

static uint64_t number_of_kprobe(struct strset *kprobes, const struct site *site)
{
	_cleanup_free_ char *name =
		xformat("%s:%s+%ju", site->module ?: "", site->name ?: "", (uintmax_t)site->offset);

	return strset_add(kprobes, name);
}

static void add_hook(sorted_hook_vec *all, const struct build *build, struct strset *kprobes,
		     struct hook hook)
{
	const struct site *site = hook_site(&hook);
	struct sorted_hook sorted = { hook, PROGRAM_EXIT, "", hook.probe->at_return };

	switch (hook.probe->kind) {
	case PROBE_PROFILE:
	case PROBE_PERF:
		sorted.kind = PROGRAM_PERF;
		sorted.variant = hook.probe->index;
		break;
	case PROBE_TRACEPOINT:
		sorted.kind = PROGRAM_TRACEPOINT;
		sorted.group = site->name;
		if (probe_is_syscall(hook.probe)) {
			sorted.variant |= 2;
			sorted.hook.selector = site->offset;
		} else if (site->offset) {
			sorted.kind = PROGRAM_RECORD;
		}
		break;
	case PROBE_KERNEL:
		sorted.kind = PROGRAM_KPROBE;
		sorted.hook.selector = number_of_kprobe(kprobes, site);
		break;
	case PROBE_USER:
		sorted.kind = PROGRAM_UPROBE;
		sorted.group = site->path;
		sorted.hook.selector = site->offset;
		if (!build->types.has_uprobes) /* a program cannot tell its sites apart */
			sorted.variant |= site->offset << 1;
		break;
	case PROBE_PROCESS_BEGIN:
		sorted.kind = PROGRAM_EXEC;
		vec_push(all, sorted);
		sorted.kind = PROGRAM_FORK;
		break;
	case PROBE_THREAD_BEGIN:
		sorted.kind = PROGRAM_FORK;
		break;
	default:
		break;
	}
	vec_push(all, sorted);
}

static struct error *too_large(const struct program *program)
{
	return error_hint(error_at(program->hooks[0].probe->place,
				   "this handler is too large for the kernel"),
			  "with the functions that it calls, it may have about 1,000 simple "
			  "statements and 30 arrays; move work to a timer or end probe");
}

/* SIZE_MAX if it cannot be linked for its size. */
static struct error *measure(struct build *build, const struct program *program, size_t *ret)
{
	_cleanup_(ebpf_destroyp) struct ebpf *code = NULL;
	_cleanup_(ebpf_linked_free) struct ebpf_linked linked = { 0 };
	struct error *err = codegen_program(build, program, &code) ?: ebpf_link(code, &linked);

	*ret = linked.insns.count;
	if (!err || err->errnum != E2BIG)
		return err;
	error_free(err);
	*ret = SIZE_MAX;
	return NULL;
}

/* The start of the site nearest the middle, or 0 if there is only one. */
static size_t middle_site(const struct program *program)
{
	const struct hook *hooks = program->hooks;

	for (size_t i = program->hook_count / 2; i > 0; i--)
		if (hooks[i].selector != hooks[i - 1].selector)
			return i;
	for (size_t i = 1; i < program->hook_count; i++)
		if (hooks[i].selector != hooks[i - 1].selector)
			return i;
	return 0;
}

/* Halves a large program, unless that does not make it smaller than the whole was. */
static struct error *add_program(struct plan *plan, struct build *build, struct program program,
				 size_t whole_size)
{
	size_t size, middle = middle_site(&program);
	struct error *err = measure(build, &program, &size);

	if (err)
		return err;
	if (size > COMFORTABLE_SIZE && middle && (size == SIZE_MAX || size < whole_size)) {
		struct program first = { program.kind, program.hooks, middle };
		struct program second = { program.kind, program.hooks + middle,
					  program.hook_count - middle };

		size -= size / 16;
		return add_program(plan, build, first, size)
			       ?: add_program(plan, build, second, size);
	}
	if (size == SIZE_MAX)
		return too_large(&program);
	vec_push(&plan->programs, (struct planned){ program, -1 });
	plan->instruction_count += size;
	return NULL;
}

struct error *plan_make(struct plan *plan, struct build *build)
{
	_cleanup_vec_ sorted_hook_vec all = { 0 };
	_cleanup_(strset_free) struct strset kprobes = { 0 };

	for (unsigned i = 0; i < build->script->probe_count; i++) {
		const struct probe *probe = build->script->probes[i];

		for (unsigned site = 0; probe_is_compiled(probe) && site < probe->site_count;
		     site++)
			add_hook(&all, build, &kprobes, (struct hook){ probe, site, 0 });
	}
	vec_sort(&all, compare_hooks);
	vec_for_each(sorted, &all)
		vec_push(&plan->hooks, sorted->hook);
	for (size_t start = 0, end = 0; start < all.count; start = end) {
		while (end < all.count && compare_programs(&all.items[start], &all.items[end]) == 0)
			end++;

		struct program program = { all.items[start].kind, plan->hooks.items + start,
					   end - start };
		struct error *err = add_program(plan, build, program, SIZE_MAX);
		if (err)
			return err;
	}
	return NULL;
}

static enum bpf_prog_type type_of(enum program_kind kind)
{
	if (kind == PROGRAM_KPROBE || kind == PROGRAM_UPROBE)
		return BPF_PROG_TYPE_KPROBE;
	if (kind == PROGRAM_RECORD)
		return BPF_PROG_TYPE_TRACEPOINT;
	return kind == PROGRAM_PERF ? BPF_PROG_TYPE_PERF_EVENT : BPF_PROG_TYPE_RAW_TRACEPOINT;
}

/* In the script's terms: the verifier's words mean nothing to its author. */
static struct error *explain_refusal(const struct program *program, struct error *err)
{
	int errnum = err->errnum;

	error_free(err);
	if (errnum == E2BIG || errnum == ERANGE || errnum == ENOMEM)
		return too_large(program);
	return error_hint(
		error_at(program->hooks[0].probe->place,
			 "this kernel does not allow what this handler does"),
		"scripts need Linux 6.1 or later, not in lockdown, and root or CAP_BPF with "
		"CAP_PERFMON; if you have those, report it with what SONDE_BPF_LOG=1 prints");
}

struct error *plan_load(struct plan *plan, struct build *build)
{
	build->notes.count = 0;
	vec_for_each(planned, &plan->programs) {
		_cleanup_(ebpf_destroyp) struct ebpf *code = NULL;
		bool refused = false;
		struct ebpf_program_spec spec = { .name = "sonde_trace",
						  .type = type_of(planned->program.kind),
						  .refused = &refused };
		struct error *err = codegen_program(build, &planned->program, &code)
					    ?: ebpf_program_load(code, &spec, &planned->fd);

		if (err)
			return refused ? explain_refusal(&planned->program, err) : err;
	}
	return NULL;
}

void plan_free(struct plan *plan)
{
	vec_for_each(planned, &plan->programs)
		closep(&planned->fd);
	vec_free(&plan->programs);
	vec_free(&plan->hooks);
}
