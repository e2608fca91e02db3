/* The interpreter's built-in functions. */
#include <ctype.h>
#include <poll.h>
#include <regex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/uio.h>

#include "lib/base/clock.h"
#include "trace/kernel/names.h"
#include "trace/kernel/peek.h"
#include "trace/run/hit.h"
#include "trace/tree/rates.h"
#include "trace/tree/regex.h"

enum {
	MAX_PARAMETERS = 3,
	MAX_RANDOM = 1 << 20,
	SMALLEST_PAGE = 4096,
};

/* A call with its arguments evaluated. */
struct call {
	struct hit *hit;
	struct place place;
	int64_t numbers[MAX_PARAMETERS];
	const char *texts[MAX_PARAMETERS];
};

bool read_memory(const struct hit *hit, bool user, uint64_t address, void *buffer, size_t size)
{
	struct iovec to = { buffer, size }, from = { (void *)(uintptr_t)address, size };
	pid_t target = hit->interpreter->target;

	if (!user)
		return peek_memory(kernel_peeker(hit->interpreter->kernel), address, buffer, size);
	return target && process_vm_readv(target, &to, 1, &from, 1, 0) == (ssize_t)size;
}

static char *read_string(const struct call *call, bool user)
{
	size_t most = MAX(0, MIN(call->numbers[1], call->hit->limits->string_size - 1));
	char *text = xcalloc(most + 1, 1);

	/* A page at a time, since the one after the string's end may not exist. */
	for (size_t done = 0; done < most && strlen(text) == done;) {
		uint64_t address = (uint64_t)call->numbers[0] + done;
		size_t size = MIN(most - done, SMALLEST_PAGE - address % SMALLEST_PAGE);

		if (!read_memory(call->hit, user, address, text + done, size))
			hit_raise(call->hit, FAULT_READ, call->place);
		done += size;
	}
	return text;
}

static char *substring(const char *text, int64_t start, int64_t length)
{
	if (start < 0 || (uint64_t)start >= strlen(text) || length < 1)
		return xstrdup("");
	return xmemdup0(text + start, strnlen(text + start, length));
}

static char *replace_all(const struct call *call)
{
	const char *text = call->texts[0], *old = call->texts[1], *found;
	char *result = xstrdup("");

	while (*old && (found = strstr(text, old)) &&
	       strlen(result) < (size_t)call->hit->limits->string_size) {
		append_format(&result, "%.*s%s", (int)(found - text), text, call->texts[2]);
		text = found + strlen(old);
	}
	append_format(&result, "%s", text);
	return result;
}

static char *next_token(struct hit *hit, const char *text, const char *delimiters)
{
	if (!*text && hit->tokens)
		text = hit->tokens;
	text += strspn(text, delimiters);

	size_t length = strcspn(text, delimiters);
	char *token = xmemdup0(text, length), *rest = xstrdup(text + length + !!text[length]);
	free(hit->tokens);
	hit->tokens = rest;
	return token;
}

static int64_t parse_integer(const char *text, uint64_t base)
{
	static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
	bool negative = *text == '-';
	uint64_t value = 0;

	for (text += negative; *text; text++) {
		const char *digit = memchr(digits, tolower((unsigned char)*text), base);

		if (!digit)
			break;
		value = value * base + (digit - digits);
	}
	return (int64_t)(negative ? -value : value);
}

/* The DFA has no groups, so the C library finds them.  Returns their count, with the whole match.
 */
static int64_t find_groups(const struct call *call, regmatch_t groups[MAX_GROUPS])
{
	struct hit *hit = call->hit;
	int64_t count = 0;
	regex_t regex;

	if (hit->matched_text && regcomp(&regex, hit->matched_regex->pattern, REG_EXTENDED) == 0) {
		if (regexec(&regex, hit->matched_text, MAX_GROUPS, groups, 0) == 0)
			count = (int64_t)MIN(regex.re_nsub + 1, MAX_GROUPS);
		regfree(&regex);
	}
	if (!count)
		hit_raise(hit, FAULT_NO_GROUP, call->place);
	return count;
}

static char *matched_group(const struct call *call)
{
	regmatch_t groups[MAX_GROUPS];
	int64_t count = find_groups(call, groups), wanted = call->numbers[0];

	if (wanted >= 0 && wanted < count)
		return substring(call->hit->matched_text, groups[wanted].rm_so,
				 groups[wanted].rm_eo - groups[wanted].rm_so);
	hit_raise(call->hit, FAULT_NO_GROUP, call->place);
	return xstrdup("");
}

static char *own_name(void)
{
	char name[17] = "";

	prctl(PR_GET_NAME, name);
	return xstrdup(name);
}

static void write_stack(const struct call *call, enum builtin_id id, FILE *out)
{
	const struct interpreter *interpreter = call->hit->interpreter;

	names_write_listed_stack(kernel_names(interpreter->kernel), out, id, interpreter->target,
				 call->texts[0]);
}

static char *stack_text(const struct call *call, enum builtin_id id)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out) {
		write_stack(call, id, out);
		fclose(out);
	}
	return text ?: xstrdup("");
}

static char *read_input(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char byte;

	return poll(&input, 1, 0) == 1 && read(STDIN_FILENO, &byte, 1) == 1 ? xmemdup0(&byte, 1)
									    : xstrdup("");
}

static char *string_builtin(const struct call *call, enum builtin_id id)
{
	const struct interpreter *interpreter = call->hit->interpreter;
	const struct probe *probe = call->hit->probe;

	switch (id) {
	case BUILTIN_EXECNAME:
		return own_name();
	case BUILTIN_READ_INPUT:
		return read_input();
	case BUILTIN_PP:
		return xstrdup(probe->sites[0].point);
	case BUILTIN_PN:
		return xstrdup(probe->name);
	case BUILTIN_SUBSTR:
		return substring(call->texts[0], call->numbers[1], call->numbers[2]);
	case BUILTIN_STR_REPLACE:
		return replace_all(call);
	case BUILTIN_TOKENIZE:
		return next_token(call->hit, call->texts[0], call->texts[1]);
	case BUILTIN_TEXT_STRN: {
		int64_t most = call->hit->limits->string_size - 1, length = call->numbers[1];

		return text_escaped(call->texts[0], length > 0 ? MIN(length, most) : most,
				    call->numbers[2]);
	}
	case BUILTIN_MATCHED:
		return matched_group(call);

	case BUILTIN_KERNEL_STRING_N:
	case BUILTIN_USER_STRING_N:
		return read_string(call, id == BUILTIN_USER_STRING_N);
	case BUILTIN_CTIME:
	case BUILTIN_TZ_CTIME:
	case BUILTIN_SYMNAME:
	case BUILTIN_KERNEL_SYMBOL:
	case BUILTIN_SYMFILELINE:
	case BUILTIN_USYMNAME:
	case BUILTIN_USYMDATA:
	case BUILTIN_USYMFILELINE:
	case BUILTIN_UMODNAME:
		return names_of_number(kernel_names(interpreter->kernel), id, interpreter->target,
				       call->numbers[0]);
	case BUILTIN_SPRINT_SYMS:
	case BUILTIN_SPRINT_USYMS:
		return stack_text(call, id);
	default: /* there is no probed function here, and no stack */
		return xstrdup("");
	}
}

static bool lies_in(const struct call *call, unsigned argument, int64_t low, int64_t high,
		    enum fault fault)
{
	if (call->numbers[argument] >= low && call->numbers[argument] <= high)
		return true;
	hit_raise(call->hit, fault, call->place);
	return false;
}

static int64_t number_builtin(const struct call *call, enum builtin_id id)
{
	const char *text = call->texts[0], *found;
	regmatch_t groups[MAX_GROUPS];

	switch (id) {
	case BUILTIN_PID:
		return getpid();
	case BUILTIN_TID:
		return gettid();
	case BUILTIN_UID:
		return getuid();
	case BUILTIN_GID:
		return getgid();
	case BUILTIN_CPU:
		return sched_getcpu();
	case BUILTIN_TARGET:
		return call->hit->interpreter->target;
	case BUILTIN_TASK_CURRENT:
		return (int64_t)peek_own_task(kernel_peeker(call->hit->interpreter->kernel));
	case BUILTIN_HZ:
		return jiffies_per_second();
	case BUILTIN_CYCLE_KHZ:
		return cycle_khz();
	case BUILTIN_WALL_NS:
		return clock_ns(CLOCK_REALTIME);
	case BUILTIN_UPTIME_NS:
		return clock_ns(CLOCK_MONOTONIC);
	case BUILTIN_RANDINT:
		return lies_in(call, 0, 1, MAX_RANDOM, FAULT_RANGE)
			       ? arc4random_uniform(call->numbers[0])
			       : 0;
	case BUILTIN_STRLEN:
		return (int64_t)strlen(text);
	case BUILTIN_STRINGAT:
		return lies_in(call, 1, 0, (int64_t)strlen(text) - 1, FAULT_STRING_INDEX)
			       ? (unsigned char)text[call->numbers[1]]
			       : 0;
	case BUILTIN_STRPOS:
		found = strstr(text, call->texts[1]);
		return found ? found - text : -1;
	case BUILTIN_STRTOL:
		return lies_in(call, 1, 2, 36, FAULT_RANGE) ? parse_integer(text, call->numbers[1])
							    : 0;
	case BUILTIN_NGROUPS:
		return find_groups(call, groups);
	default: /* there is no interrupted task here, and no registers */
		return 0;
	}
}

static void void_builtin(const struct call *call, enum builtin_id id)
{
	const struct kernel_sink *sink = call->hit->interpreter->sink;

	if (id == BUILTIN_EXIT) {
		sink->exit(sink->context);
	} else if (id == BUILTIN_WARN) {
		sink->warn(sink->context, call->texts[0]);
	} else if (id == BUILTIN_SYSTEM) {
		sink->system(sink->context, call->texts[0]);
	} else if (id == BUILTIN_SWITCH_FILE) {
		sink->switch_file(sink->context);
	} else if (id == BUILTIN_PRINT_SYMS || id == BUILTIN_PRINT_USYMS) {
		write_stack(call, id, sink->out);
	} else if (id == BUILTIN_ERROR) {
		replace_string(&call->hit->fault_message, call->texts[0]);
		hit_raise(call->hit, FAULT_USER, call->place);
	}
}

struct value call_builtin(struct hit *hit, const struct expr *expr)
{
	struct call call = { .hit = hit, .place = expr->place };
	enum builtin_id id = expr->builtin->id;
	_cleanup_(keys_free) struct keys args;

	if (!evaluate_keys(hit, expr->args, expr->arg_count, &args))
		return (struct value){ 0 };
	for (unsigned i = 0; i < MAX_PARAMETERS; i++) {
		call.numbers[i] = args.values[i].number;
		call.texts[i] = value_text(args.values[i]);
	}
	if (expr->type == TYPE_LONG)
		return (struct value){ .number = number_builtin(&call, id) };
	if (expr->type == TYPE_VOID) {
		void_builtin(&call, id);
		return (struct value){ 0 };
	}

	_cleanup_free_ char *text = string_builtin(&call, id);
	return hit_string(hit, text);
}
