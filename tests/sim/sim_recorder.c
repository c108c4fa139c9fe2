/* Stands between one agent and its lab, and saves what they say until the first `done`.
 * Usage: sim_recorder LAB_FOLDER AGENT_KEY LISTEN_ADDRESS OUT_FOLDER */
#include <stdio.h>
#include <string.h>
#include <zmq.h>

#include "common/files.h"
#include "common/link.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/members/members.h"

static bool save(const char *folder, int number, const char *side, const void *bytes, size_t size,
                 struct error *error)
{
    char *path = text_format("%s/%02d.%s", folder, number, side);
    bool ok = files_make_folder(folder, error) && files_write(path, bytes, size, 0644, error);
    free(path);
    return ok;
}

static bool relay(void *router, struct link *lab, const char *folder, int number, bool *last,
                  struct error *error)
{
    char peer[255];
    int peer_size = zmq_recv(router, peer, sizeof peer, 0);
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    zmq_msg_recv(&frame, router, 0);
    struct message request = {0};
    struct message reply = {0};
    struct buffer answer = {0};
    bool ok = wire_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), 1 << 20, &request, error) &&
              save(folder, number, "request", zmq_msg_data(&frame), zmq_msg_size(&frame), error);
    if (ok) {
        link_send(lab, request.type, request.body, &request.data);
        ok = link_receive(lab, &reply, error);
    }
    if (ok) {
        wire_encode(reply.type, request.id, reply.body, &reply.data, &answer);
        zmq_send(router, peer, (size_t)peer_size, ZMQ_SNDMORE);
        zmq_send(router, answer.bytes, answer.size, 0);
        ok = save(folder, number, "reply", answer.bytes, answer.size, error);
    }
    *last = text_equal(request.type, "done");
    buffer_clear(&answer);
    message_clear(&reply);
    message_clear(&request);
    zmq_msg_close(&frame);
    return ok;
}

int main(int argc, char **argv)
{
    struct error error = {.message = "it takes four arguments"};
    struct key secret;
    struct key_file agent;
    bool ok = argc == 5 && members_lab_secret(argv[1], &secret, &error) &&
              key_file_read(argv[2], &agent, &error);
    if (ok) {
        unsigned char bytes[KEY_BYTES];
        key_to_bytes(&secret, bytes);
        void *router = zmq_socket(zmq_ctx_new(), ZMQ_ROUTER);
        zmq_setsockopt(router, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int));
        zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, bytes, sizeof bytes);
        ok = zmq_bind(router, argv[3]) == 0 ||
             error_set(&error, ERROR_MACHINE, "cannot listen on %s", argv[3]);
        struct link *lab = link_new(&agent, (struct link_options){0});
        bool last = false;
        for (int number = 1; ok && !last; number++) {
            ok = relay(router, lab, argv[4], number, &last, &error);
        }
        link_free(lab);
    }
    if (!ok) {
        fprintf(stderr, "sim_recorder: %s\n", error.message);
    }
    return ok ? 0 : 1;
}
