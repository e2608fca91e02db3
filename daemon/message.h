/* Messages with a descriptor on a SOCK_SEQPACKET socket, and files in memory.  Any thread. */
#ifndef SONDE_MESSAGE_H
#define SONDE_MESSAGE_H

#include <sys/types.h>

#include "lib/base/macros.h"

/* fd is borrowed, or is -1.  False, with errno, on failure. */
bool message_send(int socket, const void *data, size_t size, int fd);

/* The size; 0 if the other end has gone; -1 and errno.  *ret_fd is the caller's, or is -1. */
ssize_t message_receive(int socket, void *data, size_t room, int *ret_fd);

#endif
