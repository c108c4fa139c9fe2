/* Puts changes of who may do what into the lab's log. */
#ifndef COORDINATOR_ENGINE_RIGHTS_LOG_H
#define COORDINATOR_ENGINE_RIGHTS_LOG_H

#include "coordinator/engine/engine.h"

/* Enrolments, revocations and new keys; see config/members/acts.h. */
void rights_log_keys(struct engine *engine);

/* The teams that have gained or lost `own_code` since the settings were last read. */
void rights_log_settings(struct engine *engine);

#endif
