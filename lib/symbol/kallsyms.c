#include "lib/symbol/kallsyms.h"

#include "lib/base/cleanup.h"

void kallsyms_free(struct kallsyms *list)
{
	vec_free(&list->symbols);
	vec_free(&list->names);
	strset_free(&list->owners);
	*list = (struct kallsyms){ 0 };
}

bool kallsyms_is_bound(const char *name)
{
	return name[0] == '_' &&
	       (ends_with(name, "text") || ends_with(name, "_start") || ends_with(name, "_end"));
}

/* The name that the kernel's source uses beats a section's bound, a weak alias or a stub. */
static uint16_t merit_of(const char *name, char type)
{
	bool is_stand_in = type == 'w' || type == 'W' || skip_prefix(name, "__ia32_");

	return (uint16_t)(!kallsyms_is_bound(name) << 7 | !is_stand_in << 6 | (type == 'T') << 5 |
			  (31 - MIN(strspn(name, "_"), 30)));
}

static void note_bound(struct kallsyms *list, const char *name, uint64_t address)
{
	if (streq(name, "_text"))
		list->text = address;
	else if (streq(name, "_stext"))
		list->code_start = address;
	else if (streq(name, "_etext"))
		list->code_end = address;
}

/* ADDRESS TYPE NAME, then a tab and [OWNER] if it is not the kernel's own. */
static void take_line(struct kallsyms *list, char *line)
{
	char *rest;
	struct kernel_symbol symbol = { .address = strtoull(line, &rest, 16) };

	if (!symbol.address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;

	char type = rest[1], *name = rest + 3;
	size_t length = strcspn(name, "\t\n");
	if (name[length] == '\t' && name[length + 1] == '[') {
		const char *owner = name + length + 2;

		symbol.owner =
			(uint16_t)(strset_add_bytes(&list->owners, owner, strcspn(owner, "]")) + 1);
	}
	name[length] = '\0';
	if (name[0] == '_' && !symbol.owner)
		note_bound(list, name, symbol.address);
	/* Padding before a function never runs, and '$' starts arm64's marks for code and data. */
	if (name[0] == '$' || skip_prefix(name, "__pfx_"))
		return;
	if (strchr("tTwW", type)) {
		symbol.merit = merit_of(name, type);
		symbol.name = (uint32_t)list->names.count;
		vec_reserve(&list->names, length + 1);
		memcpy(list->names.items + list->names.count, name, length + 1);
		list->names.count += length + 1;
	} else if (!symbol.owner) {
		return;
	}
	vec_push(&list->symbols, symbol);
}

static int compare_symbols(const void *a, const void *b)
{
	return COMPARE(((const struct kernel_symbol *)a)->address,
		       ((const struct kernel_symbol *)b)->address);
}

static void put_in_order(struct kallsyms *list)
{
	struct kernel_symbol *symbols = list->symbols.items;
	size_t kept = 0;

	for (size_t i = 1; i < list->symbols.count; i++) {
		if (symbols[i].address < symbols[i - 1].address) {
			vec_sort(&list->symbols, compare_symbols);
			break;
		}
	}
	vec_for_each(symbol, &list->symbols) {
		if (!kept || symbols[kept - 1].address != symbol->address)
			symbols[kept++] = *symbol;
		else if (symbol->merit > symbols[kept - 1].merit)
			symbols[kept - 1] = *symbol;
	}
	list->symbols.count = kept;
}

void kallsyms_read(struct kallsyms *list, FILE *file)
{
	_cleanup_free_ char *line = NULL;
	size_t room = 0;

	kallsyms_free(list);
	vec_push(&list->names, '\0');
	while (getline(&line, &room, file) > 0)
		take_line(list, line);
	put_in_order(list);
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *list, uint64_t address,
					  uint64_t *ret_end)
{
	size_t next = vec_count_up_to(&list->symbols, address, address);

	if (!next || !list->symbols.items[next - 1].name)
		return NULL;
	*ret_end = next < list->symbols.count ? list->symbols.items[next].address : UINT64_MAX;
	return &list->symbols.items[next - 1];
}
