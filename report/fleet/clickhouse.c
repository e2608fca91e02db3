#include "report/fleet/clickhouse.h"

#include <ctype.h>

#include "lib/base/parse.h"

/* Only what every server since 18.16 has. */
static const struct definition {
	const char *name;
	const char *columns; /* NAME TYPE, with commas between */
	const char *version; /* of rows that agree in the key, the one with the highest stays */
	const char *keys;
	const char *shard; /* equal for rows that agree in the key */
} definitions[FLEET_TABLE_COUNT] = {
#define BY_ID "", "ORDER BY id", "id"
	[FLEET_EVENTS] = { "events",
			   "id UInt64,name String,spec String,description String,period UInt64,"
			   "frequency UInt32,unit_mask UInt64,unit_mask_description String,"
			   "in_kernel UInt8,in_user UInt8,unit String,weighted UInt8",
			   BY_ID },
	[FLEET_IMAGES] = { "images",
			   "id UInt64,kind String,path String,identity String,size UInt64", BY_ID },
	[FLEET_FRAMES] = { "frames",
			   "id UInt64,image UInt64,image_offset UInt64,address UInt64,"
			   "function_address UInt64,function_size UInt64,has_symbols UInt8,name String,"
			   "functions Array(String),files Array(String),lines Array(UInt32),"
			   "function_files Array(String),function_lines Array(UInt32)",
			   BY_ID },
	[FLEET_STACKS] = { "stacks", "id UInt64,ending UInt8,frames Array(UInt64)", BY_ID },
	[FLEET_SAMPLES] = { "samples",
			    "day Date,time UInt64,host String,session String,"
			    "label_names Array(String),label_values Array(String),batch UInt32,"
			    "line UInt32,service String,event UInt64,program UInt64,process String,"
			    "comm String,pid UInt32,tid UInt32,cgroup String,stack UInt64,"
			    "ending UInt8,frame UInt64,count UInt64,weight UInt64",
			    "batch", "PARTITION BY day ORDER BY (host, time, session, line)",
			    "cityHash64(host)" },
	[FLEET_BATCHES] = { "batches",
			    "day Date,time UInt64,host String,session String,"
			    "label_names Array(String),label_values Array(String),batch UInt32,"
			    "began UInt64,slice_length UInt64,separate UInt32,kernel String,"
			    "architecture String,cpu_name String,target String,cpu_mhz UInt32,"
			    "cpu_count UInt32,user_only UInt8,lacks Array(String),"
			    "loss_events Array(UInt64),loss_causes Array(UInt32),"
			    "loss_counts Array(UInt64),timed_events Array(UInt64),"
			    "enabled Array(UInt64),running Array(UInt64)",
			    "", "PARTITION BY day ORDER BY (host, session, batch)",
			    "cityHash64(host)" },
};

void clickhouse_close(struct clickhouse *clickhouse)
{
	http_close(clickhouse->http);
	http_reply_free(&clickhouse->reply);
}

/* Old servers answer 500 to nearly every error, so the code in the text decides. */
static bool may_pass(const struct http_reply *reply)
{
	/* clang-format off */
	static const long codes[] = {
		3, 32,			/* a connection between servers broke */
		57, 82,			/* another host is creating the same table or database */
		159, 209, 210, 279,	/* timeouts and the network */
		201, 202, 241, 243, 252,/* quota, queries, memory, disk, parts */
		225, 242, 285, 319, 999,/* replication */
		236, 394,		/* it is shutting down */
	};
	/* clang-format on */
	const char *number = skip_prefix(reply->body.items, "Code: ");

	if (!number)
		return reply->status >= 500 || reply->status == 408 || reply->status == 429;
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		if (strtol(number, NULL, 10) == codes[i])
			return true;
	return false;
}

static struct error *post(struct clickhouse *clickhouse, const struct http_request *request)
{
	struct http_reply *reply = &clickhouse->reply;
	struct error *err =
		clickhouse->http ? NULL : http_open(clickhouse->server, &clickhouse->http);

	err = err ?: http_post(clickhouse->http, request, reply);
	if (err || reply->status == 200)
		return err;
	return http_refusal(clickhouse->http, reply, may_pass(reply));
}

/* Without waiting for its end, a statement may fail after the status has said 200. */
static struct error *run(struct clickhouse *clickhouse, const char *database, const char *sql)
{
	_cleanup_free_ char *target =
		xformat("/?wait_end_of_query=1%s%s", database ? "&database=" : "", database ?: "");

	return post(clickhouse, &(struct http_request){ target, sql, strlen(sql), HTTP_PLAIN });
}

struct error *clickhouse_select(struct clickhouse *clickhouse, struct cursor *ret,
				const char *format, ...)
{
	va_list args;

	va_start(args, format);
	_cleanup_free_ char *sql = xvformat(format, args);
	va_end(args);
	append_format(&sql, " FORMAT RowBinary");

	struct error *err = run(clickhouse, clickhouse->server->database, sql);
	*ret = cursor_of(clickhouse->reply.body.items, err ? 0 : clickhouse->reply.body.count);
	return err;
}

struct error *clickhouse_check_answer(const struct clickhouse *clickhouse,
				      const struct cursor *rows)
{
	if (!rows->failed && !rows->left)
		return NULL;
	return error_hint(error_new("cannot understand the answer of %s", clickhouse->server->name),
			  "check that this is ClickHouse's HTTP port");
}

struct error *clickhouse_insert(struct clickhouse *clickhouse, enum fleet_table table,
				const row_binary *rows)
{
	_cleanup_(string_vec_free) string_vec columns = { 0 };
	_cleanup_free_ char *sql = xformat("INSERT INTO %s ", definitions[table].name);

	split_list(definitions[table].columns, ',', &columns);
	vec_for_each(column, &columns)
		append_format(&sql, "%c%.*s", column == columns.items ? '(' : ',',
			      (int)strcspn(*column, " "), *column);
	append_format(&sql, ") FORMAT RowBinary");

	/* A Distributed table would otherwise answer before the shards have the rows. */
	_cleanup_free_ char *query = http_escaped(sql);
	_cleanup_free_ char *target =
		xformat("/?wait_end_of_query=1&insert_distributed_sync=1&database=%s&query=%s",
			clickhouse->server->database, query);
	return post(clickhouse,
		    &(struct http_request){ target, rows->items, rows->count, HTTP_GZIP_ENCODING });
}

char *clickhouse_literal(const char *text)
{
	char *literal = xcalloc(strlen(text) + 1, 4), *end = literal;

	*end++ = '\'';
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (isascii(*at) && isalnum(*at))
			*end++ = (char)*at;
		else
			end += sprintf(end, "\\x%02x", *at);
	*end = '\'';
	return literal;
}

static char *creation(const struct definition *table, const char *database, const char *cluster)
{
	_cleanup_(string_vec_free) string_vec columns = { 0 };
	char *sql = xformat("CREATE TABLE IF NOT EXISTS `%s`.%s", database, table->name);

	if (cluster)
		append_format(&sql, "_local ON CLUSTER %s", cluster);
	split_list(table->columns, ',', &columns);
	vec_for_each(column, &columns)
		append_format(&sql, "%s\n  %s", column == columns.items ? " (" : ",", *column);
	if (cluster)
		append_format(&sql,
			      "\n) ENGINE = ReplicatedReplacingMergeTree("
			      "'/clickhouse/tables/{shard}/%s/%s', '{replica}'%s%s)\n%s",
			      database, table->name, *table->version ? ", " : "", table->version,
			      table->keys);
	else
		append_format(&sql, "\n) ENGINE = ReplacingMergeTree(%s)\n%s", table->version,
			      table->keys);
	return sql;
}

void clickhouse_print_schema(FILE *out, const char *database, const char *cluster)
{
	fprintf(out, "CREATE DATABASE IF NOT EXISTS `%s`%s%s;\n", database,
		cluster ? " ON CLUSTER " : "", cluster ?: "");
	for (const struct definition *table = definitions; table < definitions + FLEET_TABLE_COUNT;
	     table++) {
		_cleanup_free_ char *sql = creation(table, database, cluster);

		fprintf(out, "\n%s;\n", sql);
		if (cluster)
			fprintf(out,
				"\nCREATE TABLE IF NOT EXISTS `%s`.%s ON CLUSTER %s AS `%s`.%s_local\n"
				"ENGINE = Distributed(%s, '%s', %s_local, %s);\n",
				database, table->name, cluster, database, table->name, cluster,
				database, table->name, table->shard);
	}
}

/* Rows carry no types, so a table of another form would take them as garbage without an error. */
static struct error *check_columns(const struct clickhouse *clickhouse,
				   const struct definition *table, const char *present)
{
	_cleanup_(string_vec_free) string_vec columns = { 0 };

	split_list(table->columns, ',', &columns);
	vec_for_each(column, &columns) {
		_cleanup_free_ char *line = xformat("\n%s %s\n", table->name, *column);

		if (!strstr(present, line))
			return error_hint(
				error_new("the table %s of %s is not sonde's: it has no column %s",
					  table->name, clickhouse->server->name, *column),
				"name another database in the URL");
	}
	return NULL;
}

static struct error *create(struct clickhouse *clickhouse, const struct definition *table)
{
	_cleanup_free_ char *sql = creation(table, clickhouse->server->database, NULL);

	return run(clickhouse, NULL, sql);
}

struct error *clickhouse_check_tables(struct clickhouse *clickhouse, bool may_create)
{
	const char *database = clickhouse->server->database;
	_cleanup_free_ char *sql = xformat(
		"SELECT concat(table, ' ', name, ' ', replaceAll(type, 'LowCardinality(String)', "
		"'String')) FROM system.columns WHERE database = '%s' FORMAT TabSeparated",
		database);
	_cleanup_free_ char *founding = xformat("CREATE DATABASE IF NOT EXISTS `%s`", database);
	bool missing[FLEET_TABLE_COUNT];

	struct error *err = run(clickhouse, NULL, sql);
	if (err)
		return err;

	_cleanup_free_ char *present = xformat("\n%s", clickhouse->reply.body.items);
	for (enum fleet_table table = 0; table < FLEET_TABLE_COUNT; table++) {
		_cleanup_free_ char *start = xformat("\n%s ", definitions[table].name);

		missing[table] = !strstr(present, start);
		if (!missing[table] &&
		    (err = check_columns(clickhouse, &definitions[table], present)))
			return err;
		if (missing[table] && !may_create)
			return error_hint(error_new("%s has no table %s", clickhouse->server->name,
						    definitions[table].name),
					  "check the database's name, or send it a session with "
					  "'sonde push %s'",
					  clickhouse->server->name);
	}
	if (!present[1])
		err = run(clickhouse, NULL, founding);
	for (enum fleet_table table = 0; !err && table < FLEET_TABLE_COUNT; table++)
		if (missing[table])
			err = create(clickhouse, &definitions[table]);
	return err;
}
