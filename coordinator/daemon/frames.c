#include "coordinator/daemon/frames.h"

#include <errno.h>

size_t frames_receive(void *socket, zmq_msg_t *frames, size_t most)
{
    size_t count = 0;
    for (bool more = true; more;) {
        zmq_msg_t spare;
        zmq_msg_t *frame = count < most ? &frames[count] : &spare;
        zmq_msg_init(frame);
        bool received = zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) >= 0;
        more = received ? zmq_msg_more(frame) : zmq_errno() == EINTR;
        if (!received || frame == &spare) {
            zmq_msg_close(frame);
        }
        count += received;
    }
    return count;
}

void frames_close(zmq_msg_t *frames, size_t count, size_t most)
{
    for (size_t at = 0; at < count && at < most; at++) {
        zmq_msg_close(&frames[at]);
    }
}

bool frames_send(void *socket, const void *bytes, size_t size, bool more)
{
    int sent = 0;
    while ((sent = zmq_send(socket, bytes, size, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0))) < 0 &&
           zmq_errno() == EINTR) {
    }
    return sent >= 0;
}
