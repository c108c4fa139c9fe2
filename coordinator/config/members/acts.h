/* Changes to keys that are not yet in the lab's log. The commands for them work without a running
 * coordinator and do not write to its store, so each leaves a small file in keys/ for it. */
#ifndef COORDINATOR_CONFIG_MEMBERS_ACTS_H
#define COORDINATOR_CONFIG_MEMBERS_ACTS_H

#include "common/doc.h"

/* Notes that this account did `act` just now. */
bool acts_leave(const char *lab_folder, const char *act, const char *subject, struct error *error);

/* [{file, time, user, act, subject}], oldest first. The caller frees it. */
struct doc *acts_waiting(const char *lab_folder);

/* Once they are safely stored. */
void acts_remove(const char *lab_folder, const struct doc *acts);

#endif
