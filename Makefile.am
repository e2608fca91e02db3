# One non-recursive build.  Each folder lists its own files in a local.mk.
# The build tree has the layout of an installation (bin/, libexec/sonde/), so both run alike.

AM_CPPFLAGS = -include config.h -I$(top_srcdir) -DSONDE_LIBEXECDIR='"$(pkglibexecdir)"'
AM_CFLAGS = $(SONDE_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed

# With --as-needed, each program loads only the libraries that it calls.
LDADD = libsonde.a -lbpf -lsqlite3 -ldw -lelf -lunwind-generic -liberty -lz -llzma \
	-ldeflate -lzstd -lncursesw -ltinfo -lcap -lmd -lm

noinst_LIBRARIES = libsonde.a
libsonde_a_SOURCES =
bin_PROGRAMS =
pkglibexec_PROGRAMS =
unit_tests =
dist_doc_DATA = README.md CONTRIBUTING.md
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	bootstrap .clang-format .clang-tidy

include lib/local.mk
include events/local.mk
include daemon/local.mk
include report/local.mk
include trace/local.mk
include ctl/local.mk
include tests/local.mk
include doc/local.mk
