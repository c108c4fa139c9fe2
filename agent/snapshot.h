/* The state of a run folder, to which it is put back after each launch.
 *
 * A snapshot lists every entry with its size and time. It holds copies only of the files that the
 * warm-up wrote; any other comes from the artifacts, which are unpacked again if one is needed.
 * All is kept in the run's slot, beside the folder. */
#ifndef AGENT_SNAPSHOT_H
#define AGENT_SNAPSHOT_H

#include "common/doc.h"

struct snapshot;

/* Lists a folder that is just as it was unpacked. Both paths are borrowed. */
struct snapshot *snapshot_take(const char *slot, const char *folder);

/* Lists the folder anew and keeps what has changed. Adds those files to the map `written`, by
 * their paths from the folder. */
void snapshot_retake(struct snapshot *snapshot, struct doc *written);

/* Saving is cheap if nothing is new. Loading gives NULL on failure. */
bool snapshot_save(struct snapshot *snapshot, struct error *error);
struct snapshot *snapshot_load(const char *slot, const char *folder, struct error *error);
void snapshot_free(struct snapshot *snapshot);

struct snapshot_source {
    bool (*unpack)(void *context, const char *folder, struct error *error);
    void *context;
};

/* Undoes what a launch did, and sets *changed if there was anything. A large tree is searched
 * whole after its first launches, and then as often as costs a tenth of the time; between those,
 * only where launches have written before. */
bool snapshot_restore(struct snapshot *snapshot, struct snapshot_source source, bool *changed,
                      struct error *error);

#endif
