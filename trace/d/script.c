/*
 * Puts a D program together as a script.  Of the program's own text only numbers get there, and
 * strings by way of d_literal(): its variables have other names.
 */
#include "lib/base/strset.h"
#include "trace/d/parser.h"

enum {
	DEFAULT_ENTRIES = 16384,
	BYTES_PER_ENTRY = 64,
	MOST_UNSHARED = 4, /* siblings that still get a handler each */
};

/* Probes with one wide point and the same clauses, as indices. */
typedef VEC(unsigned) siblings;

static const char subroutines[] =
	"global _never\n"
	"function _copyinstr:string(at:long, n:long) { return user_string_n(at, n < @longest ? n : @longest) }\n"
	"function _stringof:string(at:long) { return kernel_string_n(at, @longest) }\n"
	"function _strjoin:string(a:string, b:string) { return substr(a . b, 0, @longest) }\n"
	"function _strstr:string(s:string, part:string) { return substr(s, strpos(s, part), 65536) }\n"
	"function _substr:string(s:string, at:long, n:long) {\n"
	" if (at < 0) at += strlen(s); if (at < 0) { if (n > 0) n = n + at > 0 ? n + at : 0; at = 0 }\n"
	" return substr(s, at, n < 0 ? strlen(s) - at + n : n) }\n"
	"function _basename:string(s:string) { e = strlen(s); if (!e) return \".\";\n"
	" while (e > 0 && stringat(s, e - 1) == 47) e--; if (!e) return \"/\";\n"
	" b = e; while (b > 0 && stringat(s, b - 1) != 47) b--; return substr(s, b, e - b) }\n"
	"function _power:long(x:long) { n = x < 0 ? -x : x; if (n < 0) n = ~n;\n"
	" n |= n >> 1; n |= n >> 2; n |= n >> 4; n |= n >> 8; n |= n >> 16; n |= n >> 32;\n"
	" n -= n >> 1; return x < 0 ? -n : n }\n"
	"function _variance:long(n:long, fine:long, coarse:long) {\n"
	" return coarse >= 1 << 29 ? 1 << 62 | (coarse - coarse / n) / 2 : fine - fine / n }\n"
	"function _linear:long(x:long, low:long, high:long, step:long) {\n"
	" return x < low ? low - 1 : x >= high ? high : x - (x - low) % step }\n"
	"function _unsigned_shift:long(a:long, n:long) { return n ? (a >> 1 & ~(1 << 63)) >> n - 1 : a }\n"
	"function _unsigned_divide:long(a:long, b:long) { if (b < 0) return a < 0 && a >= b;\n"
	" q = _unsigned_shift(a, 1) / b << 1; r = a - q * b; return q + (r < 0 || r >= b) }\n"
	"function _unsigned_remainder:long(a:long, b:long) { return a - _unsigned_divide(a, b) * b }\n";

unsigned d_entries(uint64_t size)
{
	return size ? MAX(size / BYTES_PER_ENTRY, 1) : DEFAULT_ENTRIES;
}

const char *d_zero(struct d_type type)
{
	return type.kind ? "\"\"" : "0";
}

/* The dead code gives it its types, and keeps it from being printed for never being read. */
static void write_variable(FILE *out, const struct d_program *program, const struct d_variable *v)
{
	_cleanup_free_ char *place = xstrdup(v->symbol);

	for (unsigned i = 0; i < v->key_count; i++)
		append_format(&place, "%c%s%s", i ? ',' : '[', d_zero(v->keys[i]),
			      i + 1 == v->key_count ? "]" : "");
	fprintf(out, v->key_count ? "global %s[%u]\n" : "global %s\n", v->symbol,
		d_entries(program->dynamic_size));
	fprintf(out, "probe begin(-1) { if (_never) { %s = %s; print(%s) } }\n", place,
		d_zero(v->type), place);
}

static void start_span(FILE *out, struct d_program *program, struct d_origin origin)
{
	arena_push(&program->arena, program->spans, program->span_count,
		   (struct d_span){ (size_t)ftell(out), origin });
}

static void write_field(FILE *out, struct d_program *program, const struct d_probe *probe,
			enum d_field field, bool is_shared)
{
	fprintf(out, "_field%d = ", (int)field);
	if (is_shared && field == D_FUNCTION)
		fputs(probe->kind == D_SYSCALL ? "$$name" : "ppfunc()", out);
	else if (is_shared && field == D_PROVIDER && probe->kind == D_MARK)
		fprintf(out, "sprint(%s, pid())", d_literal(&program->arena, probe->provider));
	else
		fputs(d_literal(&program->arena, probe->fields[field]), out);
	fputs(";\n", out);
}

static void write_context(FILE *out, struct d_program *program, const struct d_probe *probe,
			  bool is_shared)
{
	unsigned fields = 0;

	for (unsigned i = 0; i < probe->clause_count; i++)
		fields |= program->clauses[probe->clauses[i]].fields;
	fputs("_address = 0; _errno = 0;\n", out);
	for (unsigned i = 0; i < D_FIELDS; i++)
		if (fields & 1U << i)
			write_field(out, program, probe, i, is_shared);
	for (unsigned i = 0; i < program->variable_count; i++)
		if (program->variables[i]->is_local)
			fprintf(out, "%s = %s;\n", program->variables[i]->symbol,
				d_zero(program->variables[i]->type));
}

static unsigned arguments_of(const struct d_program *program, const struct d_probe *probe)
{
	unsigned arguments = 0;

	for (unsigned i = 0; i < probe->clause_count; i++)
		arguments |= program->clauses[probe->clauses[i]].arguments;
	return arguments;
}

/* The rest of a handler that has set _id. */
static void write_clauses(FILE *out, struct d_program *program, const struct d_probe *probe,
			  bool is_shared)
{
	write_context(out, program, probe, is_shared);
	for (unsigned i = 0; i < probe->clause_count; i++) {
		const struct d_clause *clause = &program->clauses[probe->clauses[i]];
		bool has_line = clause->is_recorded && !program->quiet;

		start_span(out, program, clause->origin);
		fputs("_action = 0; try {\n", out);
		if (!i)
			d_write_arguments(out, probe, arguments_of(program, probe));
		fprintf(out, "if (%s) {\n%s", clause->predicate, clause->work);
		if (has_line)
			fprintf(out, "warn(sprintf(\"%c%%d %%d\", _id, cpu()));\n", D_FIRING);
		fprintf(out,
			"%s%s} } catch (_fault) {\n"
			"warn(sprintf(\"%c%%d %%d %%d %%d %%s\", _id, _action, _address, cpu(), _fault)) }\n",
			clause->output, has_line ? "print(\"\\n\")" : "", D_FAULT);
	}
	fputs("}\n", out);
}

static void write_own_handler(FILE *out, struct d_program *program, unsigned index)
{
	const struct d_probe *probe = &program->probes[index];

	fprintf(out, "probe %s", probe->point);
	/* Only then, since the kernel takes long to remove this kind. */
	if (probe->record && arguments_of(program, probe))
		fprintf(out, ".__record(%u)", probe->number);
	fprintf(out, " { _id = %u;\n", index + 1);
	if (probe->pid)
		fprintf(out, "if (pid() != %d) next;\n", probe->pid);
	if (probe->kind == D_MARK)
		fprintf(out, "if (ppfunc() != %s) next;\n",
			d_literal(&program->arena, probe->fields[D_FUNCTION]));
	write_clauses(out, program, probe, false);
}

/* A wildcard may match thousands.  Their one handler looks up the probe's id. */
static void write_shared_handler(FILE *out, struct d_program *program, const siblings *members)
{
	unsigned first = members->items[0];
	const struct d_probe *leader = &program->probes[first];
	bool is_syscall = leader->kind == D_SYSCALL;

	fprintf(out, "global _ids%u[%zu]\nprobe begin(-1) {\n", first, members->count);
	vec_for_each(index, members) {
		const struct d_probe *probe = &program->probes[*index];

		if (is_syscall)
			fprintf(out, "_ids%u[%u] = %u;\n", first, probe->number, *index + 1);
		else
			fprintf(out, "_ids%u[%d, %s] = %u;\n", first, probe->pid,
				d_literal(&program->arena, probe->fields[D_FUNCTION]), *index + 1);
	}
	fprintf(out, "}\nprobe %s { _id = _ids%u[%s]; if (!_id) next;\n", leader->wide_point, first,
		is_syscall    ? "$$number"
		: leader->pid ? "pid(), ppfunc()"
			      : "0, ppfunc()");
	write_clauses(out, program, leader, true);
}

static void write_handlers(FILE *out, struct d_program *program)
{
	_cleanup_(strset_free) struct strset known = { 0 };
	_cleanup_vec_ VEC(siblings) groups = { 0 };

	for (unsigned i = 0; i < program->probe_count; i++) {
		const struct d_probe *probe = &program->probes[i];
		_cleanup_free_ char *key = probe->wide_point
						   ? xformat("%s %d", probe->wide_point,
							     probe->kind == D_CALL ? probe->pid : 0)
						   : xformat("%u", i);

		for (unsigned k = 0; k < probe->clause_count; k++)
			append_format(&key, " %u", probe->clauses[k]);

		uint32_t number = strset_add(&known, key);
		while (number >= groups.count)
			vec_push(&groups, (siblings){ 0 });
		vec_push(&groups.items[number], i);
	}
	vec_for_each(members, &groups) {
		const struct d_probe *leader = &program->probes[members->items[0]];

		if (members->count > MOST_UNSHARED) {
			start_span(out, program, program->clauses[leader->clauses[0]].origin);
			write_shared_handler(out, program, members);
		}
		for (size_t i = 0; i < members->count && members->count <= MOST_UNSHARED; i++) {
			start_span(out, program, program->clauses[leader->clauses[0]].origin);
			write_own_handler(out, program, members->items[i]);
		}
		vec_free(members);
	}
}

char *d_script(struct d_program *program)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	start_span(out, program, program->clauses[0].origin);
	fprintf(out,
		"@define quiet %%( %d %%)\n@define longest %%( %d %%)\n"
		"@define stackframes %%( %d %%)\n@define ustackframes %%( %d %%)\n%s",
		program->quiet, (int)(program->string_size ?: D_DEFAULT_STRING_SIZE) - 1,
		(int)program->frames ?: D_DEFAULT_FRAMES,
		(int)program->user_frames ?: D_DEFAULT_FRAMES, subroutines);
	/* After END, and before the aggregations. */
	fputs("probe end(1) { print(\"\\n\") }\n", out);
	for (unsigned i = 0; i < program->variable_count; i++) {
		start_span(out, program, program->variables[i]->origin);
		if (program->variables[i]->function)
			d_write_aggregation(out, program, program->variables[i]);
		else if (!program->variables[i]->is_local && !program->variables[i]->meaning)
			write_variable(out, program, program->variables[i]);
	}
	write_handlers(out, program);
	fclose(out);
	return text;
}
