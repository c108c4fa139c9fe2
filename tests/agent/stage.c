#include "tests/agent/stage.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <zmq.h>

#include "common/archive.h"
#include "common/blobs.h"
#include "common/key.h"
#include "common/text.h"
#include "common/wire.h"
#include "tests/support/scratch.h"

enum {
    PATIENCE_MS = 240 * 1000,
    MAX_VALUES = 1 << 20,
    RENEW_MS = 100,
};

struct request {
    char route[256];
    size_t route_size;
    struct message message;
};

static struct {
    void *socket;
    const char *blobs;
    pid_t agent;
    struct request held;     /* A `next` that waits for a task. */
    struct hash session;     /* Of the latest `next`. */
    struct hash old_session; /* An earlier agent's, whose last `next` may still arrive. */
    struct doc *offered;
    struct doc *task;
    int64_t tasks;
    const char *refused_type;
    enum error_kind refusal;
    const char *data; /* Of the last request that was awaited. */
} stage;

/* Not a Check assertion, since a benchmark uses this too. */
static void must(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "stage: %s\n%s", what, shell_run("cat .*.err").out);
        exit(1);
    }
}

static void stop_agent(void)
{
    if (waitpid(stage.agent, NULL, WNOHANG) == 0) {
        kill(stage.agent, SIGKILL);
        waitpid(stage.agent, NULL, 0);
    }
}

static void listen_and_write_key(void)
{
    struct key secret = key_new_secret();
    struct key_file key = {"agent", "one", "", key_public(&secret), key_new_secret()};
    unsigned char bytes[KEY_BYTES];
    key_to_bytes(&secret, bytes);
    stage.socket = zmq_socket(zmq_ctx_new(), ZMQ_ROUTER);
    zmq_setsockopt(stage.socket, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int));
    zmq_setsockopt(stage.socket, ZMQ_CURVE_SECRETKEY, bytes, sizeof bytes);
    zmq_setsockopt(stage.socket, ZMQ_RCVTIMEO, &(int){PATIENCE_MS}, sizeof(int));
    must(zmq_bind(stage.socket, "tcp://127.0.0.1:*") == 0, "cannot listen");
    zmq_getsockopt(stage.socket, ZMQ_LAST_ENDPOINT, key.address, &(size_t){sizeof key.address});
    struct buffer text = {0};
    struct error error;
    key_file_format(&key, &text);
    stage.blobs = scratch_path("blobs");
    must(files_write(scratch_path("agent.key"), text.bytes, text.size, 0600, &error) &&
             files_make_folder(stage.blobs, &error),
         error.message);
    buffer_clear(&text);
    atexit(stop_agent);
}

struct child stage_start(const char *prefix, const char *flags)
{
    if (!stage.socket) {
        listen_and_write_key();
    }
    message_clear(&stage.held.message);
    stage.old_session = stage.session;
    struct child agent =
        shell_start("exec %s culprit-agent agent.key --work work %s", prefix, flags);
    stage.agent = agent.id;
    return agent;
}

const char *stage_commit(const char *script)
{
    return shell_must("git init -q repo && cd repo && (%s\n) && git add -A && git -c user.name=T "
                      "-c user.email=t@example.invalid commit -q --allow-empty -m Change && "
                      "git rev-parse HEAD",
                      script);
}

static void reply(const struct request *request, const char *type, const struct doc *body,
                  const struct buffer *data)
{
    struct buffer bytes = {0};
    wire_encode(type, request->message.id, body, data, &bytes);
    zmq_send(stage.socket, request->route, request->route_size, ZMQ_SNDMORE);
    zmq_send(stage.socket, bytes.bytes, bytes.size, 0);
    buffer_clear(&bytes);
}

static const char *adopt(const char *path)
{
    struct hash hash;
    struct error error;
    must(blobs_adopt(stage.blobs, path, NULL, &hash, &error), error.message);
    return scratch_keep(text_copy(hash.hex));
}

static void answer_source(const struct doc *asked, struct doc *answer)
{
    const struct doc *named =
        doc_flag(asked, "harness") ? doc_get(stage.task, "harness") : stage.task;
    struct buffer wanted = {0};
    buffer_add_text(&wanted, doc_text(named, "commit"));
    DOC_EACH (submodule, doc_get(named, "submodules")) {
        buffer_format(&wanted, " %s", doc_text(submodule, "commit"));
    }
    struct buffer have = {0};
    DOC_EACH (commit, doc_get(asked, "have")) {
        buffer_format(&have, " %s", doc_as_text(commit));
    }
    shell_must(
        "cd repo && list() { git rev-list --objects --no-walk --no-object-names \"$@\" --; } "
        "&& list --branches=none %s >../have && list %s | grep -vxFf ../have | "
        "git pack-objects -q --stdout >../pack",
        buffer_text(&have), wanted.bytes);
    doc_set_text(answer, "pack", adopt(scratch_path("pack")));
    doc_set(answer, "submodules", doc_get(named, "submodules"));
    buffer_clear(&have);
    buffer_clear(&wanted);
}

static void answer_blob(const struct message *asked, struct doc *answer, struct buffer *data)
{
    const char *path = scratch_keep(blobs_path(stage.blobs, doc_text(asked->body, "hash")));
    int64_t offset = doc_integer(asked->body, "offset", 0);
    static char chunk[WIRE_CHUNK_BYTES];
    size_t got = 0;
    struct file file = {0};
    struct error error;
    must(file_open(&file, path, FILE_UPDATE, &error) &&
             file_write(&file, offset, asked->data.bytes, asked->data.size, &error) &&
             file_read(&file, offset, chunk, sizeof chunk, &got, &error),
         error.message);
    file_close(&file);
    int64_t size = files_status(path).size_bytes;
    if (text_equal(asked->type, "blob-get")) {
        doc_set_integer(answer, "size", size);
        buffer_add(data, chunk, got);
    } else {
        doc_set_integer(answer, "have", size);
        doc_set_flag(answer, "complete", size == doc_integer(asked->body, "size", -1));
    }
}

static void answer(const struct request *request)
{
    const struct message *asked = &request->message;
    struct doc *body = doc_new_map();
    struct buffer data = {0};
    bool refused = text_equal(asked->type, stage.refused_type);
    if (refused) {
        doc_set_text(body, "kind", error_kind_name(stage.refusal));
        doc_set_text(body, "message", "the stage says no");
    } else if (text_equal(asked->type, "next")) {
        doc_set(body, "task", stage.task = stage.offered);
        stage.offered = NULL;
    } else if (text_equal(asked->type, "source")) {
        answer_source(asked->body, body);
    } else if (text_starts(asked->type, "blob-")) {
        answer_blob(asked, body, &data);
    }
    reply(request, refused ? "error" : "ok", body, &data);
    buffer_clear(&data);
    doc_free(body);
}

static void receive(struct request *request)
{
    int size = zmq_recv(stage.socket, request->route, sizeof request->route, 0);
    must(size > 0, "the agent fell silent");
    request->route_size = (size_t)size;
    zmq_msg_t frame;
    struct error error;
    zmq_msg_init(&frame);
    zmq_msg_recv(&frame, stage.socket, 0);
    must(wire_decode(zmq_msg_data(&frame), zmq_msg_size(&frame), MAX_VALUES, &request->message,
                     &error),
         error.message);
    zmq_msg_close(&frame);
}

static void answer_held(void)
{
    if (stage.held.message.body && (stage.offered || text_equal(stage.refused_type, "next"))) {
        answer(&stage.held);
        message_clear(&stage.held.message);
    }
}

const struct doc *stage_await(const char *type)
{
    const struct doc *awaited = NULL;
    while (!awaited) {
        struct request request;
        receive(&request);
        const char *session = doc_text(request.message.body, "session");
        if (text_equal(session, stage.old_session.hex)) {
            message_clear(&request.message);
            continue;
        }
        if (session) {
            snprintf(stage.session.hex, sizeof stage.session.hex, "%s", session);
        }
        if (text_equal(request.message.type, type)) {
            awaited = scratch_keep(doc_copy(request.message.body));
            stage.data = scratch_keep(buffer_release(&request.message.data));
        }
        if (text_equal(request.message.type, "next")) {
            message_clear(&stage.held.message);
            stage.held = request;
            answer_held();
        } else {
            answer(&request);
            message_clear(&request.message);
        }
    }
    return awaited;
}

void stage_offer(const struct doc *task)
{
    stage.offered = scratch_keep(doc_copy(json_of(
        "{'task': %d, 'attempt': 1, 'renew_ms': %d, 'job': 7, 'pool': 'fast', 'agent': 'one', "
        "'timeout_seconds': 600}",
        (int)++stage.tasks, RENEW_MS)));
    doc_update(stage.offered, task);
    answer_held();
}

void stage_refuse(const char *type, enum error_kind kind)
{
    stage.refused_type = type;
    stage.refusal = kind;
    answer_held();
}

struct stage_result stage_perform(const struct doc *task)
{
    stage_offer(task);
    const struct doc *body = stage_await("done");
    const struct doc *launches = doc_get(body, "launches");
    const struct doc *last = doc_at(launches, doc_count(launches) - 1);
    const char *bundle = doc_text(body, "bundle");
    return (struct stage_result){
        .body = body,
        .data = bundle ? shell_run("cat blobs/%s", bundle).out : stage.data,
        .launches = launches,
        .reason = doc_text_or(body, "reason", doc_text_or(last, "reason", "")),
    };
}

static struct doc *finish_task(struct doc *task, const char *command, const struct doc *more)
{
    doc_set_text(task, "command", command);
    if (more) {
        doc_update(task, more);
    }
    return task;
}

struct doc *stage_build_task(const char *commit, const char *command, const struct doc *more)
{
    return finish_task(json_of("{'kind': 'build', 'repository': 'repo', 'commit': '%s'}", commit),
                       command, more);
}

const struct doc *stage_build(const char *commit, const char *command, const struct doc *more)
{
    struct stage_result result = stage_perform(stage_build_task(commit, command, more));
    must(doc_text_is(result.body, "outcome", "built"),
         scratch_keep(text_format("%s\n%s", result.reason, result.data)));
    return json_of("{'commit': '%s', 'artifact': '%s', 'content': '%s'}", commit,
                   doc_text(result.body, "artifact"), doc_text(result.body, "content"));
}

struct doc *stage_measure_task(const struct doc *first, const struct doc *second,
                               const char *command, const struct doc *more)
{
    struct doc *task = json_of("{'kind': 'measure', 'order': [0%s]}", second ? ", 1" : "");
    doc_add(doc_set_list(task, "builds"), first);
    if (second) {
        doc_add(doc_get(task, "builds"), second);
    }
    return finish_task(task, command, more);
}

const char *stage_output(struct stage_result result, size_t launch, size_t output)
{
    const struct doc *part = doc_at(doc_get(doc_at(result.launches, launch), "outputs"), output);
    must(part, scratch_keep(doc_to_json(result.body, DOC_PRETTY)));
    return scratch_keep(text_copy_part(result.data + doc_integer(part, "offset", 0),
                                       (size_t)doc_integer(part, "size", 0)));
}

const char *stage_pin(const char *name)
{
    struct file file = {0};
    struct error error;
    must(file_open(&file, scratch_path("pinned"), FILE_CREATE, &error) &&
             archive_pack_members(&(struct archive_member){scratch_path("%s", name), name}, 1,
                                  ARCHIVE_LIMITS, &file, &(struct hash){0}, &error),
         error.message);
    file_close(&file);
    return adopt(scratch_path("pinned"));
}
