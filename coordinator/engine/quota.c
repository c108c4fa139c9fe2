#include "coordinator/engine/quota.h"

#include <inttypes.h>

#include "coordinator/engine/job.h"

static int64_t count_jobs(const struct engine *engine, const char *team)
{
    int64_t count = 0;
    TABLE_EACH (entry, &engine->jobs) {
        count += doc_text_is(((struct job *)entry->value)->head, "team", team);
    }
    return count;
}

bool quota_admit(struct engine *engine, const char *team, const struct doc *pools,
                 struct error *error)
{
    const struct doc *limits = doc_get(doc_get(engine->settings, "teams"), team);
    const struct doc *allowed = doc_get(limits, "pools");
    DOC_EACH (pool, allowed ? pools : NULL) {
        if (!doc_has_text(allowed, doc_as_text(pool))) {
            return error_set(error, ERROR_DENIED,
                             "team %s may not use pool %s: it is not among the team's `pools` in "
                             "lab.yaml",
                             team, doc_as_text(pool));
        }
    }
    int64_t most = doc_integer(limits, "max_jobs", QUOTA_DEFAULT_MAX_JOBS);
    return (int64_t)engine->jobs.count < most || count_jobs(engine, team) < most ||
           error_set(error, ERROR_DENIED,
                     "team %s has reached its `max_jobs` of %" PRId64
                     "; wait for one of its jobs to end, or cancel one",
                     team, most);
}
