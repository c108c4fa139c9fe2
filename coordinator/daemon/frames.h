/* A ZeroMQ message's frames, without blocking. */
#ifndef COORDINATOR_DAEMON_FRAMES_H
#define COORDINATOR_DAEMON_FRAMES_H

#include <stdbool.h>
#include <zmq.h>

/* Gives how many frames the message had. Those past `most` are dropped; close the others. */
size_t frames_receive(void *socket, zmq_msg_t *frames, size_t most);
void frames_close(zmq_msg_t *frames, size_t count, size_t most);

bool frames_send(void *socket, const void *bytes, size_t size, bool more);

#endif
