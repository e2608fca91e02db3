/* An IFUNC's symbol is not the function, but code that picks one when the program is loaded. */
#include <dlfcn.h>
#include <link.h>

#include "events/probe/instructions.h"
#include "events/probe/internal.h"
#include "lib/symbol/elf_sections.h"

enum {
	LONGEST_CHOOSER = 4096
};

static void add_choice(struct probe_target *target, const struct target_symbol *ifunc,
		       uint64_t address, target_symbol_vec *choices)
{
	const struct target_symbol *known = target_function_at(target, address);
	GElf_Shdr header;

	if (known ? known->address == address && !known->is_ifunc
		  : !target->has_symtab &&
			    elf_code_section_at(target->own.file->elf, address, &header))
		vec_push(choices,
			 known ? *known
			       : (struct target_symbol){ .name = ifunc->name, .address = address });
}

/*
 * For a library that sonde itself has loaded, such as libc, the dynamic linker tells which function
 * this machine uses.  No other is loaded to ask, as that would run its code.
 */
static bool ask_linker(struct probe_target *target, const struct target_symbol *ifunc,
		       target_symbol_vec *choices)
{
	void *library = dlopen(target->path, RTLD_LAZY | RTLD_NOLOAD);
	struct link_map *map = NULL;

	if (!library)
		return false;

	const void *chosen = dlsym(library, ifunc->name);
	bool answered = chosen && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0;
	if (answered)
		add_choice(target, ifunc, (uintptr_t)chosen - map->l_addr, choices);
	dlclose(library);
	return answered;
}

void ifunc_choices(struct probe_target *target, const struct target_symbol *ifunc,
		   target_symbol_vec *choices)
{
	_cleanup_vec_ address_vec addresses = { 0 };
	uint8_t bytes[LONGEST_CHOOSER];
	struct code_bytes code = { .bytes = bytes,
				   .size = MIN(ifunc->size, sizeof(bytes)),
				   .address = ifunc->address,
				   .machine = target->own.file->header.e_machine };

	if (ask_linker(target, ifunc, choices) ||
	    !elf_file_read(target->own.file, code.address, bytes, code.size))
		return;
	code_taken_addresses(&code, &addresses);
	vec_for_each(address, &addresses)
		add_choice(target, ifunc, *address, choices);
}
