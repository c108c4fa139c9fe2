/* A thread is all that one comment of the lab answers: the alerts of an issue or a commit, or one
 * command. It is a document, stored whole. No I/O.
 *
 *   key, repo, place    which it is, and where to answer
 *   forge               its kind; see kind.h
 *   source              {url, title} of its issue
 *   token               unguessable; marks its comment
 *   entries             [{request, command, job | refusal}]; one with neither is waiting, perhaps
 *                       for the reason in its `delay`. An empty refusal is not worth a comment
 *   start_ms, news      when waiting entries start; whether a post has come since they last did
 *   seen                the rows and notes that it has, by hash
 *   notes               [{reason, text}]: what could not be used
 *   comment, author     its comment's id, and the login that wrote it
 *   doubts, landed_ms   attempts to create it whose outcome is not known; when none can still land
 *   shown               a hash of what the comment says
 *   failures            of calls about it, in a row
 *   help                its comment lists the commands
 *   regression, since   it is the issue that the lab files for a regression, and when that began
 *
 * pull.h has the further keys of a thread on a pull request. */
#ifndef COORDINATOR_SERVER_FORGE_THREAD_H
#define COORDINATOR_SERVER_FORGE_THREAD_H

#include "common/doc.h"

enum {
    THREAD_MAX_ENTRIES = 200,
    THREAD_MAX_NOTES = 100,
};

/* For a post from post_admit. The caller frees the key. */
char *thread_key(const struct doc *post);
struct doc *thread_new(const struct doc *post, const char *key, const char *token);

/* Each gives whether it changed the thread. Rows that are new join a waiting entry for their range
 * and platform, or make one. `command` is from slash_parse, or NULL. */
bool thread_add_alert(struct doc *thread, const struct doc *alert, const struct doc *command);
bool thread_add_note(struct doc *thread, const char *reason, const char *text);

/* Has refused entries wait again, since the lab's settings may have been fixed. Gives
 * whether any entry waits. */
bool thread_retry(struct doc *thread);

bool thread_entry_waits(const struct doc *entry);
bool thread_waits(const struct doc *thread);

#endif
