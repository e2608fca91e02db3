/* Requests on the daemon's control socket, and the names of sessions in them. */
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/control.h"
#include "lib/store/folder.h"

static void check_request(const struct control_request *request)
{
	assert(request->action < CONTROL_ACTION_LIMIT);
	assert(strnlen(request->name, sizeof(request->name)) < sizeof(request->name));
	if (!accepted(session_name_check(request->name)))
		return;

	_cleanup_free_ char *path = folder_session_path("in", request->name);
	assert(path_base(path) == path + strlen("in/") && *path_base(path) != '.');
}

static void send_request(int listener, const void *data, size_t size)
{
	static const struct sockaddr_un address = { AF_UNIX, "sonded.sock" };
	_cleanup_close_ int client = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct control_request request;
	bool sent = connect(client, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
		    send(client, data, size, 0) == (ssize_t)size;

	assert(sent);

	_cleanup_close_ int connection = control_accept(listener, &request);
	if (connection >= 0)
		check_request(&request);
}

/* Few inputs have the size of a request, so each is also sent filled up or cut to it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int listener = -1;
	struct control_request fitted = { 0 };
	bool listens = listener >= 0 || accepted(control_listen(".", &listener));

	assert(listens);
	memcpy(&fitted, data, MIN(size, sizeof(fitted)));
	send_request(listener, data, size);
	send_request(listener, &fitted, sizeof(fitted));
	return 0;
}
