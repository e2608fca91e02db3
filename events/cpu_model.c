#include "events/cpu_model.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#include "events/spec.h"
#include "lib/base/suggest.h"

#define FORCED_MODEL "LIBPFM_FORCE_PMU"

static const struct {
	const char *oprofile, *libpfm;
} old_cpu_types[] = {
	{ "i386/core_2", "core" },
	{ "i386/atom", "atom" },
	{ "i386/core_i7", "nhm" },
	{ "i386/nehalem", "nhm" },
	{ "i386/westmere", "wsm" },
	{ "i386/sandybridge", "snb" },
	{ "i386/ivybridge", "ivb" },
	{ "i386/haswell", "hsw" },
	{ "i386/broadwell", "bdw" },
	{ "i386/skylake", "skl" },
	{ "i386/silvermont", "slm" },
	{ "i386/goldmont", "glm" },
	{ "x86-64/hammer", "amd64_k8_revf" },
	{ "x86-64/family10", "amd64_fam10h_barcelona" },
	{ "x86-64/family11h", "amd64_fam11h_turion" },
	{ "x86-64/family12h", "amd64_fam12h_llano" },
	{ "x86-64/family14h", "amd64_fam14h_bobcat" },
	{ "x86-64/family15h", "amd64_fam15h_interlagos" },
	{ "arm/armv8-ca53", "arm_ac53" },
	{ "arm/armv8-ca57", "arm_ac57" },
};

/* Its tables take milliseconds to relocate, which commands that need no model should not pay. */
static struct {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_terminate) *terminate;
	__typeof__(pfm_strerror) *strerror;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

static struct error *start_library(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);

#define LOAD(name) (pfm.name = dlsym(library, "pfm_" #name))
	if (!library || !LOAD(initialize) || !LOAD(terminate) || !LOAD(strerror) ||
	    !LOAD(get_pmu_info) || !LOAD(get_event_next) || !LOAD(get_event_info) ||
	    !LOAD(get_event_attr_info) || !LOAD(get_os_event_encoding))
		return error_hint(error_new("cannot load the CPUs' event tables: %s", dlerror()),
				  "install the package libpfm4");
#undef LOAD

	int status = pfm.initialize();
	return status == PFM_SUCCESS ? NULL
				     : error_new("cannot start libpfm4: %s", pfm.strerror(status));
}

static bool is_cpu_model(int pmu, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return pfm.get_pmu_info(pmu, info) == PFM_SUCCESS && info->type == PFM_PMU_TYPE_CORE;
}

static struct cpu_model model_of(const pfm_pmu_info_t *info)
{
	return (struct cpu_model){ .name = info->name,
				   .description = info->desc,
				   .first_event = info->nevents ? info->first_event : -1,
				   .counters = info->num_cntrs + info->num_fixed_cntrs };
}

/* Kept from the first start, since a model that was forced stays marked as present. */
static struct error *find_native_model(struct cpu_model *ret)
{
	static struct cpu_model native = { .first_event = -1 };
	static bool started;
	pfm_pmu_info_t info;
	int most = 0;

	*ret = native;
	if (started)
		return NULL;

	struct error *err = start_library();
	if (err)
		return err;
	started = true;
	/* Intel's few architectural events are present beside the model's own. */
	for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		if (is_cpu_model(pmu, &info) && info.is_present && info.nevents > most) {
			most = info.nevents;
			*ret = native = model_of(&info);
		}
	}
	return NULL;
}

/* The environment is libpfm4's only way to use a model that it did not detect. */
static void force_model(const char *name)
{
	_cleanup_free_ char *before = NULL;

	replace_string(&before, getenv(FORCED_MODEL));
	setenv(FORCED_MODEL, name, true);
	pfm.terminate();
	pfm.initialize();
	if (before)
		setenv(FORCED_MODEL, before, true);
	else
		unsetenv(FORCED_MODEL);
}

static const char *libpfm_name(const char *cpu_type)
{
	for (size_t i = 0; i < ARRAY_SIZE(old_cpu_types); i++) {
		const char *old = old_cpu_types[i].oprofile;

		if (event_names_equal(cpu_type, old) ||
		    event_names_equal(cpu_type, strchr(old, '/') + 1))
			return old_cpu_types[i].libpfm;
	}
	return cpu_type;
}

struct error *cpu_model_open(const char *cpu_type, struct cpu_model *ret)
{
	_cleanup_free_ char *choices = NULL;
	struct suggestion near = { .typed = cpu_type };
	pfm_pmu_info_t info;

	struct error *err = find_native_model(ret);
	if (err || !cpu_type)
		return err;
	for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		if (!is_cpu_model(pmu, &info) || !info.nevents)
			continue;
		if (event_names_equal(info.name, libpfm_name(cpu_type)) ||
		    event_names_equal(info.desc, cpu_type)) {
			if (!info.is_present)
				force_model(info.name);
			is_cpu_model(pmu, &info);
			*ret = model_of(&info);
			return NULL;
		}
		suggestion_offer(&near, info.name);
		append_format(&choices, " %s", info.name);
	}
	return error_hint(suggestion_hint(&near, error_new("unknown CPU type '%s'", cpu_type)),
			  "the types are:%s", choices ? choices : " none");
}

int cpu_model_next(int index)
{
	return pfm.get_event_next(index);
}

static pfm_event_info_t event_info(int index)
{
	pfm_event_info_t info = { .size = sizeof(info), .name = "", .desc = "" };

	pfm.get_event_info(index, PFM_OS_NONE, &info);
	return info;
}

const char *cpu_model_event_name(int index)
{
	return event_info(index).name;
}

uint64_t cpu_model_event_code(const struct cpu_model *model, const struct perf_event_attr *attr)
{
	if (attr->type != PERF_TYPE_RAW || !model->name || skip_prefix(model->name, "arm_"))
		return attr->config;
	/* AMD's codes go on in bits 32 to 35. */
	if (skip_prefix(model->name, "amd64"))
		return (attr->config & 0xff) | ((attr->config >> 24) & 0xf00);
	return attr->config & 0xff;
}

/*
 * libpfm4 gives two of Sapphire Rapids' fixed counters codes that Linux 6.1 would put on a general
 * counter, where they mean nothing.  The kernel knows them by their architectural codes.
 */
static uint64_t as_kernel_knows_it(const struct cpu_model *model, uint64_t config)
{
	uint64_t code = config & 0xffff, rest = config - code;

	if (!streq(model->name, "spr"))
		return config;
	return rest | (code == 0x1c0 ? 0xc0 : code == 0x200 ? 0x3c : code);
}

const char *model_event_encode(const struct cpu_model *model, const struct model_event *event,
			       const char *masks, struct perf_event_attr *ret)
{
	/* libpfm4 may have been built with a larger perf_event_attr than sonde. */
	union {
		struct perf_event_attr attr;
		char room[512];
	} encoded = { .room = { 0 } };
	pfm_perf_encode_arg_t request = { .attr = &encoded.attr, .size = sizeof(request) };

	if (!masks)
		masks = event->default_mask.name;

	_cleanup_free_ char *text = xformat("%s::%s%s%s", model->name, event->name,
					    masks ? ":" : "", masks ? masks : "");
	int status =
		pfm.get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	if (status != PFM_SUCCESS)
		return pfm.strerror(status);
	*ret = (struct perf_event_attr){ .type = encoded.attr.type,
					 .config = as_kernel_knows_it(model, encoded.attr.config),
					 .config1 = encoded.attr.config1,
					 .config2 = encoded.attr.config2 };
	return NULL;
}

static bool is_plain(const struct perf_event_attr *attr)
{
	return !config_extra_bits(attr->config) && !attr->config1;
}

static void add_mask(const struct cpu_model *model, struct model_event *event,
		     const pfm_event_attr_info_t *info)
{
	struct model_mask mask = { .name = info->name, .description = info->desc };
	struct perf_event_attr attr = { 0 };
	bool encodes = !model_event_encode(model, event, info->name, &attr);

	/* The encoding has the defaults of other groups of masks too, so the code is preferred. */
	mask.plain =
		info->code <= UINT8_MAX &&
		(!encodes || (is_plain(&attr) && !(info->code & ~config_unit_mask(attr.config))));
	mask.value = mask.plain || !encodes ? (uint8_t)info->code : config_unit_mask(attr.config);
	vec_push(&event->masks, mask);
}

/* Where libpfm4 has no default: the only mask, or the one that narrows nothing. */
static void choose_default(const struct cpu_model *model, struct model_event *event)
{
	struct perf_event_attr attr = { 0 };

	event->has_default = !model_event_encode(model, event, NULL, &attr);
	vec_for_each(mask, &event->masks) {
		if (!event->has_default &&
		    (event->masks.count == 1 || (mask->plain && !mask->value)) &&
		    !model_event_encode(model, event, mask->name, &attr)) {
			event->has_default = true;
			event->default_mask.name = mask->name;
		}
	}
	if (event->has_default && event->masks.count) {
		event->default_mask.value = config_unit_mask(attr.config);
		event->default_mask.plain = is_plain(&attr);
	}
}

/* An alias has no masks of its own, but takes those of the event that it stands for. */
static pfm_event_info_t owner_of_masks(const struct cpu_model *model, const pfm_event_info_t *info)
{
	cpu_model_for_each(index, model) {
		if (!info->equiv)
			break;
		if (streq(cpu_model_event_name(index), info->equiv))
			return event_info(index);
	}
	return *info;
}

void model_event_load(const struct cpu_model *model, int index, struct model_event *ret)
{
	pfm_event_info_t info = event_info(index);
	pfm_event_info_t owner = owner_of_masks(model, &info);

	*ret = (struct model_event){ .name = info.name,
				     .description = info.desc,
				     .code = info.code,
				     .precise = owner.is_precise };
	for (int i = 0; i < owner.nattrs; i++) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };

		if (pfm.get_event_attr_info(owner.idx, i, PFM_OS_NONE, &attribute) == PFM_SUCCESS &&
		    attribute.type == PFM_ATTR_UMASK)
			add_mask(model, ret, &attribute);
	}
	choose_default(model, ret);
	/* In Intel's tables, the code of an event with one fixed mask includes it. */
	if (!skip_prefix(model->name, "amd64"))
		ret->code = cpu_model_event_code(
			model,
			&(struct perf_event_attr){ .type = PERF_TYPE_RAW, .config = info.code });
}

void model_event_free(struct model_event *event)
{
	vec_free(&event->masks);
}
