#include "report/fleet/server.h"

#include <ctype.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static const struct scheme {
	const char *prefix;
	enum server_kind kind;
	bool tls;
	unsigned port;
} schemes[] = {
	{ "clickhouse://", SERVER_CLICKHOUSE, false, 8123 },
	{ "clickhouse+https://", SERVER_CLICKHOUSE, true, 8443 },
	{ "pyroscope://", SERVER_PYROSCOPE, false, 4040 },
	{ "pyroscope+https://", SERVER_PYROSCOPE, true, 443 },
};

static const struct setting {
	const char *key, *variable;
	size_t member;
} settings[] = {
	{ "user", "SONDE_FLEET_USER", offsetof(struct server, user) },
	{ "password", "SONDE_FLEET_PASSWORD", offsetof(struct server, password) },
	{ "token", "SONDE_FLEET_TOKEN", offsetof(struct server, token) },
	{ "tenant", "SONDE_FLEET_TENANT", offsetof(struct server, tenant) },
	{ "ca", "SONDE_FLEET_CA", offsetof(struct server, ca) },
};

bool is_plain_word(const char *text)
{
	return *text && !isdigit((unsigned char)*text) && !text[strspn(text, LETTERS DIGITS "_")];
}

static char **member_of(struct server *server, const struct setting *setting)
{
	return (char **)((char *)server + setting->member);
}

static char *trimmed(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

static bool take_line(struct server *server, char *line)
{
	const char *key = trimmed(strsep(&line, "="));

	if (*key == '#' || (!*key && !line))
		return true;
	for (size_t i = 0; line && i < ARRAY_SIZE(settings); i++)
		if (strcasecmp(key, settings[i].key) == 0 ||
		    strcasecmp(key, settings[i].variable) == 0) {
			replace_string(member_of(server, &settings[i]), trimmed(line));
			return true;
		}
	return false;
}

/* No message shows a line, since any may hold a secret. */
static struct error *read_credentials(struct server *server, const char *path)
{
	static const char form[] = "it is UTF-8 text, and each line is user=, password=, token=, "
				   "tenant= or ca=, and a value";
	_cleanup_free_ char *text = NULL;
	struct stat status;
	size_t size;

	struct error *err = file_read(path, KIB(64), &text, &size);
	if (err)
		return error_hint(err, "SONDE_FLEET_CREDENTIALS names that file");
	if (strlen(text) != size)
		return error_hint(error_new("%s is no file of credentials", path), form);
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IROTH)
		log_warning("every user can read %s; close it with 'chmod o-r'", path);

	char *rest = text + (skip_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	for (unsigned number = 1; rest; number++) {
		char *line = rest;

		rest = strpbrk(line, "\r\n");
		if (rest) {
			char *end = rest;

			rest += skip_prefix(rest, "\r\n") ? 2 : 1;
			*end = '\0';
		}
		if (!take_line(server, line))
			return error_hint(
				error_new("cannot understand line %u of %s", number, path), form);
	}
	return NULL;
}

static struct error *find_credentials(struct server *server)
{
	const char *path = getenv("SONDE_FLEET_CREDENTIALS");
	struct error *err = path && *path ? read_credentials(server, path) : NULL;

	for (size_t i = 0; !err && i < ARRAY_SIZE(settings); i++) {
		const char *value = getenv(settings[i].variable);
		char **member = member_of(server, &settings[i]);

		if (value && *value)
			replace_string(member, value);
		if (*member && !**member)
			replace_string(member, NULL);
		if (*member && strpbrk(*member, "\r\n"))
			err = error_hint(error_new("%s has a line break", settings[i].variable),
					 "take it out");
	}
	return err;
}

static struct error *bad_url(const char *problem)
{
	return error_hint(error_usage("the server's URL %s", problem),
			  "it is clickhouse://HOST:PORT/DATABASE or pyroscope://HOST:PORT, "
			  "with +https before :// for TLS");
}

static struct error *parse_place(const struct scheme *scheme, const char *text, struct server *ret)
{
	size_t length = *text == '[' ? strspn(text, "[:." DIGITS "abcdefABCDEF") + 1
				     : strspn(text, LETTERS DIGITS "._-");
	if (!length || (*text == '[' && text[length - 1] != ']'))
		return bad_url("has no host");

	_cleanup_free_ char *host = xmemdup0(text, length), *rest = xstrdup(text + length);
	uint64_t port = scheme->port;

	while (ends_with(rest, "/"))
		rest[strlen(rest) - 1] = '\0';

	char *path = strchr(rest, '/');
	if (path)
		*path++ = '\0';
	if (*rest && (*rest != ':' || !parse_u64(rest + 1, &port) || !port || port > UINT16_MAX))
		return bad_url("has an invalid host or port");
	if (scheme->kind == SERVER_CLICKHOUSE) {
		path = ret->database = xstrdup(path ?: "sonde");
		if (!is_plain_word(path))
			return bad_url("must name a database in letters, digits and underscores");
	}
	if (path && path[strspn(path, LETTERS DIGITS "._-/~")])
		return bad_url("has an invalid path");

	_cleanup_free_ char *tail = path ? xformat("/%s", path) : xstrdup("");
	ret->kind = scheme->kind;
	ret->name = xformat("%s%s:%u%s", scheme->prefix, host, (unsigned)port, tail);
	ret->base = xformat("http%s://%s:%u%s", scheme->tls ? "s" : "", host, (unsigned)port,
			    ret->database ? "" : tail);

	struct error *err = find_credentials(ret);
	bool local = streq(host, "localhost") || streq(host, "127.0.0.1") || streq(host, "[::1]");
	if (!err && !scheme->tls && !local && (ret->password || ret->token))
		log_warning("the credentials go to %s unencrypted; put +https before ://", host);
	return err;
}

struct error *server_parse(const char *url, struct server *ret)
{
	/* No message shows the URL, which may hold a password. */
	if (strpbrk(url, "@?"))
		return error_hint(
			error_usage("the server's URL must hold no credentials or parameters, "
				    "since every user can see a command line"),
			"set SONDE_FLEET_USER and SONDE_FLEET_PASSWORD, or name a file with "
			"user= and password= lines in SONDE_FLEET_CREDENTIALS");
	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		const char *rest = skip_prefix(url, schemes[i].prefix);

		if (rest)
			return parse_place(&schemes[i], rest, ret);
	}
	return bad_url("has no scheme that sonde knows");
}

void server_free(struct server *server)
{
	free(server->name);
	free(server->base);
	free(server->database);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		free(*member_of(server, &settings[i]));
}
