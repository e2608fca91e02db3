/* Event specs: their syntax, their encodings on CPUs that are not here, and their refusals. */
#include <ftw.h>

#include "events/catalogue.h"
#include "lib/base/file.h"
#include "tests/unit/unit.h"

/* libpfm4 has only the tables of the architecture that it was built for. */
static void need_x86_tables(void)
{
#ifndef __x86_64__
	skip();
#endif
}

static struct error *parse_on(const char *cpu_type, const char *text, event_vec *events)
{
	need_x86_tables();
	event_vec_free(events);
	return event_vec_parse_for(&(struct event_machine){ .cpu_type = cpu_type }, events, text,
				   EVENT_SAMPLED);
}

static const struct perf_event_attr *attr_of(const event_vec *events)
{
	return &events->items[0].encodings.items[0].attr;
}

static void generic_and_raw_events_have_the_kernels_codes(void **state)
{
	static const struct {
		const char *spec, *name;
		uint32_t type;
		uint64_t config, period;
	} cases[] = {
		{ "cpu-clock:1000000", "cpu-clock", PERF_TYPE_SOFTWARE, 0, 1000000 },
		{ "PAGE_FAULTS:1", "page-faults", PERF_TYPE_SOFTWARE, 2, 1 },
		{ "cs", "context-switches", PERF_TYPE_SOFTWARE, 3, 0 },
		{ "cpu-cycles:0x1000", "cycles", PERF_TYPE_HARDWARE, 0, 4096 },
		{ "cache-misses", "cache-misses", PERF_TYPE_HARDWARE, 3, 0 },
		{ "llc-store-misses", "LLC-store-misses", PERF_TYPE_HW_CACHE, 0x10102, 0 },
		{ "r01c2:100000", "r01c2", PERF_TYPE_RAW, 0x1c2, 100000 },
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_succeeds(parse_on("core", cases[i].spec, &events));
		assert_string_equal(events.items[0].name, cases[i].name);
		assert_int_equal(attr_of(&events)->type, cases[i].type);
		assert_int_equal(attr_of(&events)->config, cases[i].config);
		assert_int_equal(events.items[0].period, cases[i].period);
	}
}

static void flags_have_oprofiles_form_and_perfs(void **state)
{
	static const struct {
		const char *spec, *full;
		bool kernel, user;
		unsigned precise;
	} cases[] = {
		{ "cycles", "cycles", true, true, 0 },
		{ "cycles:u", "cycles::0:0:1", false, true, 0 },
		{ "cycles:kpp", "cycles::0:1:0:pp", true, false, 2 },
		{ "cycles:500:0:0", "cycles:500:0:0:1", false, true, 0 },
		{ "cycles:500:0:1:0:p", "cycles:500:0:1:0:p", true, false, 1 },
		{ "l2_rqsts:500:u", "L2_RQSTS:500:0x7f:0:1", false, true, 0 },
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_succeeds(parse_on("core", cases[i].spec, &events));
		assert_string_equal(events.items[0].spec, cases[i].full);
		assert_int_equal(attr_of(&events)->exclude_kernel, !cases[i].kernel);
		assert_int_equal(attr_of(&events)->exclude_user, !cases[i].user);
		assert_int_equal(attr_of(&events)->precise_ip, cases[i].precise);
	}
}

/* Beyond Core 2, the codes are those of the vendors' tables that perf 6.1 carries. */
static void model_events_have_the_vendors_codes(void **state)
{
	static const struct {
		const char *cpu_type, *spec;
		uint64_t config, config1;
	} cases[] = {
		{ "core", "L2_RQSTS:500", 0x7f2e, 0 },
		{ "core", "L2_RQSTS:500:0xc0", 0xc02e, 0 },
		{ "i386/core_2", "l2_rqsts:500:65", 0x412e, 0 },
		{ "core", "L2_RQSTS:500:both_cores", 0xff2e, 0 },
		{ "core", "L2_RQSTS:500:self+i_state", 0x712e, 0 },
		{ "core", "L2_RQSTS:SELF:I_STATE:500", 0x712e, 0 },
		{ "core", "L2_RQSTS:500:self+c=2+i=1", 0x2807f2e, 0 },
		{ "core", "INST_RETIRED_ANY_P:6000:0:1:1", 0xc0, 0 },
		{ "core", "CPU_CLK_UNHALTED:100000:1", 0x13c, 0 },
		{ "core", "LLC_MISSES:6000:0x41", 0x412e, 0 },
		{ "core", "LLC_REFS:6000", 0x4f2e, 0 },
		{ "hsw", "l2_rqsts.all_code_rd", 0xe424, 0 },
		{ "hsw", "mem_load_uops_retired.l3_miss", 0x20d1, 0 },
		{ "hsw", "machine_clears.count", 0x10401c3, 0 },
		{ "skl", "L2_RQSTS:500:0x3f", 0x3f24, 0 },
		{ "skl", "LLC_MISSES", 0x412e, 0 },
		{ "skl", "CPU_CLK_UNHALTED:100000:thread_p", 0x3c, 0 },
		{ "skl", "UOPS_ISSUED:500:stall_cycles", 0x180010e, 0 },
		{ "skl", "cycle_activity.stalls_l3_miss", 0x60006a3, 0 },
		{ "skl", "frontend_retired.dsb_miss", 0x1c6, 0x11 },
		{ "icl", "CPU_CLK_UNHALTED", 0x3c, 0 },
		{ "icl", "dtlb_load_misses.walk_completed", 0xe08, 0 },
		{ "icl", "topdown.slots_p", 0x1a4, 0 },
		{ "skl", "inst_retired.any", 0xc0, 0 },
		{ "skl", "cpu_clk_unhalted.thread", 0x3c, 0 },
		{ "skl", "cpu_clk_unhalted.ref_tsc", 0x300, 0 },
		{ "icl", "cpu_clk_unhalted.thread", 0x3c, 0 },
		{ "spr", "INST_RETIRED", 0xc0, 0 },
		{ "spr", "inst_retired.any", 0xc0, 0 },
		{ "spr", "cpu_clk_unhalted.thread", 0x3c, 0 },
		{ "spr", "INST_RETIRED_ANY_P", 0xc0, 0 },
		{ "spr", "dtlb_load_misses.walk_completed", 0xe12, 0 },
		{ "spr", "br_misp_retired.all_branches", 0xc5, 0 },
		{ "amd64_fam17h_zen2", "CPU_CLK_UNHALTED", 0x76, 0 },
		{ "amd64_fam17h_zen2", "BR_MISS_PRED_RETIRED", 0xc3, 0 },
		{ "amd64_fam17h_zen2", "LS_DISPATCH:500:1", 0x129, 0 },
		{ "amd64_fam19h_zen3", "RETIRED_OPS", 0xc1, 0 },
		{ "amd64_fam19h_zen3", "IC_TAG_HIT_MISS:500:0x18", 0x10000188e, 0 },
		{ "amd64_fam19h_zen3", "OP_CACHE_HIT_MISS.OC_MISS", 0x20000048f, 0 },
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_succeeds(parse_on(cases[i].cpu_type, cases[i].spec, &events));
		if (attr_of(&events)->config != cases[i].config)
			fail_msg("%s on %s is 0x%llx", cases[i].spec, cases[i].cpu_type,
				 attr_of(&events)->config);
		assert_int_equal(attr_of(&events)->config1, cases[i].config1);
		assert_int_equal(attr_of(&events)->type, PERF_TYPE_RAW);
	}
}

/* The daemon is given the full form, so it must mean what the user typed. */
static void check_full_form(const char *cpu_type, const char *name, const char *mask)
{
	_cleanup_(event_vec_free) event_vec first = { 0 };
	_cleanup_(event_vec_free) event_vec second = { 0 };
	_cleanup_free_ char *spec = xformat("%s:500:%s", name, mask);

	assert_succeeds(parse_on(cpu_type, spec, &first));
	assert_succeeds(parse_on(cpu_type, first.items[0].spec, &second));
	assert_string_equal(first.items[0].spec, second.items[0].spec);
	assert_memory_equal(attr_of(&first), attr_of(&second), sizeof(struct perf_event_attr));
}

static void every_listed_default_and_number_is_accepted(void **state)
{
	static const char *const types[] = { "core", "hsw", "skl", "icl", "amd64_fam19h_zen3" };

	need_x86_tables();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		_cleanup_(catalogue_free) struct catalogue all = { 0 };

		assert_succeeds(catalogue_load(&(struct event_machine){ .cpu_type = types[i] },
					       NULL, &all));
		assert_true(all.entries.count > 50);
		vec_for_each(entry, &all.entries) {
			if (entry->details.has_default)
				check_full_form(types[i], entry->name, "");
			vec_for_each(mask, &entry->details.masks) {
				_cleanup_free_ char *number = xformat("%u", mask->value);

				if (mask->plain)
					check_full_form(types[i], entry->name, number);
			}
		}
	}
}

static void masks_are_described_and_wrong_ones_get_the_choices(void **state)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };

	assert_succeeds(parse_on("core", "L2_RQSTS:500:0xc0,L2_RQSTS:500", &events));
	assert_string_equal(events.items[0].unit_mask_description, "Both cores");
	assert_string_equal(events.items[1].unit_mask_description, "multiple flags");
	assert_int_equal(events.items[1].unit_mask, 0x7f);

	assert_fails_with(parse_on("core", "L2_RQSTS:500:0x100", &events), "0xc0 BOTH_CORES");
	assert_fails_with(parse_on("core", "L2_RQSTS:500:slef", &events), "did you mean 'SELF'");
	assert_fails_with(parse_on("core", "L2_RQSTS:500:self+u=1", &events),
			  "invalid unit mask u=1");
	assert_fails_with(parse_on("core", "CPU_CLK_UNHALTED:500:3", &events),
			  "invalid unit mask 3");
	assert_fails_with(parse_on("core", "INST_RETIRED_ANY_P:500:2", &events),
			  "chooses the mask");
	assert_fails_with(parse_on("core", "inst_retired.lods", &events), "did you mean 'LOADS'");
	assert_fails_with(parse_on("core", "L2_RQST:500", &events), "did you mean 'L2_RQSTS'");
	assert_fails_with(parse_on("core", "L2_RQSTS:499", &events), "below the minimum 500");
	assert_fails_with(parse_on("icl", "L2_RQSTS:500", &events), "no default unit mask");
	assert_fails_with(parse_on("skl", "FRONTEND_RETIRED:500:1", &events), "(by name only)");
	assert_fails_with(
		parse_on("skl", "UOPS_ISSUED:500:any,UOPS_ISSUED:500:stall_cycles", &events),
		"NAME.MASK");
	assert_fails_with(parse_on("skylak", "L2_RQSTS", &events), "amd64_fam19h_zen3");
}

static void bad_specs_are_refused_and_leave_the_list_alone(void **state)
{
	static const char *const cases[][2] = {
		{ "cpu-clok", "did you mean 'cpu-clock'" },
		{ "cpu-clock:9999", "below the minimum 10000" },
		{ "cycles:499", "below the minimum 500" },
		{ "cpu-clock:many", "invalid count 'many'" },
		{ "cpu-clock:0", "invalid count" },
		{ "cpu-clock:-1", "invalid count" },
		{ "cpu-clock:9223372036854775808", "invalid count" },
		{ "cpu-clock:10000:1", "has no unit masks" },
		{ "cpu-clock:10000:0:2", "invalid kernel flag" },
		{ "cpu-clock:10000:0:0:0", "would count nothing" },
		{ "cpu-clock:10000:0:1:1:1", "too many fields" },
		{ "cpu-clock:p", "no precise mode" },
		{ "cycles:uP", "unknown flags 'uP'" },
		{ "sched:sched_switch", "tracepoint:sched:sched_switch" },
		{ "cycles:pppp", "more precision" },
		{ "cs,", "name is missing" },
		{ "cs,faults:2", "must be distinct" },
		{ "software/config=1", "closing slash" },
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };

	assert_succeeds(event_vec_parse(&events, "page-faults:1", EVENT_SAMPLED));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_fails_with(event_vec_parse(&events, cases[i][0], EVENT_SAMPLED),
				  cases[i][1]);
		assert_int_equal(events.count, 1);
	}
}

static void ocount_specs_have_no_count(void **state)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };

	assert_succeeds(
		event_vec_parse(&events, "faults:0:0:1,faults:0:1:0", EVENT_COUNTED_OCOUNT));
	assert_true(!events.items[0].kernel && events.items[0].user);
	assert_true(events.items[1].kernel && !events.items[1].user);
}

static void random_specs_parse_again_or_are_refused(void **state)
{
	static const char *const pieces[] = {
		"cycles", "L2_RQSTS", "r1", "software", "self", "config=1", "u", "p", "0", "1",
		"500",	  "0x41",     ":",  ":",	":",	"/",	    ",", "+", ".", "=",
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };
	_cleanup_(event_vec_free) event_vec again = { 0 };
	uint64_t seed = 3;
	int accepted = 0;

	for (int round = 0; round < 4000; round++) {
		_cleanup_free_ char *text = xstrdup(pieces[next_random(&seed) % 4]);

		for (uint64_t n = next_random(&seed) % 7; n; n--)
			append_format(&text, "%s", pieces[next_random(&seed) % ARRAY_SIZE(pieces)]);

		_cleanup_(error_freep) struct error *err = parse_on("core", text, &events);
		if (err)
			continue;
		accepted++;
		assert_succeeds(parse_on("core", events.items[0].spec, &again));
		assert_memory_equal(attr_of(&events), attr_of(&again),
				    sizeof(struct perf_event_attr));
		assert_int_equal(events.items[0].period, again.items[0].period);
	}
	assert_true(accepted > 300);
}

/* The sysfs of a CPU with two types of core, two memory controllers and an energy meter. */
static int make_hybrid_sysfs(void **state)
{
	static const char *const files[][2] = {
		{ "cpu_atom/type", "10" },
		{ "cpu_atom/cpus", "4-5,7" },
		{ "cpu_atom/format/event", "config:0-7" },
		{ "cpu_atom/events/topdown-retiring", "event=0xc2" },
		{ "cpu_core/type", "4" },
		{ "cpu_core/cpus", "0-3" },
		{ "cpu_core/format/event", "config:0-7,32-35" },
		{ "cpu_core/format/umask", "config:8-15" },
		{ "cpu_core/format/inv", "config:23" },
		{ "cpu_core/format/ldlat", "config1:0-15" },
		{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
		{ "cpu_core/events/topdown-retiring", "event=0x00,umask=0x80" },
		{ "power/type", "20" },
		{ "power/cpumask", "0" },
		{ "power/format/event", "config:0-7" },
		{ "power/events/energy-pkg", "event=0x02" },
		{ "power/events/energy-pkg.scale", "0.25" },
		{ "power/events/energy-pkg.unit", "Joules" },
		{ "uncore_imc_0/type", "30" },
		{ "uncore_imc_0/cpumask", "0" },
		{ "uncore_imc_1/type", "31" },
		{ "uncore_imc_1/cpumask", "0" },
	};
	char *folder = mkdtemp(xstrdup("/tmp/sonde-sysfs.XXXXXX"));

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		_cleanup_free_ char *path = xformat("%s/%s", folder, files[i][0]);
		_cleanup_free_ char *parent = xmemdup0(path, path_base(path) - path - 1);

		assert_succeeds(make_folders(parent, 0755));
		assert_succeeds(file_replace(path, files[i][1], strlen(files[i][1]), 0644));
	}
	*state = folder;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int remove_sysfs(void **state)
{
	_cleanup_free_ char *folder = *state;

	return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct error *parse_in(void **state, const char *text, event_vec *events)
{
	event_vec_free(events);
	return event_vec_parse_for(&(struct event_machine){ .pmu_folder = *state }, events, text,
				   EVENT_SAMPLED);
}

static void hybrid_events_open_on_each_type_of_core(void **state)
{
	static const struct {
		const char *spec;
		uint32_t atom_type, core_type;
		uint64_t atom_config, core_config;
	} cases[] = {
		{ "instructions", 0, 0, 0xa00000001, 0x400000001 },
		{ "LLC-loads", 3, 3, 0xa00000002, 0x400000002 },
		{ "r3c", 10, 4, 0x3c, 0x3c },
		{ "cpu/event=0x3c/", 10, 4, 0x3c, 0x3c },
		{ "topdown-retiring", 10, 4, 0xc2, 0x8000 },
	};
	_cleanup_(event_vec_free) event_vec events = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_succeeds(parse_in(state, cases[i].spec, &events));
		assert_int_equal(events.items[0].encodings.count, 2);

		const struct event_encoding *atom = events.items[0].encodings.items,
					    *core = atom + 1;
		assert_int_equal(atom->attr.type, cases[i].atom_type);
		assert_int_equal(atom->attr.config, cases[i].atom_config);
		assert_int_equal(atom->cpus.words[0], 0xb0);
		assert_int_equal(core->attr.type, cases[i].core_type);
		assert_int_equal(core->attr.config, cases[i].core_config);
		assert_int_equal(core->cpus.words[0], 0x0f);
	}
	assert_succeeds(parse_in(state, "cpu-clock", &events));
	assert_int_equal(events.items[0].encodings.count, 1);
}

static void sysfs_terms_fill_the_bits_that_the_kernel_names(void **state)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };

	assert_succeeds(
		parse_in(state, "cpu_core/event=0x18e,umask=7,inv,period=900/u,cs", &events));
	assert_int_equal(events.count, 2);
	assert_int_equal(attr_of(&events)->config, 0x10080078e);
	assert_int_equal(events.items[0].period, 900);
	assert_false(events.items[0].kernel);

	assert_succeeds(parse_in(state, "cpu_core/mem-loads,ldlat=30,name=slow/:1000", &events));
	assert_string_equal(events.items[0].name, "slow");
	assert_string_equal(events.items[0].spec,
			    "cpu_core/mem-loads,ldlat=30,name=slow/:1000:0:1:1");
	assert_int_equal(attr_of(&events)->config, 0x1cd);
	assert_int_equal(attr_of(&events)->config1, 30);

	assert_succeeds(parse_in(state, "power/energy-pkg/", &events));
	assert_true(events.items[0].encodings.items[0].shared);
	assert_true(events.items[0].scale == 0.25);
	assert_string_equal(events.items[0].scaled_unit, "Joules");

	assert_succeeds(parse_in(state, "uncore_imc/config=4/", &events));
	assert_int_equal(events.items[0].encodings.count, 2);

	assert_fails_with(parse_in(state, "cpu_atom/event=0x100/", &events), "the most is 0xff");
	assert_fails_with(parse_in(state, "cpu_core/umsk=1/", &events), "did you mean 'umask'");
	assert_fails_with(parse_in(state, "cpu_core/event=x/", &events), "invalid value 'x'");
	assert_fails_with(parse_in(state, "cpu_core/event=1,period=9/", &events),
			  "below the minimum");
	assert_fails_with(parse_in(state, "powr/event=1/", &events), "did you mean 'power'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bad_specs_are_refused_and_leave_the_list_alone),
		cmocka_unit_test(ocount_specs_have_no_count),
		cmocka_unit_test(hybrid_events_open_on_each_type_of_core),
		cmocka_unit_test(sysfs_terms_fill_the_bits_that_the_kernel_names),
		cmocka_unit_test(generic_and_raw_events_have_the_kernels_codes),
		cmocka_unit_test(flags_have_oprofiles_form_and_perfs),
		cmocka_unit_test(model_events_have_the_vendors_codes),
		cmocka_unit_test(every_listed_default_and_number_is_accepted),
		cmocka_unit_test(masks_are_described_and_wrong_ones_get_the_choices),
		cmocka_unit_test(random_specs_parse_again_or_are_refused),
	};

	return cmocka_run_group_tests(tests, make_hybrid_sysfs, remove_sysfs);
}
