#include "report/fleet/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <libdeflate.h>
#include <signal.h>

#include "lib/base/clock.h"

enum {
	CONNECT_SECONDS = 10,
	SILENT_SECONDS = 300, /* ClickHouse says nothing until it has the whole answer */
	GRACE_SECONDS = 5,
	GZIP_LEVEL = 3,
	MOST_QUOTED = 400,
};

#define LARGEST_REPLY MIB(2048)

struct http {
	__typeof__(curl_easy_init) *init;
	__typeof__(curl_easy_cleanup) *cleanup;
	__typeof__(curl_easy_setopt) *set;
	__typeof__(curl_easy_perform) *perform;
	__typeof__(curl_easy_getinfo) *get;
	__typeof__(curl_easy_strerror) *describe;

	const struct server *server;
	CURL *handle;
	int64_t deadline; /* on CLOCK_MONOTONIC, once an ending signal has come */
	char problem[CURL_ERROR_SIZE];
};

static size_t receive(char *data, size_t one, size_t size, void *context)
{
	struct http_reply *reply = context;

	size *= one;
	if (reply->body.count + size > LARGEST_REPLY)
		return 0;
	vec_reserve(&reply->body, size);
	memcpy(reply->body.items + reply->body.count, data, size);
	reply->body.count += size;
	return size;
}

static int is_asked_to_end(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
			   curl_off_t sent)
{
	struct http *http = context;
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	sigset_t pending;

	sigpending(&pending);
	if (!http->deadline && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
				sigismember(&pending, SIGHUP)))
		http->deadline = now + GRACE_SECONDS * NS_PER_SECOND;
	return http->deadline && now > http->deadline;
}

/* By libcurl's defaults, certificates and host names are verified and no redirect is followed. */
static void configure(struct http *http)
{
	const struct server *server = http->server;
	CURL *handle = http->handle;

	http->set(handle, CURLOPT_ERRORBUFFER, http->problem);
	http->set(handle, CURLOPT_USERAGENT, "sonde");
	http->set(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	http->set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
	http->set(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
	http->set(handle, CURLOPT_TCP_KEEPALIVE, 1L);
	http->set(handle, CURLOPT_WRITEFUNCTION, receive);
	http->set(handle, CURLOPT_XFERINFOFUNCTION, is_asked_to_end);
	http->set(handle, CURLOPT_XFERINFODATA, http);
	http->set(handle, CURLOPT_NOPROGRESS, 0L);

	const char *ca = server->ca ?: getenv("SSL_CERT_FILE");
	if (ca && *ca) {
		http->set(handle, CURLOPT_CAINFO, ca);
		http->set(handle, CURLOPT_CAPATH, NULL);
	}
	if (server->token) {
		http->set(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		http->set(handle, CURLOPT_XOAUTH2_BEARER, server->token);
	} else if (server->user || server->password) {
		http->set(handle, CURLOPT_USERNAME, server->user ?: "default");
		http->set(handle, CURLOPT_PASSWORD, server->password ?: "");
	}
}

struct error *http_open(const struct server *server, struct http **ret)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	struct http loaded = { .server = server };

	if (library) {
		loaded.init = dlsym(library, "curl_easy_init");
		loaded.cleanup = dlsym(library, "curl_easy_cleanup");
		loaded.set = dlsym(library, "curl_easy_setopt");
		loaded.perform = dlsym(library, "curl_easy_perform");
		loaded.get = dlsym(library, "curl_easy_getinfo");
		loaded.describe = dlsym(library, "curl_easy_strerror");
	}
	if (!loaded.init || !loaded.cleanup || !loaded.set || !loaded.perform || !loaded.get ||
	    !loaded.describe || !(loaded.handle = loaded.init()))
		return error_hint(error_new("cannot load libcurl: %s", dlerror() ?: ""),
				  "install it with: apt-get install libcurl4");
	*ret = xmemdup0(&loaded, sizeof(loaded));
	configure(*ret);
	return NULL;
}

void http_close(struct http *http)
{
	if (!http)
		return;
	http->cleanup(http->handle);
	free(http);
}

static struct error *explain_failure(const struct http *http, CURLcode code)
{
	struct error *err = error_new("cannot reach %s: %s", http->server->name,
				      *http->problem ? http->problem : http->describe(code));

	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return error_hint(err, "use the host name that is in the server's certificate; "
				       "if a private authority signed it, name that one's "
				       "certificate in SONDE_FLEET_CA");
	case CURLE_WRITE_ERROR:
		return error_hint(err,
				  "the answer is above 2 GiB: select fewer hosts or less time");
	case CURLE_ABORTED_BY_CALLBACK:
		err->errnum = EINTR;
		return err;
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_URL_MALFORMAT:
		break;
	default:
		err->errnum = EAGAIN;
	}
	return error_hint(err, "check that the server runs, that this is its HTTP port, and that "
			       "the URL has +https if and only if that port speaks TLS");
}

/* NULL without memory.  The caller frees it. */
static void *gzipped(const void *data, size_t *size)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	if (!compressor)
		return NULL;

	size_t room = libdeflate_gzip_compress_bound(compressor, *size);
	void *packed = xmalloc(room);
	*size = libdeflate_gzip_compress(compressor, data, *size, packed, room);
	libdeflate_free_compressor(compressor);
	return packed;
}

struct error *http_post(struct http *http, const struct http_request *request,
			struct http_reply *reply)
{
	const struct server *server = http->server;
	size_t size = request->size;
	_cleanup_free_ void *packed = request->packing ? gzipped(request->body, &size) : NULL;
	_cleanup_free_ char *url = xformat("%s%s", server->base, request->target);
	/* libcurl leaves out a header that has no value. */
	_cleanup_free_ char *tenant = xformat("X-Scope-OrgID: %s", server->tenant ?: "");
	struct curl_slist headers[] = {
		{ "Content-Type: application/octet-stream", &headers[1] },
		{ "Expect:", &headers[2] },
		{ tenant, request->packing == HTTP_GZIP_ENCODING ? &headers[3] : NULL },
		{ "Content-Encoding: gzip", NULL },
	};

	if (request->packing && !packed)
		return error_os(ENOMEM, "cannot compress a request");
	reply->body.count = 0;
	*http->problem = '\0';
	http->set(http->handle, CURLOPT_URL, url);
	http->set(http->handle, CURLOPT_HTTPHEADER, headers);
	http->set(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	http->set(http->handle, CURLOPT_POSTFIELDS, packed ?: request->body);
	http->set(http->handle, CURLOPT_WRITEDATA, reply);

	CURLcode code = http->perform(http->handle);
	http->set(http->handle, CURLOPT_HTTPHEADER, NULL);
	if (code != CURLE_OK)
		return explain_failure(http, code);
	http->get(http->handle, CURLINFO_RESPONSE_CODE, &reply->status);
	vec_push(&reply->body, '\0');
	reply->body.count--;
	return NULL;
}

struct error *http_refusal(const struct http *http, const struct http_reply *reply, bool may_pass)
{
	const char *words = reply->body.items;
	struct error *err = error_new("%s answered %ld: %.*s", http->server->name, reply->status,
				      (int)MIN(strcspn(words, "\r\n"), MOST_QUOTED), words);

	if (may_pass) {
		err->errnum = EAGAIN;
		return error_hint(err, "the server is busy or unwell: see its log");
	}
	if (reply->status == 401 || reply->status == 403)
		return error_hint(err, "set SONDE_FLEET_USER and SONDE_FLEET_PASSWORD, or "
				       "SONDE_FLEET_TOKEN, and any SONDE_FLEET_TENANT; or name a "
				       "file of them in SONDE_FLEET_CREDENTIALS");
	return error_hint(err, "check the URL, and the server's limits and log");
}

char *http_escaped(const char *text)
{
	char *escaped = xcalloc(strlen(text) + 1, 3), *end = escaped;

	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		if (isascii(*at) && isalnum(*at))
			*end++ = (char)*at;
		else
			end += sprintf(end, "%%%02X", *at);
	return escaped;
}
