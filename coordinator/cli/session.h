/* The command's connection to a coordinator: a lab's, or that of this machine's state folder.
 * Nothing is dialled or started before the first call. */
#ifndef COORDINATOR_CLI_SESSION_H
#define COORDINATOR_CLI_SESSION_H

#include "common/hash.h"
#include "common/key.h"
#include "coordinator/cli/command.h"

struct session;

/* Heeds --lab, --state, CULPRIT_LAB and CULPRIT_STATE. NULL on failure. */
struct session *session_new(const struct invocation *invocation, struct error *error);
void session_free(struct session *session);
bool session_is_local(const struct session *session);

const char *session_state_folder(const struct session *session); /* NULL in a lab. */

/* For a caller that opens links of its own. Borrowed; good once a call has been answered. */
const struct key_file *session_key(const struct session *session);

/* The answer, which the caller frees, or NULL. Ctrl-C ends it with ERROR_STALE. */
struct doc *session_call(struct session *session, const char *type, const struct doc *body,
                         struct error *error);

/* Whether this machine's coordinator had to be started again since this was last asked. */
bool session_take_restarted(struct session *session);

/* A last call after Ctrl-C, which waits only briefly for its answer. */
bool session_tell(struct session *session, const char *type, const struct doc *body,
                  struct error *error);

/* For a command with one question to a lab: opens a session, calls and closes it. This machine is
 * asked only if --state says so. */
struct doc *session_ask_lab(const struct invocation *invocation, const char *type,
                            const struct doc *body, struct error *error);

/* The answer to `about`, asked once. Borrowed; NULL on failure. */
const struct doc *session_about(struct session *session, struct error *error);

/* A path at which to write the next upload; borrowed, NULL on failure. */
const char *session_draft(struct session *session, struct error *error);
bool session_upload_draft(struct session *session, struct hash *blob, struct error *error);

/* Calls `tick` several times a second while waiting for an answer. NULL stops that. */
void session_on_wait(struct session *session, void (*tick)(void *), void *context);

/* `--lab KEYFILE` or `--state DIR` as it was given, or NULL. The caller frees it. */
char *session_place_flag(const struct invocation *invocation);

/* What to type to reach the job again: `culprit VERB JOB --state DIR`. The caller frees it. */
char *session_command_for(const struct session *session, const char *verb, int64_t job);

/* Reads a JOB operand: `7`, `#7`, or `last` for the caller's latest. */
bool session_find_job(struct session *session, const char *operand, int64_t *job,
                      struct error *error);

#endif
