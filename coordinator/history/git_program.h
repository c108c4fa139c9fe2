/* The `git` program, for what libgit2 cannot do: it brings the user's credential helpers and SSH
 * settings, knows partial clones and LFS, reuses a pack's deltas, and reads a commit's .gitmodules
 * without following what that includes. */
#ifndef COORDINATOR_HISTORY_GIT_PROGRAM_H
#define COORDINATOR_HISTORY_GIT_PROGRAM_H

#include "common/doc.h"

#define GIT_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Holds a call's whole `url`, for git's --config-env. */
#define GIT_URL_VARIABLE "CULPRIT_GIT_URL"

/* Only the first two are required. */
struct git_call {
    const char *git_folder;
    const char *const *words; /* Ended by NULL. */
    const struct doc *more_words;
    /* Git is given the user name and password of this URL, for its host and in no argument. Name
     * the URL in the words as url_without_secret gives it. */
    const char *url;
    const char *alternate; /* One more `objects` folder to read. */
    const struct buffer *input;
    bool long_output; /* It lists objects, so the limit on output does not apply. */
};

/* Runs git with no shell, no terminal, and within time limits. Adds its output to `out`, which may
 * be NULL. On failure the message is the last that git said. */
bool git_program_run(struct git_call call, struct buffer *out, struct error *error);

/* Fails, naming the limit, once a running git has passed one. */
bool git_program_within_limits(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                               struct error *error);

#endif
