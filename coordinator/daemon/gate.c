#include "coordinator/daemon/gate.h"

#include "common/log.h"
#include "coordinator/daemon/frames.h"
#include "coordinator/engine/agents.h"

enum {
    ZAP_FRAMES = 7,
    REFUSAL_LOG_MS = 1000
};

static bool admits(struct gate *gate, const struct key *key, zmq_msg_t *address)
{
    struct engine *engine = gate->engine;
    agents_reread_keys(engine);
    bool known = members_with_key(&engine->members, key->hex) != NULL;
    if (!known && engine_now_ms(engine) - gate->refusal_logged_ms >= REFUSAL_LOG_MS) {
        gate->refusal_logged_ms = engine_now_ms(engine);
        log_warning("key-refused", "key=%.16s from=%.*s", key->hex, (int)zmq_msg_size(address),
                    (const char *)zmq_msg_data(address));
    }
    return known;
}

/* RFC 27: version, request id, domain, address, routing id, mechanism, key. */
bool gate_answer_one(struct gate *gate)
{
    zmq_msg_t frames[ZAP_FRAMES];
    size_t count = frames_receive(gate->socket, frames, ZAP_FRAMES);
    if (count >= 2) {
        bool whole = count == ZAP_FRAMES && zmq_msg_size(&frames[6]) == KEY_BYTES;
        struct key key = whole ? key_from_bytes(zmq_msg_data(&frames[6])) : (struct key){0};
        bool admitted = whole && admits(gate, &key, &frames[3]);
        frames_send(gate->socket, "1.0", 3, true);
        frames_send(gate->socket, zmq_msg_data(&frames[1]), zmq_msg_size(&frames[1]), true);
        frames_send(gate->socket, admitted ? "200" : "400", 3, true);
        frames_send(gate->socket, "", 0, true);
        frames_send(gate->socket, key.hex, admitted ? KEY_DIGITS : 0, true);
        frames_send(gate->socket, "", 0, false);
    }
    frames_close(frames, count, ZAP_FRAMES);
    return count > 0;
}
