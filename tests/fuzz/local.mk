EXTRA_DIST += tests/fuzz/fuzz.h tests/fuzz/leaks tests/fuzz/packages tests/fuzz/run tests/fuzz/seeds

fuzzers = \
	tests/fuzz/control_fuzz \
	tests/fuzz/d_script_fuzz \
	tests/fuzz/event_spec_fuzz \
	tests/fuzz/import_fuzz \
	tests/fuzz/jit_map_fuzz \
	tests/fuzz/kept_build_fuzz \
	tests/fuzz/probe_point_fuzz \
	tests/fuzz/profile_spec_fuzz \
	tests/fuzz/provider_fuzz \
	tests/fuzz/ring_record_fuzz \
	tests/fuzz/settings_fuzz \
	tests/fuzz/stap_script_fuzz \
	tests/fuzz/unwind_rule_fuzz \
	tests/fuzz/usdt_note_fuzz \
	tests/fuzz/usdt_operand_fuzz

EXTRA_PROGRAMS = $(fuzzers)
CLEANFILES += $(fuzzers)

# For a build that was configured with --enable-fuzzers.
.PHONY: fuzzers
fuzzers: all
	$(MAKE) $(AM_MAKEFLAGS) LDFLAGS="$(LDFLAGS) -fsanitize=fuzzer" $(fuzzers)
