/* What a launch hands to the coordinator: its stdout, or the result files that it wrote.
 * Outputs that are missing or past a limit are ERROR_INPUT. */
#ifndef AGENT_OUTPUTS_H
#define AGENT_OUTPUTS_H

#include "common/doc.h"
#include "common/table.h"

enum {
    OUTPUTS_MAX_LAUNCH_BYTES = 128 << 20,
    OUTPUTS_MAX_FILES = 50000,
    OUTPUTS_MAX_NAME_BYTES = 6 << 20, /* Of all their names together. */
};

struct outputs {
    const char *folder;
    const char *pattern; /* A file, glob or folder; NULL for stdout. */
    struct doc *list;    /* Gets {name, offset, size} of each part of `data`. */
    struct buffer *data;
    size_t data_offset; /* Where `data` starts within the whole. */

    size_t size_bytes;
    size_t name_bytes;
    struct table before; /* From path to struct file_status. */
};

bool outputs_add_stdout(struct outputs *outputs, const char *name, const struct buffer *bytes,
                        struct error *error);

/* Before the command: notes what is there, so that an old file is never taken for a result. */
bool outputs_survey(struct outputs *outputs, struct error *error);

/* After it: takes the files that it wrote, and removes them. */
bool outputs_collect_files(struct outputs *outputs, struct error *error);

/* Takes back all that was added, which is of no use once the launch has failed. */
void outputs_drop(struct outputs *outputs);

void outputs_clear(struct outputs *outputs);

#endif
