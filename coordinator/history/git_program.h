/* The `git` program, for what libgit2 cannot do: it brings the user's credential helpers and SSH
 * settings, and reads a commit's .gitmodules without following what that includes. */
#ifndef COORDINATOR_HISTORY_GIT_PROGRAM_H
#define COORDINATOR_HISTORY_GIT_PROGRAM_H

#include "common/doc.h"

/* Runs git on a bare repository with this list of arguments: no shell, no terminal, and within time
 * limits. Adds its output to `out`. On failure the message is the last that git said. */
bool git_program_run(const char *git_folder, const struct doc *arguments, struct buffer *out,
                     struct error *error);

/* Fails, naming the limit, once a running git has passed one. */
bool git_program_within_limits(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                               struct error *error);

#endif
