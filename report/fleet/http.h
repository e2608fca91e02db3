/*
 * POST requests to one server, through libcurl, which is loaded only here.  For the main thread.
 * Throughout this folder, an error whose errnum is EAGAIN may go away if the work is tried again.
 */
#ifndef SONDE_HTTP_H
#define SONDE_HTTP_H

#include "lib/base/vec.h"
#include "report/fleet/server.h"

struct http;

/* Connects to nothing yet.  server is borrowed until http_close(), which accepts NULL. */
struct error *http_open(const struct server *server, struct http **ret);
void http_close(struct http *http);

struct http_request {
	const char *target; /* the path and query, from the slash on */
	const void *body;
	size_t size;
	enum {
		HTTP_PLAIN,
		HTTP_GZIP_ENCODING, /* compressed for the way alone */
		HTTP_GZIP_FILE,	    /* the server is to get a gzip file */
	} packing;
};

/* Starts zeroed, and is released with http_reply_free(). */
struct http_reply {
	long status;
	VEC(char) body; /* a NUL follows it */
};

static inline void http_reply_free(struct http_reply *reply)
{
	vec_free(&reply->body);
}

/* Succeeds with any status.  Gives up, with EINTR, once an ending signal has been pending for 5 s.
 */
struct error *http_post(struct http *http, const struct http_request *request,
			struct http_reply *reply);

/* The error for a reply that is no success, in the server's own words. */
struct error *http_refusal(const struct http *http, const struct http_reply *reply, bool may_pass);

/* text as a value in a query.  The caller frees it. */
char *http_escaped(const char *text);

#endif
