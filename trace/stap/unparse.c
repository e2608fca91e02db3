#include "trace/stap/unparse.h"

#include <inttypes.h>

#include "lib/base/alloc.h"
#include "lib/base/quote.h"
#include "trace/stap/parser.h"
#include "trace/tree/regex.h"

static void write_expr(FILE *out, const struct expr *expr);

static void write_string(FILE *out, const char *text)
{
	_cleanup_free_ char *quoted = text_escaped(text, 0, true);

	fputs(quoted, out);
}

/* Between before and after.  NULL is a wildcard. */
static void write_within(FILE *out, const char *before, const struct expr *expr, const char *after)
{
	fputs(before, out);
	if (expr)
		write_expr(out, expr);
	else
		putc('*', out);
	fputs(after, out);
}

static void write_args(FILE *out, const struct expr *expr, bool follows)
{
	for (unsigned i = 0; i < expr->arg_count; i++)
		write_within(out, i || follows ? ", " : "", expr->args[i], "");
}

/* Such as f(x) or @cast(p, "t"). */
static void write_call(FILE *out, const struct expr *expr)
{
	fprintf(out, "%s(", expr->text);
	if (expr->a)
		write_expr(out, expr->a);
	write_args(out, expr, expr->a);
	putc(')', out);
}

static void write_print(FILE *out, const struct expr *print)
{
	const char *first = print->format  ? print->format->source
			    : *print->text ? print->text
					   : NULL;

	fprintf(out, "%sprint%s%s(", print->type == TYPE_STRING ? "s" : "",
		print->format ? "f"
		: first	      ? "d"
			      : "",
		print->number ? "ln" : "");
	if (first)
		write_string(out, first);
	write_args(out, print, first);
	putc(')', out);
}

static void write_operation(FILE *out, const struct expr *expr)
{
	write_within(out, "(", expr->a, ")");
	if (expr->yields_old) {
		fputs(expr->op == OP_ADD ? "++" : "--", out);
		return;
	}
	fprintf(out, " %s ", operation_sign(expr->op, expr->kind == EXPR_ASSIGN));
	write_within(out, "(", expr->b, ")");
}

static void write_target_step(FILE *out, const struct expr *expr)
{
	bool is_bare = expr->a->kind >= EXPR_TARGET && expr->a->kind != EXPR_ADDRESS;

	write_within(out, is_bare ? "" : "(", expr->a, is_bare ? "" : ")");
	if (expr->kind == EXPR_MEMBER)
		fprintf(out, "->%s", expr->text);
	else if (expr->kind == EXPR_INDEX)
		write_within(out, "[", expr->b, "]");
	else
		fputs(expr->number == 1 ? "$" : "$$", out);
}

static void write_expr(FILE *out, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_NUMBER:
		fprintf(out, "%" PRId64, expr->number);
		break;
	case EXPR_STRING:
		write_string(out, expr->text);
		break;
	case EXPR_VARIABLE:
		fprintf(out, "%s%s", expr->text, expr->arg_count ? "[" : "");
		write_args(out, expr, false);
		fputs(expr->arg_count ? "]" : "", out);
		break;
	case EXPR_UNARY:
		write_within(out,
			     expr->op == OP_NOT	     ? "!("
			     : expr->op == OP_NEGATE ? "-("
						     : "~(",
			     expr->a, ")");
		break;
	case EXPR_BINARY:
	case EXPR_COMPARE:
	case EXPR_LOGICAL:
	case EXPR_ASSIGN:
		write_operation(out, expr);
		break;
	case EXPR_CHOICE:
		write_within(out, "(", expr->a, ") ? ");
		write_within(out, "(", expr->b, ") : ");
		write_within(out, "(", expr->c, ")");
		break;
	case EXPR_IN:
		putc('[', out);
		write_args(out, expr, false);
		fprintf(out, "] in %s", expr->text);
		break;
	case EXPR_MATCH:
		write_within(out, "(", expr->a, ") =~ ");
		write_string(out, expr->regex->pattern);
		break;
	case EXPR_PRINT:
		write_print(out, expr);
		break;
	case EXPR_HISTOGRAM:
		fputs(!expr->type ? "" : expr->type == TYPE_STRING ? "sprint(" : "print(", out);
		write_call(out, expr);
		fputs(expr->type ? ")" : "", out);
		break;
	case EXPR_BUCKET:
		write_call(out, expr);
		write_within(out, "[", expr->b, "]");
		break;
	case EXPR_TARGET:
		fprintf(out, "$%s", expr->text);
		break;
	case EXPR_MEMBER:
	case EXPR_INDEX:
	case EXPR_PRETTY:
		write_target_step(out, expr);
		break;
	case EXPR_ADDRESS:
		write_within(out, "&(", expr->a, ")");
		break;
	default:
		write_call(out, expr);
	}
}

static void write_stmt(FILE *out, const struct stmt *stmt, int depth);

/* In braces, whether it had them or not. */
static void write_body(FILE *out, const struct stmt *body, int depth)
{
	fputs("{\n", out);
	for (const struct stmt *stmt = body && body->kind == STMT_BLOCK ? body->body : body; stmt;
	     stmt = stmt->next) {
		fprintf(out, "%*s", 2 * depth + 2, "");
		write_stmt(out, stmt, depth + 1);
		putc('\n', out);
	}
	fprintf(out, "%*s}", 2 * depth, "");
}

static const char *sort_sign(const struct foreach *loop, unsigned key)
{
	return !loop->direction || loop->sort_key != key ? "" : loop->direction > 0 ? "+" : "-";
}

static void write_foreach(FILE *out, const struct foreach *loop)
{
	fputs("foreach (", out);
	if (loop->value)
		write_within(out, "", loop->value, " = ");
	for (unsigned i = 0; i < loop->key_count; i++)
		write_within(out, i ? ", " : "[", loop->keys[i], sort_sign(loop, i + 1));
	write_within(out, "] in ", loop->subject, "");
	if (loop->sort_statistic != STAT_COUNT)
		fprintf(out, " %s", statistic_name(loop->sort_statistic));
	fputs(sort_sign(loop, 0), out);
	if (loop->limit)
		write_within(out, " limit ", loop->limit, "");
	fputs(") ", out);
}

static void write_clause(FILE *out, const char *before, const struct expr *expr, const char *after)
{
	fputs(before, out);
	if (expr)
		write_expr(out, expr);
	fputs(after, out);
}

static void write_stmt(FILE *out, const struct stmt *stmt, int depth)
{
	static const char *const words[] = {
		[STMT_EXPR] = "",	   [STMT_BREAK] = "break", [STMT_CONTINUE] = "continue",
		[STMT_RETURN] = "return ", [STMT_NEXT] = "next",   [STMT_DELETE] = "delete "
	};

	switch (stmt->kind) {
	case STMT_BLOCK:
		write_body(out, stmt, depth);
		return;
	case STMT_IF:
		write_within(out, "if (", stmt->expr, ") ");
		break;
	case STMT_LOOP:
		write_clause(out, "for (", stmt->init, "; ");
		write_clause(out, "", stmt->expr, "; ");
		write_clause(out, "", stmt->step, ") ");
		break;
	case STMT_FOREACH:
		write_foreach(out, stmt->foreach);
		break;
	case STMT_TRY:
		fputs("try ", out);
		break;
	default:
		write_clause(out, words[stmt->kind], stmt->expr, ";");
		return;
	}
	write_body(out, stmt->body, depth);
	if (!stmt->otherwise)
		return;
	fputs(stmt->kind == STMT_TRY ? " catch " : " else ", out);
	if (stmt->kind == STMT_TRY && stmt->expr)
		write_within(out, "(", stmt->expr, ") ");
	write_body(out, stmt->otherwise, depth);
}

static void write_points(FILE *out, const struct point *points, unsigned count)
{
	for (const struct point *point = points; point < points + count; point++) {
		for (unsigned i = 0; i < point->part_count; i++) {
			fprintf(out, "%s%s",
				i		 ? "."
				: point > points ? ", "
						 : "",
				point->parts[i].name);
			if (point->parts[i].argument)
				write_within(out, "(", point->parts[i].argument, ")");
		}
		fputs(point->sufficient ? "!" : point->optional ? "?" : "", out);
		if (point->condition)
			write_within(out, " if (", point->condition, ")");
	}
}

static void write_probe(FILE *out, const struct probe_item *item)
{
	fputs("probe ", out);
	write_points(out, item->names, item->name_count);
	fputs(!item->name_count ? "" : item->body ? " = " : " += ", out);
	write_points(out, item->points, item->point_count);
	putc(' ', out);
	write_body(out, item->body ?: item->epilogue, 0);
	if (item->body && item->epilogue) {
		fputs(", ", out);
		write_body(out, item->epilogue, 0);
	}
	putc('\n', out);
}

static const char *type_suffix(enum type type)
{
	return type == TYPE_LONG ? ":long" : type == TYPE_STRING ? ":string" : "";
}

static void write_function(FILE *out, const struct function *function)
{
	fprintf(out, "%sfunction %s%s (", function->is_private ? "private " : "", function->name,
		type_suffix(function->type));
	for (unsigned i = 0; i < function->parameter_count; i++)
		fprintf(out, "%s%s%s", i ? ", " : "", function->routine.locals[i]->name,
			type_suffix(function->routine.locals[i]->type));
	fputs(") ", out);
	if (function->priority)
		fprintf(out, ":%" PRId64 " ", function->priority);
	write_body(out, function->routine.body, 0);
	putc('\n', out);
}

static void write_global(FILE *out, const struct variable *global)
{
	fprintf(out, "%sglobal %s%s%s", global->is_private ? "private " : "", global->name,
		type_suffix(global->type), global->wraps ? "%" : "");
	if (global->capacity)
		fprintf(out, "[%u]", global->capacity);
	if (global->initial)
		write_within(out, " = ", global->initial, "");
	putc('\n', out);
}

void stap_unparse(FILE *out, const struct unit *unit)
{
	fputs("# parse tree dump\n# file ", out);
	quote_terminal(out, unit->source->name);
	putc('\n', out);
	for (unsigned i = 0; i < unit->global_count; i++)
		write_global(out, unit->globals[i]);
	for (unsigned i = 0; i < unit->alias_count; i++)
		write_probe(out, &unit->aliases[i]);
	for (unsigned i = 0; i < unit->probe_count; i++)
		write_probe(out, &unit->probes[i]);
	for (unsigned i = 0; i < unit->function_count; i++)
		write_function(out, unit->functions[i]);
}
