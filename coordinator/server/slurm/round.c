#include "coordinator/server/slurm/round.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/members/members.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/server/slurm/client.h"

struct round *round_new(const char *folder, const char *prefix, const struct doc *settings)
{
    struct round *round = memory_new(sizeof(*round));
    round->folder = text_copy(folder);
    round->prefix = text_copy(prefix);
    round->settings = doc_share(settings);
    round->cancel = doc_new_list();
    round->submit = doc_new_map();
    round->refusals = doc_new_map();
    return round;
}

void round_free(struct round *round)
{
    free(round->folder);
    free(round->prefix);
    doc_free(round->settings);
    doc_free(round->cancel);
    doc_free(round->submit);
    doc_free(round->refusals);
    doc_free(round->allocations);
    free(round);
}

static void cancel(int64_t id)
{
    struct error error;
    if (client_cancel(id, &error)) {
        log_info("slurm-cancelled", "slurm_job=%" PRId64, id);
    } else {
        log_warning("slurm-failed", "%s", error.message);
    }
}

/* Unless the pool says otherwise, the agent is the one installed beside this program. */
static struct doc *settings_of(const struct round *round, const char *pool)
{
    struct doc *settings =
        doc_copy(doc_get(doc_get(doc_get(round->settings, "pools"), pool), "slurm"));
    if (!doc_get(settings, "agent")) {
        char *program = files_own_program();
        const char *slash = program ? strrchr(program, '/') : NULL;
        doc_set_format(settings, "agent", "%.*sculprit-agent",
                       slash ? (int)(slash + 1 - program) : 0, slash ? program : "");
        free(program);
    }
    return settings;
}

/* If sbatch fails the key stays for now, since the job may have been queued all the same. */
static bool submit(const struct round *round, const char *pool, struct error *error)
{
    struct doc *settings = settings_of(round, pool);
    struct member member = {.kind = MEMBER_AGENT, .builds = true, .benches = true};
    snprintf(member.name, sizeof member.name, "%s%.8s", round->prefix, hash_random().hex);
    snprintf(member.pool, sizeof member.pool, "%s", pool);
    member.expires_ms =
        clock_unix_ms() + ROUND_QUEUE_MS + (int64_t)(doc_number(settings, "time_limit", 0) * 1000);
    struct key_file key;
    char *address = settings_address(round->settings, error);
    bool ok = address && members_enroll(round->folder, &member, address, &key, error) &&
              client_submit(settings, &key, error);
    if (ok) {
        log_info("slurm-submitted", "agent=%s pool=%s", member.name, pool);
    }
    free(address);
    doc_free(settings);
    return ok;
}

static bool match_key(const char *path, const char *file, void *context, struct error *error)
{
    struct round *round = context;
    struct member member;
    if (!text_starts(file, round->prefix) || !member_read(path, &member, error)) {
        return true;
    }
    struct doc *allocation = doc_get(round->allocations, member.name);
    /* A suspended job is given up: it would wake in the middle of a measurement. */
    if (allocation && !doc_flag(allocation, "suspended")) {
        doc_set_text(allocation, "pool", member.pool);
        doc_set_integer(allocation, "expires_ms", member.expires_ms);
    } else if (!members_revoke(round->folder, member.name, error)) {
        log_warning("slurm-failed", "%s", error->message);
    }
    return true;
}

/* Revokes the keys that have no job, and cancels the jobs that have no key. */
static void reconcile(struct round *round)
{
    char *keys = text_format("%s/keys", round->folder);
    bool listed = files_each(keys, match_key, round, &round->error);
    free(keys);
    struct doc *matched = listed ? doc_new_map() : NULL;
    DOC_EACH_MEMBER (allocation, round->allocations) {
        if (listed && doc_get(allocation.value, "pool")) {
            doc_set(matched, allocation.key, allocation.value);
        } else if (listed) {
            cancel(doc_integer(allocation.value, "id", 0));
        }
    }
    doc_free(round->allocations);
    round->allocations = matched;
}

void round_run(struct round *round)
{
    DOC_EACH (id, round->cancel) {
        cancel(doc_as_integer(id, 0));
    }
    DOC_EACH_MEMBER (pool, round->submit) {
        for (int64_t left = doc_as_integer(pool.value, 0); left > 0; left--) {
            struct error error;
            if (!submit(round, pool.key, &error)) {
                doc_set_text(round->refusals, pool.key, error.message);
                break;
            }
        }
    }
    round->allocations = client_list(round->prefix, &round->error);
    if (round->allocations) {
        reconcile(round);
    }
}
