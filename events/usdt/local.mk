libsonde_a_SOURCES += \
	events/usdt/build.c events/usdt/build.h \
	events/usdt/generate.c events/usdt/generate.h \
	events/usdt/provider.c events/usdt/provider.h \
	events/usdt/scanner.c events/usdt/scanner.h

# What every generated header starts with, as the bytes of a C array.
EXTRA_DIST += events/usdt/site_macros.txt
BUILT_SOURCES += events/usdt/site_macros.inc
CLEANFILES += events/usdt/site_macros.inc
events/usdt/site_macros.inc: events/usdt/site_macros.txt
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $(srcdir)/events/usdt/site_macros.txt >$@.bytes && \
	sed 's/[0-9][0-9]*/&,/g' $@.bytes >$@ && rm $@.bytes
