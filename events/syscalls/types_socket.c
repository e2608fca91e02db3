/* The arguments of calls on sockets. */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <linux/netlink.h>

#include "events/syscalls/types.h"

static void put_protocol(const struct operand *o)
{
	int family = (int)o->view->registers[0];

	if (family == AF_INET || family == AF_INET6)
		put_choice(o->out, "ip_protocol", (int)o->value);
	else if (family == AF_NETLINK)
		put_choice(o->out, "netlink_protocol", (int)o->value);
	else
		put_signed(o->out, (int)o->value);
}

static void put_unix_address(text_buffer *out, const char *path, size_t size)
{
	put(out, path[0] ? ", sun_path=" : ", sun_path=@");
	if (path[0])
		put_quoted_string(out, path, size);
	else
		put_quoted(out, path + 1, size - 1, false);
}

static void put_inet_address(text_buffer *out, const struct sockaddr_in *address)
{
	char text[INET_ADDRSTRLEN];

	put_format(out, ", sin_port=htons(%u), sin_addr=inet_addr(\"%s\")",
		   ntohs(address->sin_port),
		   inet_ntop(AF_INET, &address->sin_addr, text, sizeof(text)));
}

static void put_inet6_address(text_buffer *out, const struct sockaddr_in6 *address)
{
	char text[INET6_ADDRSTRLEN];

	put_format(out,
		   ", sin6_port=htons(%u), sin6_flowinfo=htonl(%u), "
		   "inet_pton(AF_INET6, \"%s\", &sin6_addr), sin6_scope_id=%u",
		   ntohs(address->sin6_port), ntohl(address->sin6_flowinfo),
		   inet_ntop(AF_INET6, &address->sin6_addr, text, sizeof(text)),
		   address->sin6_scope_id);
}

/* False if size bytes are too few for an address. */
static bool put_socket_address(text_buffer *out, const void *data, size_t size)
{
	const struct sockaddr_nl *netlink = data;
	const char *rest = (const char *)data + sizeof(sa_family_t);

	if (size < sizeof(sa_family_t))
		return false;

	sa_family_t family = *(const sa_family_t *)data;
	size_t rest_size = size - sizeof(sa_family_t);
	put(out, "{sa_family=");
	put_choice(out, "family", family);
	if (family == AF_UNIX && rest_size > 0) {
		put_unix_address(out, rest, rest_size);
	} else if (family == AF_INET && size >= sizeof(struct sockaddr_in)) {
		put_inet_address(out, data);
	} else if (family == AF_INET6 && size >= sizeof(struct sockaddr_in6)) {
		put_inet6_address(out, data);
	} else if (family == AF_NETLINK && size >= sizeof(*netlink)) {
		put_format(out, ", nl_pid=%u, nl_groups=%#08x", netlink->nl_pid,
			   netlink->nl_groups);
	} else if (rest_size > 0) {
		put(out, ", sa_data=");
		put_quoted(out, rest, rest_size, false);
	}
	put(out, "}");
	return true;
}

/* The kernel reports the length that it would have needed, and fills only the room that it got. */
static size_t filled_size(const struct operand *o)
{
	struct pieces before = o->view->at_entry;
	const struct piece *room = pieces_next(&before, o->argument->index + 1);

	if (o->argument->direction != SYSCALL_OUT || !room || !room->is_read)
		return o->size;
	return MIN(o->size, *(const socklen_t *)(const void *)room->data);
}

static void put_sockaddr(const struct operand *o)
{
	if (!put_socket_address(o->out, o->data, filled_size(o)))
		put_address(o->out, o->value);
}

static void put_socklen(const struct operand *o)
{
	const struct piece *piece = operand_piece_in(o, o->view->at_exit);
	int before = *(const int *)o->data;
	int after = piece ? *(const int *)(const void *)piece->data : before;

	if (after == before)
		put_format(o->out, "[%d]", before);
	else
		put_format(o->out, "[%d => %d]", before, after);
}

static void put_socket_option(const struct operand *o)
{
	int level = (int)o->view->registers[1];

	if (level == SOL_SOCKET)
		put_choice(o->out, "general_option", (int)o->value);
	else if (level == IPPROTO_TCP)
		put_choice(o->out, "tcp_option", (int)o->value);
	else if (level == IPPROTO_IP)
		put_choice(o->out, "ip_option", (int)o->value);
	else if (level == IPPROTO_IPV6)
		put_choice(o->out, "ipv6_option", (int)o->value);
	else
		put_signed(o->out, (int)o->value);
}

static void put_option_value(const struct operand *o)
{
	size_t size = filled_size(o), limit = o->view->string_limit;

	if (size == sizeof(int))
		put_format(o->out, "[%d]", *(const int *)o->data);
	else
		put_quoted(o->out, o->data, MIN(size, limit),
			   size > limit || size == o->argument->type->size);
}

static void put_control_message(text_buffer *out, const struct cmsghdr *header, size_t size)
{
	const int *fds = (const void *)(header + 1);

	put_format(out, "{cmsg_len=%zu, cmsg_level=", header->cmsg_len);
	put_choice(out, "socket_level", header->cmsg_level);
	put(out, ", cmsg_type=");
	if (header->cmsg_level == SOL_SOCKET)
		put_choice(out, "control_type", header->cmsg_type);
	else
		put_hex(out, (unsigned)header->cmsg_type);
	put(out, ", cmsg_data=");
	size = MIN(size, header->cmsg_len) - sizeof(*header);
	if (header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		put(out, "[");
		for (size_t i = 0; i < size / sizeof(int); i++)
			put_format(out, "%s%d", i > 0 ? ", " : "", fds[i]);
		put(out, size + sizeof(*header) < header->cmsg_len ? ", ...]" : "]");
	} else {
		put_quoted_hex(out, fds, size, size + sizeof(*header) < header->cmsg_len);
	}
	put(out, "}");
}

static void put_control(text_buffer *out, const struct piece *piece, size_t full_size)
{
	put(out, "[");
	for (size_t at = 0; at + sizeof(struct cmsghdr) <= piece->size;) {
		const struct cmsghdr *header = (const void *)(piece->data + at);

		if (header->cmsg_len < sizeof(*header))
			break;
		put(out, at > 0 ? ", " : "");
		put_control_message(out, header, piece->size - at);
		at += CMSG_ALIGN(MIN(header->cmsg_len, piece->size));
	}
	put(out, piece->size < full_size ? ", ...]" : "]");
}

static void put_message(const struct operand *o)
{
	const struct msghdr *message = o->data;
	const struct piece *name = operand_part(o, PART_NAME);
	const struct piece *control = operand_part(o, PART_CONTROL);

	put(o->out, "{msg_name=");
	if (!name || !put_socket_address(o->out, name->data, name->size))
		put_address(o->out, (uintptr_t)message->msg_name);
	put_format(o->out, ", msg_namelen=%u, msg_iov=", message->msg_namelen);
	put_iovecs(o, (uintptr_t)message->msg_iov, message->msg_iovlen);
	put_format(o->out, ", msg_iovlen=%zu", message->msg_iovlen);
	if (message->msg_controllen > 0) {
		put(o->out, ", msg_control=");
		if (control && control->is_read)
			put_control(o->out, control, message->msg_controllen);
		else
			put_address(o->out, (uintptr_t)message->msg_control);
	}
	put_format(o->out, ", msg_controllen=%zu, msg_flags=", message->msg_controllen);
	put_named(o->out, "message_flags", (uint32_t)message->msg_flags);
	put(o->out, "}");
}

const struct syscall_type socket_types[] = {
	{ "protocol", .print = put_protocol },
	{ "sockaddr", put_sockaddr, .shape = SHAPE_SIZED, .size = sizeof(struct sockaddr_storage) },
	{ "socklen", put_socklen, .shape = SHAPE_STRUCT, .size = sizeof(socklen_t) },
	{ "socket_option", .print = put_socket_option },
	{ "option_value", put_option_value, .shape = SHAPE_SIZED, .size = 256 },
	{ "message", put_message, .shape = SHAPE_MESSAGE, .native_only = true },
	{ 0 },
};
