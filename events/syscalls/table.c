#include "events/syscalls/table.h"

#include <asm/unistd.h>
#include <assert.h>
#include <pthread.h>

#include "events/syscalls/constants.h"
#include "events/syscalls/signatures.h"
#include "events/syscalls/types.h"
#include "lib/base/cleanup.h"

struct numbered_name {
	enum syscall_abi abi;
	unsigned number;
	const char *name;
};

static const struct numbered_name from_headers[] = {
#include "events/syscalls/numbers.inc"
};

/* Calls since Linux 6.1, whose headers may be the build's.  All architectures number them alike. */
enum {
	FIRST_RECENT = 451
};
static const char *const recent[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",     "listns",
};

static const struct signature unknown_signature = {
	.arguments = "hex arg1, hex arg2, hex arg3, hex arg4, hex arg5, hex arg6",
};

static struct syscall calls[SYSCALL_ABI_COUNT][SYSCALL_NUMBER_LIMIT], unknown;
static pthread_once_t built = PTHREAD_ONCE_INIT;

static const struct signature *find_row(const struct signature *rows, const char *name,
					size_t length)
{
	for (; rows->name; rows++)
		if (rows->name[0] == name[0] && strncmp(rows->name, name, length) == 0 &&
		    rows->name[length] == '\0')
			return rows;
	return NULL;
}

/* A 32-bit call that was widened, such as getuid32 or fstat64, has the arguments of the plain one.
 */
static const struct signature *find_signature(enum syscall_abi abi, const char *name)
{
	static const char *const suffixes[] = { "", "_time64", "64", "32" };
	const struct signature *row = NULL;

	if (abi == SYSCALL_NATIVE)
		return find_row(signatures, name, strlen(name));
	row = find_row(signatures_32_bit, name, strlen(name));
	for (size_t i = 0; !row && i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(name, suffixes[i]))
			row = find_row(signatures, name, strlen(name) - strlen(suffixes[i]));
	return row;
}

static void parse_argument(char *text, enum syscall_abi abi, struct syscall_argument *argument)
{
	text += strspn(text, " ");
	if (*text == '>' || *text == '=')
		argument->direction = *text++ == '>' ? SYSCALL_OUT : SYSCALL_IN_OUT;

	const char *type = strsep(&text, " ");
	snprintf(argument->name, sizeof(argument->name), "%s", text ? text : type);
	argument->type = syscall_type_named(type);
	if (!argument->type) {
		argument->constants = constants_named(type);
		assert(argument->constants);
		argument->type = syscall_type_named("constant");
	}
	if (abi != SYSCALL_NATIVE && argument->type->native_only)
		argument->type = syscall_type_named("pointer");
}

static void apply_signature(struct syscall *call, const struct signature *signature)
{
	_cleanup_free_ char *copy = xstrdup(signature->arguments);
	char *rest = *copy ? copy : NULL, *arrow = strstr(copy, " -> ");
	unsigned index = 0;

	call->classes = signature->classes;
	if (arrow) {
		*arrow = '\0';
		call->result = syscall_type_named(arrow + strlen(" -> "));
		assert(call->result);
	}
	while (rest) {
		assert(index < SYSCALL_MAX_ARGUMENTS);
		struct syscall_argument *argument = &call->arguments[call->argument_count++];

		parse_argument(strsep(&rest, ","), call->abi, argument);
		argument->index = index;
		index += call->abi != SYSCALL_NATIVE && argument->type->is_64_bits ? 2 : 1;
	}
}

static void add_call(enum syscall_abi abi, unsigned number, const char *name)
{
	if (number >= SYSCALL_NUMBER_LIMIT || calls[abi][number].name)
		return;

	const struct signature *signature = find_signature(abi, name);
	calls[abi][number] = (struct syscall){ .name = name, .abi = abi, .number = number };
	apply_signature(&calls[abi][number], signature ? signature : &unknown_signature);
}

static void build_table(void)
{
	bool has_abi[SYSCALL_ABI_COUNT] = { false };

	for (size_t i = 0; i < ARRAY_SIZE(from_headers); i++) {
		add_call(from_headers[i].abi, from_headers[i].number, from_headers[i].name);
		has_abi[from_headers[i].abi] = true;
	}
	for (enum syscall_abi abi = 0; abi < SYSCALL_ABI_COUNT; abi++)
		for (unsigned i = 0; has_abi[abi] && i < ARRAY_SIZE(recent); i++)
			add_call(abi, FIRST_RECENT + i, recent[i]);
	apply_signature(&unknown, &unknown_signature);
}

const struct syscall *syscall_by_number(enum syscall_abi abi, int64_t number)
{
	pthread_once(&built, build_table);
	if (number < 0 || number >= SYSCALL_NUMBER_LIMIT || !calls[abi][number].name)
		return NULL;
	return &calls[abi][number];
}

const struct syscall *syscall_by_name(enum syscall_abi abi, const char *name)
{
	for (int number = 0; number < SYSCALL_NUMBER_LIMIT; number++) {
		const struct syscall *call = syscall_by_number(abi, number);

		if (call && streq(call->name, name))
			return call;
	}
	return NULL;
}

const struct syscall *syscall_unknown(void)
{
	pthread_once(&built, build_table);
	return &unknown;
}

bool syscall_exists_somewhere(const char *name)
{
	return *name && find_signature(SYSCALL_32_BIT, name);
}
