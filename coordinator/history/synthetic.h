/* Made-up commits. Nothing in them depends on when or where they are made. */
#ifndef COORDINATOR_HISTORY_SYNTHETIC_H
#define COORDINATOR_HISTORY_SYNTHETIC_H

#include "coordinator/history/state.h"

/* The commit of the outermost repository that has `real` in this frame. That is the frame's host
 * itself, or its stand-in, if the submodule points there already. */
bool synthetic_wrap(struct mirror *mirror, const struct frame *frame, const git_oid *real,
                    git_oid *wrapped, struct error *error);

/* Keeps all commits of a line under one ref. */
bool synthetic_hold(struct mirror *mirror, const struct search_line *line, struct error *error);

#endif
