/* sonde push: sends sessions to a fleet's server. */
#include "report/fleet/push.h"

#include "ctl/commands.h"
#include "lib/base/clock.h"
#include "lib/base/parse.h"
#include "lib/store/folder.h"

enum {
	KEY_SESSION_DIR = CLI_LONG_ONLY,
	KEY_HOST,
	KEY_SERVICE,
	KEY_LABEL,
	KEY_INTERVAL,
	KEY_RETRY_FOR,
	KEY_AGAIN,
	KEY_MAX_AGE,
	KEY_STATE_DIR,
	KEY_SCHEMA,
};

struct settings {
	struct push_job job;
	string_vec image_dirs;
	const struct cli_arg *schema;
};

static void settings_free(struct settings *settings)
{
	profile_spec_free(&settings->job.spec);
	string_vec_free(&settings->job.label_names);
	string_vec_free(&settings->job.label_values);
	string_vec_free(&settings->image_dirs);
}

static struct error *take_name(const struct cli_arg *arg, const char **ret)
{
	*ret = arg->value;
	return *arg->value ? NULL : cli_bad_value(arg, "a name");
}

static struct error *apply(const struct cli_arg *arg, struct settings *settings)
{
	struct push_job *job = &settings->job;

	switch (arg->key) {
	case KEY_SESSION_DIR:
		return take_name(arg, &job->request.folder);
	case KEY_HOST:
		return take_name(arg, &job->host);
	case KEY_SERVICE:
		return take_name(arg, &job->service);
	case KEY_STATE_DIR:
		return take_name(arg, &job->state_dir);
	case KEY_LABEL:
		return push_add_label(job, arg->value);
	case KEY_INTERVAL:
		return cli_duration(arg, &job->interval);
	case KEY_MAX_AGE:
		return cli_duration(arg, &job->max_age);
	case KEY_RETRY_FOR:
		return parse_duration(arg->value, &job->retry_for)
			       ? NULL
			       : cli_bad_value(arg, "a length of time, such as 0 or 5m");
	case 'p':
		split_list(arg->value, ',', &settings->image_dirs);
		break;
	case KEY_SCHEMA:
		settings->schema = arg;
		break;
	}
	job->follow |= arg->key == 'f';
	job->again |= arg->key == KEY_AGAIN;
	return NULL;
}

/* No message shows a word, which may be a URL with a password. */
static struct error *take_words(const struct cli *cli, struct push_job *job)
{
	struct error *err = NULL;

	for (char **word = cli->words; !err && *word; word++)
		if (skip_prefix(*word, "session:"))
			err = profile_spec_add(&job->spec, *word);
		else if (job->url)
			err = cli_usage_error(cli, "push takes one URL, and no spec but session:");
		else
			job->url = *word;
	return err || job->url ? err : cli_usage_error(cli, "name the server's URL");
}

static struct error *run(struct cli *cli)
{
	_cleanup_(settings_free) struct settings settings = {
		.job = { .request.folder = folder_for_reading(false),
			 .interval = 10 * NS_PER_SECOND,
			 .retry_for = 30 * NS_PER_SECOND,
			 .max_age = 3600 * NS_PER_SECOND },
	};
	struct error *err = take_words(cli, &settings.job);

	vec_for_each(arg, &cli->options)
		err = err ?: apply(arg, &settings);
	if (err)
		return err;
	if (settings.schema)
		return push_print_schema(stdout, settings.job.url, settings.schema->value);
	vec_push(&settings.image_dirs, NULL);
	settings.job.request.image_dirs = (const char *const *)settings.image_dirs.items;
	return push_run(&settings.job);
}

const struct command command_push = {
	.name = "push",
	.summary = "send sessions to ClickHouse or Pyroscope",
	.usage = "[OPTION]... [session:NAME] URL",
	.description =
		"Sends what the server lacks of the current and rotated sessions, as named stacks.\n"
		"URL is clickhouse://HOST:PORT/DATABASE or pyroscope://HOST:PORT, with +https\n"
		"before :// for TLS.  report and export read ClickHouse with --from=URL.\n\n"
		"Credentials come from SONDE_FLEET_USER, SONDE_FLEET_PASSWORD, SONDE_FLEET_TOKEN\n"
		"and SONDE_FLEET_TENANT, and a private authority's certificate from the file\n"
		"SONDE_FLEET_CA.  Or SONDE_FLEET_CREDENTIALS names a file with the lines user=,\n"
		"password=, token=, tenant= and ca=.\n",
	.options =
		(const struct cli_option[]){
			{ "host", KEY_HOST, "NAME",
			  "by default, the name of the host that recorded" },
			{ "service", KEY_SERVICE, "NAME",
			  "by default, each sample's systemd service, or else program" },
			{ "label", KEY_LABEL, "NAME=VALUE",
			  "a label of your own; may be repeated" },
			{ "follow", 'f', NULL,
			  "go on sending what the daemon records, until stopped" },
			{ "interval", KEY_INTERVAL, "TIME", "how often --follow sends (10s)" },
			{ "retry-for", KEY_RETRY_FOR, "TIME",
			  "without --follow, how long to wait for the server (30s)" },
			{ "again", KEY_AGAIN, NULL,
			  "send also what has been sent: Pyroscope may count it twice" },
			{ "session-dir", KEY_SESSION_DIR, "DIR", "where the sessions are" },
			{ "image-path", 'p', "DIRS",
			  "look for binaries and debug files in these folders too" },
			{ "max-age", KEY_MAX_AGE, "TIME",
			  "Pyroscope: the oldest that it takes (1h)" },
			{ "state-dir", KEY_STATE_DIR, "DIR",
			  "Pyroscope: where to note what was sent (~/.local/state/sonde)" },
			{ "schema", KEY_SCHEMA, "[CLUSTER]",
			  "ClickHouse: only print the SQL that creates the tables,\n"
			  "for one server or for a cluster" },
			{ 0 },
		},
	.examples =
		"  sonde push --label=release=1.4 clickhouse://db:8123/profiles\n"
		"  sonde push --follow pyroscope+https://profiles.example.org\n"
		"  sonde report -l --from=clickhouse://db:8123/profiles --since=1h 'host:web*'\n",
	.run = run,
};
