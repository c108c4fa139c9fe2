#include "coordinator/cli/session.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/blobs.h"
#include "common/files.h"
#include "common/link.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/interrupt.h"
#include "coordinator/report/format.h"
#include "coordinator/server/local/local.h"

enum {
    FIRST_PATIENCE_MS = 4000,
    RESTART_PATIENCE_MS = 15 * 60 * 1000, /* Long enough for the lab's machine to reboot. */
    LOCAL_PATIENCE_MS = 2000,
    LOCAL_STALLS_TO_MENTION = 2,
    LOCAL_RESTARTS = 5, /* For one call. */
};

struct session {
    const struct invocation *invocation;
    char *state_folder; /* NULL in a lab. */
    struct key_file key;
    struct local *local;
    struct link *link;
    bool reached;
    bool restarted;
    bool closing;
    struct doc *about;
    char *uploads;
    char *draft;
    void (*tick)(void *);
    void *tick_context;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *find_state_folder(const struct invocation *invocation, struct error *error)
{
    const char *chosen = doc_text_or(invocation->flags, "state", variable("CULPRIT_STATE"));
    if (chosen) {
        return text_copy(chosen);
    }
    if (text_starts(variable("XDG_STATE_HOME"), "/")) {
        return text_format("%s/culprit", variable("XDG_STATE_HOME"));
    }
    if (variable("HOME")) {
        return text_format("%s/.local/state/culprit", variable("HOME"));
    }
    error_fill(error, ERROR_INPUT, "no folder to keep jobs in; name one with --state DIR");
    return NULL;
}

static bool read_user_key(const char *path, struct key_file *key, struct error *error)
{
    if (files_status(path).kind == FILE_FOLDER) {
        return error_set(error, ERROR_INPUT,
                         "%s is a folder, and --lab takes a key file; make one with `culprit lab "
                         "enroll DIR user NAME --team TEAM > NAME.key`",
                         path);
    }
    return key_file_read(path, key, error);
}

struct session *session_new(const struct invocation *invocation, struct error *error)
{
    struct session *session = memory_new(sizeof *session);
    session->invocation = invocation;
    /* --state overrides CULPRIT_LAB, which may have been set long ago. */
    const char *ambient = doc_get(invocation->flags, "state") ? NULL : variable("CULPRIT_LAB");
    const char *key_path = doc_text_or(invocation->flags, "lab", ambient);
    if (!key_path) {
        session->state_folder = find_state_folder(invocation, error);
    }
    if (key_path ? !read_user_key(key_path, &session->key, error) : !session->state_folder) {
        if (key_path && key_path == ambient) {
            error_prefix(error, "CULPRIT_LAB");
        }
        free(session);
        return NULL;
    }
    return session;
}

static void disconnect(struct session *session)
{
    if (session->local) {
        local_close(session->local, session->link);
    }
    link_free(session->link);
    session->local = NULL;
    session->link = NULL;
}

void session_free(struct session *session)
{
    if (!session) {
        return;
    }
    session->closing = true;
    session->tick = NULL;
    disconnect(session);
    if (session->uploads) {
        files_remove(session->uploads, &(struct error){0});
    }
    doc_free(session->about);
    free(session->draft);
    free(session->uploads);
    free(session->state_folder);
    free(session);
}

bool session_is_local(const struct session *session)
{
    return session->state_folder != NULL;
}

const char *session_state_folder(const struct session *session)
{
    return session->state_folder;
}

const struct key_file *session_key(const struct session *session)
{
    return &session->key;
}

void session_on_wait(struct session *session, void (*tick)(void *), void *context)
{
    session->tick = tick;
    session->tick_context = context;
}

static bool on_wait(void *context)
{
    struct session *session = context;
    if (session->tick) {
        session->tick(session->tick_context);
    }
    return interrupt_wanted() && !session->closing;
}

static void on_reachable(void *context, bool reachable)
{
    const struct session *session = context;
    if (session->reached && !session_is_local(session)) {
        console_note(reachable ? "The lab at %s is back."
                               : "Lost the lab at %s; waiting for it to come back.",
                     session->key.address);
    }
}

static bool connect_once(struct session *session, struct error *error)
{
    if (session->link) {
        return true;
    }
    interrupt_catch();
    if (session_is_local(session)) {
        session->local = local_open(session->state_folder, &session->key, error);
        if (!session->local) {
            return false;
        }
    }
    struct link_options options = {
        .patience_ms = session_is_local(session) ? LOCAL_PATIENCE_MS : FIRST_PATIENCE_MS,
        .interrupted = on_wait,
        .on_reachable = on_reachable,
        .context = session,
    };
    session->link = link_new(&session->key, options);
    return true;
}

/* Joins or starts a local coordinator after one has not answered. Each start has a key of its own,
 * so the same key means that it lives, and is only held up, as by a busy disk. */
static bool rejoin(struct session *session, int *restarts, int *stalls, struct error *error)
{
    struct key before = session->key.lab;
    link_free(session->link);
    session->link = NULL;
    disconnect(session);
    if (!connect_once(session, error)) {
        return false;
    }
    if (!text_equal(before.hex, session->key.lab.hex)) {
        session->restarted = true;
        ++*restarts;
    } else if (++*stalls == LOCAL_STALLS_TO_MENTION) {
        console_note("The coordinator in %s is slow to answer; waiting for it.",
                     session->state_folder);
    }
    return (*restarts <= LOCAL_RESTARTS && *stalls < RESTART_PATIENCE_MS / LOCAL_PATIENCE_MS) ||
           error_set(error, ERROR_UNREACHABLE,
                     "the coordinator in %s does not answer; see coordinator.log there",
                     session->state_folder);
}

struct doc *session_call(struct session *session, const char *type, const struct doc *body,
                         struct error *error)
{
    int restarts = 0;
    int stalls = 0;
    for (bool connected = connect_once(session, error); connected;
         connected = rejoin(session, &restarts, &stalls, error)) {
        struct doc *answer = link_call(session->link, type, body, NULL, error);
        if (answer && !session_is_local(session)) {
            session->reached = true;
            link_set_patience(session->link, RESTART_PATIENCE_MS);
        }
        if (answer || error->kind != ERROR_UNREACHABLE || !session_is_local(session)) {
            return answer;
        }
    }
    return NULL;
}

bool session_take_restarted(struct session *session)
{
    bool restarted = session->restarted;
    session->restarted = false;
    return restarted;
}

bool session_tell(struct session *session, const char *type, const struct doc *body,
                  struct error *error)
{
    if (!connect_once(session, error)) {
        return false;
    }
    session->closing = true;
    link_set_patience(session->link, LOCAL_PATIENCE_MS);
    struct doc *answer = link_call(session->link, type, body, NULL, error);
    doc_free(answer);
    return answer != NULL;
}

struct doc *session_ask_lab(const struct invocation *invocation, const char *type,
                            const struct doc *body, struct error *error)
{
    struct session *session = session_new(invocation, error);
    bool ok =
        session &&
        (!session_is_local(session) || doc_get(invocation->flags, "state") ||
         error_set(
             error, ERROR_INPUT,
             "%s asks a running lab; add --lab KEYFILE, a user's key from `culprit lab enroll`",
             invocation->command->name));
    struct doc *answer = ok ? session_call(session, type, body, error) : NULL;
    session_free(session);
    return answer;
}

const struct doc *session_about(struct session *session, struct error *error)
{
    if (!session->about) {
        session->about = session_call(session, "about", NULL, error);
    }
    return session->about;
}

const char *session_draft(struct session *session, struct error *error)
{
    if (!session_about(session, error)) {
        return NULL;
    }
    if (!session->uploads) {
        const char *parent = variable("TMPDIR") ? variable("TMPDIR") : "/tmp";
        char *folder = text_format("%s/culprit-upload-XXXXXX", parent);
        if (!mkdtemp(folder)) {
            error_fill(error, ERROR_MACHINE, "cannot make a folder in %s: %s; set TMPDIR", parent,
                       strerror(errno));
            free(folder);
            return NULL;
        }
        session->uploads = folder;
    }
    free(session->draft);
    session->draft = blobs_draft(session->uploads, NULL, error);
    return session->draft;
}

bool session_upload_draft(struct session *session, struct hash *blob, struct error *error)
{
    return blobs_adopt(session->uploads, session->draft, NULL, blob, error) &&
           transfer_upload(session->link, NULL, session->uploads, blob->hex, error);
}

char *session_place_flag(const struct invocation *invocation)
{
    const char *name = doc_get(invocation->flags, "lab") ? "lab" : "state";
    if (!doc_get(invocation->flags, name)) {
        return NULL;
    }
    struct doc *words = doc_new_list();
    doc_add(words, doc_get(invocation->flags, name));
    char *quoted = format_command(words);
    char *flag = text_format("--%s %s", name, quoted);
    free(quoted);
    doc_free(words);
    return flag;
}

char *session_command_for(const struct session *session, const char *verb, int64_t job)
{
    char *place = session_place_flag(session->invocation);
    char *command =
        text_format("culprit %s %" PRId64 "%s%s", verb, job, place ? " " : "", place ? place : "");
    free(place);
    return command;
}

static bool find_last_job(struct session *session, int64_t *job, struct error *error)
{
    const struct doc *about = session_about(session, error);
    if (!about) {
        return false;
    }
    struct doc *query = doc_new_map();
    doc_set(query, "user", doc_get(about, "user"));
    doc_set_integer(query, "limit", 1);
    struct doc *answer = session_call(session, "jobs", query, error);
    *job = doc_integer(doc_at(doc_get(answer, "jobs"), 0), "job", 0);
    bool ok = answer && (*job || error_set(error, ERROR_NOT_FOUND, "you have started no job yet"));
    doc_free(answer);
    doc_free(query);
    return ok;
}

bool session_find_job(struct session *session, const char *operand, int64_t *job,
                      struct error *error)
{
    if (text_equal(operand, "last")) {
        return find_last_job(session, job, error);
    }
    return quantity_parse_count(operand + (operand[0] == '#'), 0, INT64_MAX / 2, job, error) ||
           error_set(error, ERROR_INPUT,
                     "'%.60s' is not a job; give its number (`culprit jobs` lists them) or `last`",
                     operand);
}
