/* The coordinator's SQLite database, with its one writing connection.
 *
 * Writes gather in one transaction until store_commit. No call but that one reports a failure: the
 * first is remembered, later reads come back empty, and the commit fails. Memory is then ahead of
 * the disk, so the owner must start again from what is stored. */
#ifndef COORDINATOR_STORE_STORE_H
#define COORDINATOR_STORE_STORE_H

#include "common/doc.h"

struct store;

/* Creates or upgrades the folder's database. One from a newer Culprit is refused, untouched. */
struct store *store_open(const char *folder, struct error *error);
void store_close(struct store *store); /* Drops what was not committed. */

/* Returns once the writes would survive a power cut. */
bool store_commit(struct store *store, struct error *error);

/* Small documents by name, for state that needs no table. NULL if absent; the caller frees it. */
struct doc *store_value(struct store *store, const char *name);
void store_set_value(struct store *store, const char *name, const struct doc *value);

/* These two only read, so they are safe beside a running coordinator. A lab that has never been
 * served has no database, and that is fine. */
bool store_backup(const char *folder, const char *to_folder, struct error *error);
bool store_check(const char *folder, struct error *error);

#endif
