/* The files by which the commands that share a state folder find their coordinator.
 *
 * Each command holds CLIENTS shared while it runs. The coordinator leaves only while it holds
 * CLIENTS alone, and keeps it until it is gone, so no command ever joins one that is leaving. */
#ifndef COORDINATOR_SERVER_LOCAL_FOLDER_H
#define COORDINATOR_SERVER_LOCAL_FOLDER_H

#include "common/lock.h"

#define LOCAL_CLIENTS "clients.lock"
#define LOCAL_STARTING "start.lock" /* Held by the command that starts the coordinator. */
#define LOCAL_RUNNING "running.lock"
#define LOCAL_KEY "local.key"
#define LOCAL_LOG "coordinator.log"

struct lock *local_lock(const char *folder, const char *name, enum lock_mode mode, bool wait,
                        struct error *error);

/* Whether somebody holds the lock now. */
bool local_is_held(const char *folder, const char *name);

#endif
