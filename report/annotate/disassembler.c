#include "report/annotate/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>

#include "lib/base/alloc.h"
#include "lib/base/parse.h"

#define TEXT_OF_(number) #number
#define TEXT_OF(number) TEXT_OF_(number)
#define CAPSTONE_LIBRARY "libcapstone.so." TEXT_OF(CS_API_MAJOR)

static const struct machine {
	unsigned number;
	cs_arch arch;
	cs_mode mode;
	const char *format;
} machines[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, "elf64-x86-64" },
	{ EM_386, CS_ARCH_X86, CS_MODE_32, "elf32-i386" },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, "elf64-littleaarch64" },
};

struct disassembler {
	void *library;
	__typeof__(cs_open) *open;
	__typeof__(cs_close) *close;
	__typeof__(cs_option) *option;
	__typeof__(cs_disasm_iter) *decode;
	__typeof__(cs_insn_name) *name;

	bool intel_syntax;
	const struct machine *machine; /* NULL while there is no handle */
	csh handle;
};

struct error *disassembler_create(bool intel_syntax, struct disassembler **ret)
{
	void *library = dlopen(CAPSTONE_LIBRARY, RTLD_NOW);
	struct disassembler loaded = { .library = library, .intel_syntax = intel_syntax };

	if (library) {
		loaded.open = dlsym(library, "cs_open");
		loaded.close = dlsym(library, "cs_close");
		loaded.option = dlsym(library, "cs_option");
		loaded.decode = dlsym(library, "cs_disasm_iter");
		loaded.name = dlsym(library, "cs_insn_name");
	}
	if (!loaded.open || !loaded.close || !loaded.option || !loaded.decode || !loaded.name)
		return error_hint(error_new("cannot load the disassembler: %s", dlerror() ?: ""),
				  "install it with: apt-get install libcapstone%d", CS_API_MAJOR);
	*ret = xmemdup0(&loaded, sizeof(loaded));
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	disassembler_select(disassembler, EM_NONE);
	free(disassembler);
}

bool disassembler_select(struct disassembler *disassembler, unsigned number)
{
	if (disassembler->machine && disassembler->machine->number == number)
		return true;
	if (take_ptr(disassembler->machine))
		disassembler->close(&disassembler->handle);
	for (const struct machine *machine = machines; machine < machines + ARRAY_SIZE(machines);
	     machine++) {
		if (machine->number != number ||
		    disassembler->open(machine->arch, machine->mode, &disassembler->handle))
			continue;
		if (machine->arch == CS_ARCH_X86 && !disassembler->intel_syntax)
			disassembler->option(disassembler->handle, CS_OPT_SYNTAX,
					     CS_OPT_SYNTAX_ATT);
		disassembler->machine = machine;
	}
	return disassembler->machine;
}

const char *disassembler_format(const struct disassembler *disassembler)
{
	return disassembler->machine->format;
}

/*
 * The length of an instruction with a VEX or EVEX prefix, or else 1.  capstone 4 lacks many that
 * the C library's string functions use, and with a wrong length all that follows would be wrong.
 */
static size_t x86_vector_length(const uint8_t *code, size_t size)
{
	size_t prefix = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : code[0] == 0x62 ? 4 : 0;
	if (!prefix || size < prefix + 2)
		return 1;

	unsigned map = prefix == 2 ? 1 : code[1] & 7, opcode = code[prefix];
	unsigned mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
	size_t length = prefix + 2;

	if (mode != 3 && base == 4 && length < size)
		base = code[length++] & 7;
	length += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	return length + (map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						   (opcode >= 0xc4 && opcode <= 0xc6))));
}

static void show_bytes(const struct machine *machine, const uint8_t *code, size_t size,
		       struct instruction *ret)
{
	size_t length = machine->number == EM_AARCH64  ? 4
			: machine->number == EM_X86_64 ? x86_vector_length(code, size)
						       : 1;
	char *end = stpcpy(ret->text, ".byte  ");

	ret->size = MIN(length, size);
	for (size_t i = 0; i < ret->size; i++)
		end += sprintf(end, "%s0x%02x", i ? "," : "", code[i]);
}

/* Takes the target off the end of the operands. */
static void find_branch(char *operand, struct instruction *ret)
{
	if (!parse_u64(operand + (*operand == '#'), &ret->target))
		return;
	ret->target_kind = TARGET_BRANCH;
	*operand = '\0';
}

static void finish_arm64(cs_insn *decoded, struct instruction *ret)
{
	static const char *const branches[] = { "b", "bl", "cbz", "cbnz", "tbz", "tbnz", "adr" };
	char *last = strrchr(decoded->op_str, '#');
	bool is_branch = skip_prefix(decoded->mnemonic, "b.");

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++)
		is_branch = is_branch || streq(decoded->mnemonic, branches[i]);
	if (is_branch && last)
		find_branch(last, ret);
	snprintf(ret->text, sizeof(ret->text), "%s%s%s", decoded->mnemonic,
		 *decoded->op_str || ret->target_kind ? "\t" : "", decoded->op_str);
}

/* Finds "0x10(%rip)" or "[rip + 0x10]". */
static void find_x86_data(const cs_insn *decoded, struct instruction *ret)
{
	const char *att = strstr(decoded->op_str, "(%rip)"),
		   *intel = strstr(decoded->op_str, "[rip ");
	int64_t distance;

	if (att) {
		while (att > decoded->op_str && strchr("-x0123456789abcdef", att[-1]))
			att--;
		distance = strtoll(att, NULL, 0);
	} else if (intel && intel[5]) {
		distance = strtoll(intel + 6, NULL, 0) * (intel[5] == '-' ? -1 : 1);
	} else {
		return;
	}
	ret->target_kind = TARGET_DATA;
	ret->target = decoded->address + decoded->size + (uint64_t)distance;
}

/* objdump writes the size after a mnemonic only where no register gives it. */
static void drop_size_suffix(const struct disassembler *disassembler, cs_insn *decoded, char *word,
			     bool is_branch)
{
	const char *plain = disassembler->name(disassembler->handle, decoded->id);
	const char *suffix = plain ? skip_prefix(word, plain) : NULL;
	const char *operands = decoded->op_str, *last = strrchr(operands, ' ');

	if (!suffix || strlen(suffix) != 1 || !strchr("bwlq", *suffix) || strstr(operands, "mm"))
		return;
	last = last ? last + 1 : operands;

	bool to_register = *last == '%' && !strpbrk(last, ":)");
	bool from_register = *operands == '%' && !skip_prefix(operands, "%cl,") &&
			     operands[strcspn(operands, ":,")] == ',';
	if (is_branch || !*operands || to_register || from_register)
		word[strlen(plain)] = '\0';
}

static void finish_x86(const struct disassembler *disassembler, cs_insn *decoded,
		       struct instruction *ret)
{
	char *blank = strrchr(decoded->mnemonic, ' '); /* after a prefix such as "lock" */
	char *word = blank ? blank + 1 : decoded->mnemonic;
	bool is_branch = *word == 'j' || skip_prefix(word, "call") || skip_prefix(word, "loop");
	bool has_operands = *decoded->op_str;

	if (!disassembler->intel_syntax)
		drop_size_suffix(disassembler, decoded, word, is_branch);
	find_x86_data(decoded, ret);
	if (is_branch)
		find_branch(decoded->op_str, ret);

	char *end =
		ret->text + sprintf(ret->text, has_operands ? "%-6s " : "%s", decoded->mnemonic);
	for (const char *next = decoded->op_str; *next; next++)
		if (*next != ' ' || next == decoded->op_str || next[-1] != ',')
			*end++ = *next;
	*end = '\0';
}

void disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
			 uint64_t address, struct instruction *ret)
{
	const uint8_t *next = code;
	size_t left = size;
	cs_insn decoded = { 0 };

	*ret = (struct instruction){ 0 };
	if (!disassembler->decode(disassembler->handle, &next, &left, &address, &decoded)) {
		show_bytes(disassembler->machine, code, size, ret);
		return;
	}
	ret->size = decoded.size;
	if (disassembler->machine->arch == CS_ARCH_ARM64)
		finish_arm64(&decoded, ret);
	else
		finish_x86(disassembler, &decoded, ret);
}
