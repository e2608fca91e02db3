libsonde_a_SOURCES += \
	lib/symbol/debuginfod.c lib/symbol/debuginfod.h \
	lib/symbol/demangle.c lib/symbol/demangle.h \
	lib/symbol/dwarf_file.c lib/symbol/dwarf_file.h \
	lib/symbol/dwarf_names.c lib/symbol/dwarf_names.h \
	lib/symbol/dwarf_scopes.c lib/symbol/dwarf_scopes.h \
	lib/symbol/dwarf_source.c lib/symbol/dwarf_source.h \
	lib/symbol/dwarf_units.c lib/symbol/dwarf_units.h \
	lib/symbol/elf_sections.c lib/symbol/elf_sections.h \
	lib/symbol/elf_symbols.c lib/symbol/elf_symbols.h \
	lib/symbol/function.h \
	lib/symbol/image_names.c lib/symbol/image_names.h \
	lib/symbol/kallsyms.c lib/symbol/kallsyms.h \
	lib/symbol/lack.c lib/symbol/lack.h \
	lib/symbol/locate.c lib/symbol/locate.h \
	lib/symbol/packages.c lib/symbol/packages.h \
	lib/symbol/packed_elf.c lib/symbol/packed_elf.h \
	lib/symbol/places.c lib/symbol/places.h \
	lib/symbol/plt.c lib/symbol/plt.h \
	lib/symbol/ranges.c lib/symbol/ranges.h \
	lib/symbol/relocatable.c lib/symbol/relocatable.h \
	lib/symbol/saved_symbols.c lib/symbol/saved_symbols.h \
	lib/symbol/source_path.c lib/symbol/source_path.h \
	lib/symbol/stubs.h \
	lib/symbol/stubs_arm64.c \
	lib/symbol/stubs_x86.c \
	lib/symbol/symbolizer.c lib/symbol/symbolizer.h \
	lib/symbol/unwind_bounds.c lib/symbol/unwind_bounds.h \
	lib/symbol/variables.c lib/symbol/variables.h \
	lib/symbol/vmlinux.c lib/symbol/vmlinux.h

unit_tests += tests/unit/symbol_damage_test tests/unit/symbol_parts_test tests/unit/symbolizer_test
EXTRA_DIST += tests/unit/symbol_fixture.h
