/* sonde events and ophelp: what can be counted, and how it is encoded. */
#include <ctype.h>
#include <inttypes.h>

#include "ctl/commands.h"
#include "events/listing.h"
#include "events/spec.h"

enum {
	KEY_FORMAT = CLI_LONG_ONLY,
	KEY_ENCODE,
	KEY_CALLGRAPH,
};

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_XML,
};

enum {
	CALLGRAPH_COUNT_FACTOR = 15, /* OProfile's, for the minimum count with call graphs */
	DEFAULT_CYCLES_COUNT = 100000,
	DEFAULT_CLOCK_COUNT = 1000000,
};

static struct error *list(const struct event_machine *machine, const char *pattern, int format)
{
	static void (*const printers[])(FILE *, const struct catalogue *) = {
		[FORMAT_TEXT] = listing_print_text,
		[FORMAT_JSON] = listing_print_json,
		[FORMAT_XML] = listing_print_xml,
	};
	_cleanup_(catalogue_free) struct catalogue catalogue = { 0 };

	struct error *err = catalogue_load(machine, pattern, &catalogue);
	if (!err)
		printers[format](stdout, &catalogue);
	return err;
}

/* An unknown type is refused even where the events asked about need no table. */
static struct error *choose_cpu_type(struct event_machine *machine, const char *cpu_type)
{
	struct cpu_model model;

	machine->cpu_type = cpu_type;
	return cpu_model_open(cpu_type, &model);
}

static struct error *parse_listing_options(const struct cli *cli, struct event_machine *machine,
					   int *format)
{
	struct error *err = NULL;

	vec_for_each(arg, &cli->options) {
		if (!err && streq(arg->option->name, "cpu-type"))
			err = choose_cpu_type(machine, arg->value);
		if (!err && streq(arg->option->name, "format"))
			err = cli_choice(arg, (const char *[]){ "text", "json", NULL }, format);
	}
	return err;
}

struct error *events_list(const struct cli *cli)
{
	struct event_machine machine = { 0 };
	int format = FORMAT_TEXT;

	if (cli->word_count > 1)
		return cli_usage_error(cli, "give one pattern");

	struct error *err = parse_listing_options(cli, &machine, &format);
	return err ?: list(&machine, cli->words[0], format);
}

static struct error *run_events(struct cli *cli)
{
	_cleanup_(event_vec_free) event_vec events = { 0 };
	struct event_machine machine = { 0 };
	int format = FORMAT_TEXT;
	struct error *err = parse_listing_options(cli, &machine, &format);

	vec_for_each(arg, &cli->options) {
		if (arg->key == KEY_ENCODE && !err)
			err = event_vec_parse_for(&machine, &events, arg->value, EVENT_SAMPLED);
	}
	if (err)
		return err;
	if (event_vec_has_probes(&events))
		return error_hint(error_new("a probe has no encoding until it is set"),
				  "'sonde probes' describes probes");
	if (cli->word_count > !events.count)
		return cli_usage_error(cli, "give one pattern, or --encode without any");
	if (!events.count)
		return list(&machine, cli->words[0], format);
	vec_for_each(event, &events)
		listing_print_encodings(stdout, event, format == FORMAT_JSON);
	return NULL;
}

const struct command command_events = {
	.name = "events",
	.summary = "list the events that can be sampled or counted",
	.usage = "[OPTION]... [PATTERN | --encode SPEC]",
	.description =
		"Lists this CPU's events with their unit masks, then the generic and the kernel's.\n"
		"PATTERN is a glob, or a word to find in names and descriptions.\n"
		"An event is given to ctl, record and stat as NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]].\n",
	.options =
		(const struct cli_option[]){
			{ "cpu-type", 'c', "TYPE", "another CPU's events, such as core or skl" },
			{ "encode", KEY_ENCODE, "SPEC", "show what the kernel would be asked for" },
			{ "format", KEY_FORMAT, "FORMAT", "text (the default) or json" },
			{ 0 },
		},
	.examples = "  sonde events cache\n"
		    "  sonde events --cpu-type=amd64_fam19h_zen3 'RETIRED_*'\n"
		    "  sonde events --cpu-type=core --encode L2_RQSTS:500:0xc0\n",
	.run = run_events,
};

struct ophelp {
	struct event_machine machine;
	int action; /* its option's letter, or 0 */
	int format;
	enum event_use use;
	uint64_t callgraph;
	event_vec events;
};

static struct error *print_cpu_type(const struct ophelp *request)
{
	struct cpu_model model;
	unsigned mhz;

	struct error *err = cpu_model_open(request->machine.cpu_type, &model);
	if (err)
		return err;

	_cleanup_free_ char *name = model.name ? xstrdup(model.description) : event_cpu_name(&mhz);
	puts(name);
	return NULL;
}

static struct error *print_default_event(struct ophelp *request)
{
	if (!request->machine.cpu_type && event_vec_add_default(&request->events))
		printf("cpu-clock:%d:0:1:1\n", DEFAULT_CLOCK_COUNT);
	else
		printf("CPU_CLK_UNHALTED:%d:0:1:1\n", DEFAULT_CYCLES_COUNT);
	return NULL;
}

static struct error *print_code(struct ophelp *request, const char *name)
{
	_cleanup_(catalogue_free) struct catalogue catalogue = { 0 };

	struct error *err = catalogue_load(&request->machine, NULL, &catalogue);
	if (err)
		return err;
	vec_for_each(entry, &catalogue.entries) {
		if (event_names_equal(entry->name, name)) {
			printf("%" PRIu64 "\n", entry->code);
			return NULL;
		}
	}
	/* The other spellings of a name. */
	err = event_vec_parse_for(&request->machine, &request->events, name, EVENT_COUNTED);
	vec_for_each(event, &request->events)
		printf("%" PRIu64 "\n",
		       cpu_model_event_code(&catalogue.model, &event->encodings.items[0].attr));
	return err;
}

/* The kernel assigns the real counters, so the numbers are only the events' places. */
static struct error *print_counters(const struct ophelp *request)
{
	vec_for_each(event, &request->events) {
		uint64_t minimum = event_minimum_count(&event->encodings.items[0].attr) *
				   (request->callgraph ? CALLGRAPH_COUNT_FACTOR : 1);

		if (event->period && event->period < minimum)
			return error_new("count %" PRIu64
					 " for event %s is below the minimum %" PRIu64
					 " with call graphs",
					 event->period, event->name, minimum);
	}
	for (size_t i = 0; i < request->events.count; i++)
		printf("%zu%c", i, i + 1 < request->events.count ? ' ' : '\n');
	return NULL;
}

/* A mask that was given by name is printed so, since its number may be only a part of it. */
static struct error *print_unit_mask(const struct ophelp *request, const struct event *event)
{
	_cleanup_(event_spec_free) struct event_spec spec = { 0 };

	struct error *err = event_spec_parse(event->typed, request->use, &spec);
	if (!err && spec.mask && !isdigit((unsigned char)spec.mask[0]))
		puts(spec.mask);
	else if (!err)
		printf("%" PRIu64 "\n", event->unit_mask);
	return err;
}

static struct error *answer_about_specs(struct cli *cli, struct ophelp *request)
{
	if (!cli->word_count)
		return cli_usage_error(cli, "no events were given");
	for (char **word = cli->words; *word; word++) {
		struct error *err = event_vec_parse_for(&request->machine, &request->events, *word,
							request->use);
		if (err)
			return err;
	}
	if (request->action == 'e')
		return print_counters(request);
	if (request->events.count != 1)
		return cli_usage_error(cli, "give one event");

	const struct event *event = &request->events.items[0];
	if (request->action == 'u')
		return print_unit_mask(request, event);
	printf("%" PRIu32 "\n", config_extra_bits(event->encodings.items[0].attr.config));
	return NULL;
}

static struct error *answer_ophelp(struct cli *cli, struct ophelp *request)
{
	vec_for_each(arg, &cli->options) {
		struct error *err = NULL;

		if (arg->key == 'c')
			err = choose_cpu_type(&request->machine, arg->value);
		else if (arg->key == KEY_CALLGRAPH)
			err = cli_number(arg, 0, UINT32_MAX, &request->callgraph);
		else if (arg->key == 'i')
			request->use = EVENT_COUNTED_OCOUNT;
		else if (arg->key == 'X')
			request->format = FORMAT_XML;
		else
			request->action = arg->key;
		if (err)
			return err;
	}
	if (request->action == 'r')
		return print_cpu_type(request);
	if (request->action == 'd')
		return print_default_event(request);
	if (request->action)
		return answer_about_specs(cli, request);
	if (cli->word_count > 1)
		return cli_usage_error(cli, "give one event");
	if (cli->word_count)
		return print_code(request, cli->words[0]);
	return list(&request->machine, NULL, request->format);
}

static struct error *run_ophelp(struct cli *cli)
{
	struct ophelp request = { .use = EVENT_SAMPLED };
	struct error *err = answer_ophelp(cli, &request);

	event_vec_free(&request.events);
	return err;
}

const struct command command_ophelp = {
	.name = "ophelp",
	.usage = "[OPTION]... [NAME | SPEC...]",
	.description = "Lists the events, or prints the code of the one named.\n",
	.options =
		(const struct cli_option[]){
			{ "cpu-type", 'c', "TYPE", "use another CPU's events" },
			{ "get-cpu-type", 'r', NULL, "print the CPU's name" },
			{ "get-default-event", 'd', NULL, "print the default event" },
			{ "check-events", 'e', NULL,
			  "check each SPEC and print its counter's number" },
			{ "ignore-count", 'i', NULL, "the specs have no count" },
			{ "callgraph", KEY_CALLGRAPH, "DEPTH",
			  "ask for 15 times the minimum count" },
			{ "unit-mask", 'u', NULL, "print SPEC's unit mask" },
			{ "extra-mask", 'E', NULL, "print the other bits that SPEC's mask sets" },
			{ "xml", 'X', NULL, "list as XML" },
			{ "version", 'v', NULL, "show the version" },
			{ 0 },
		},
	.examples = "  ophelp --cpu-type=i386/core_2 --check-events L2_RQSTS:500:0xc0\n",
	.run = run_ophelp,
};
