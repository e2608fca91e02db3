/* Where a fleet's server is, and what it is told of who asks.  Any thread. */
#ifndef SONDE_SERVER_H
#define SONDE_SERVER_H

#include "lib/base/error.h"

enum server_kind {
	SERVER_CLICKHOUSE,
	SERVER_PYROSCOPE,
};

/* It owns its strings.  Those after database are NULL unless they were given. */
struct server {
	enum server_kind kind;
	char *name;	/* the URL with its defaults filled in; it holds no secret */
	char *base;	/* http://HOST:PORT, then any path of a gateway, with no slash at its end */
	char *database; /* a plain word; NULL for Pyroscope */
	char *user, *password, *token, *tenant;
	char *ca; /* a file of certificates to trust in place of the system's */
};

/*
 * Parses the URL, and takes credentials from the environment and the file that it names.  *ret
 * starts zeroed, and is released with server_free() on failure too.
 */
struct error *server_parse(const char *url, struct server *ret);
void server_free(struct server *server);

/* Whether text is a letter or an underscore, then those and digits. */
bool is_plain_word(const char *text);

#endif
