# A folder that is named whole would bring the objects of its namesake in the build tree.
EXTRA_DIST += $(filter-out %.o,$(wildcard $(srcdir)/tests/bench/*))
EXTRA_DIST += tests/cli tests/cppcheck-suppressions tests/lint tests/package tests/programs tests/run tests/run_bats tests/tap.bash \
	tests/unit/packages tests/unit/unit.h

if HAVE_CMOCKA
check_PROGRAMS = $(unit_tests)
LDADD += -lcmocka
endif

# Which of the suites in tests/run "make check" runs.
SUITES = unit cli

.PHONY: unit-tests
unit-tests: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local:
	$(srcdir)/tests/run --build=. $(SUITES)

# One folder deep, so that it finds the worker as sonde does.
noinst_PROGRAMS = tests/replay
tests_replay_SOURCES = tests/bench/replay.c

.PHONY: bench
bench: all
	$(srcdir)/tests/bench/run --build=. $(BENCH_FLAGS)

include tests/fuzz/local.mk
include tests/guest/local.mk

# The daemon through 100,000 processes and 5,000 binaries.  It needs root.
.PHONY: check-soak
check-soak: all
	SONDE_SOAK=1 SONDE_BUILD=$(abs_builddir) bats \
		--filter 'memory stays flat' $(srcdir)/tests/cli/durability.bats
