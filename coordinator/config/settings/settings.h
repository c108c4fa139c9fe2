/* A lab's hand-edited files as one document; docs/settings.md lists the keys. Durations are
 * seconds and sizes are bytes. To add a key, add a line to a table in settings.c. */
#ifndef COORDINATOR_CONFIG_SETTINGS_SETTINGS_H
#define COORDINATOR_CONFIG_SETTINGS_SETTINGS_H

#include "common/doc.h"
#include "coordinator/config/schema/schema.h"

extern const struct field SETTINGS_FIELDS[];

/* lab.yaml with its defaults, plus `projects: {name: recipe}` from the files in projects/. `teams`,
 * `pools` and `projects` are always there. NULL on failure, with the file and line. */
struct doc *settings_read(const char *lab_folder, struct error *error);

/* What an empty lab.yaml gives. */
struct doc *settings_default(void);

/* What reading cannot see: that `listen` is set, that every project can be run, and that routes
 * name projects that exist. */
bool settings_check_whole(const struct doc *settings, struct error *error);

/* What a new key file should dial; the caller frees it. NULL on failure. */
char *settings_address(const struct doc *settings, struct error *error);

/* Writes the commented lab.yaml that a new lab starts from, and makes projects/. `addresses` has
 * `listen`, and may have `address` and `http`, all of them checked. Fails if there is a lab.yaml
 * already. */
bool settings_write_starter(const char *lab_folder, const struct doc *addresses,
                            struct error *error);

#endif
