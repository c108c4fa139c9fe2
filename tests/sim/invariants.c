#include "tests/sim/invariants.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/store/sql.h"

enum {
    /* The scheduler may keep an agent for a few jobs in a row that are still planning. */
    LONGEST_NEEDLESS_IDLE_MS = 3000
};

static const char TASKS_QUERY[] =
    "SELECT tasks.id AS task, attempt, agent, team, wish ->> 'kind' AS kind,"
    " wish ->> 'pool' AS pool, wish ->> 'placement' AS placement,"
    " json_extract(wish, '$.pool', '$.commit', '$.clean', '$.copy') AS build,"
    " (SELECT drained FROM agents WHERE name = agent) AS drained"
    " FROM tasks JOIN jobs ON jobs.id = job WHERE head ->> 'paused' IS NULL";

#define EACH_AGENT(agent, invariants)                            \
    for (struct observed_agent * (agent) = (invariants)->agents; \
         (agent) < (invariants)->agents + INVARIANTS_AGENTS; (agent)++)

void invariants_require(struct invariants *invariants, bool holds, const char *invariant)
{
    if (!holds && !invariants->broken) {
        invariants->broken = invariant;
    }
}

int64_t invariants_count(struct invariants *invariants, const char *format, ...)
{
    struct buffer query = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&query, format, arguments);
    va_end(arguments);
    sqlite3_stmt *statement = NULL;
    bool answered = sqlite3_prepare_v2(invariants->disk->database, buffer_text(&query), -1,
                                       &statement, NULL) == SQLITE_OK &&
                    sqlite3_step(statement) == SQLITE_ROW;
    invariants_require(invariants, answered, "the store can be read");
    int64_t count = answered ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    buffer_clear(&query);
    return count;
}

void invariants_note_start(struct invariants *invariants, const char *folder)
{
    if (!invariants->disk) {
        invariants->disk = store_open(folder, &(struct error){0});
        invariants->attempts = doc_new_map();
        invariants->reported = doc_new_map();
    }
    EACH_AGENT (agent, invariants) {
        agent->renewed_ms = invariants->now_ms;
        agent->idle_ms = 0;
    }
}

void invariants_clear(struct invariants *invariants)
{
    EACH_AGENT (agent, invariants) {
        doc_free(agent->lease);
    }
    doc_free(invariants->tasks);
    doc_free(invariants->attempts);
    doc_free(invariants->reported);
    store_close(invariants->disk);
}

static bool same(const struct doc *left, const struct doc *right, const char *key)
{
    return left && right && doc_equal(doc_get(left, key), doc_get(right, key));
}

static bool same_lease(const struct doc *left, const struct doc *right)
{
    return same(left, right, "task") && same(left, right, "attempt");
}

static bool is_build(const struct doc *task)
{
    return doc_text_is(task, "kind", "build");
}

/* The rule that the agent would break by holding the task beside the others' leases, or NULL. */
static const char *objection(struct invariants *invariants, const struct observed_agent *agent,
                             const struct doc *task)
{
    if (!doc_text_is(task, "pool", agent->member.pool) ||
        !(is_build(task) ? agent->member.builds : agent->member.benches)) {
        return "the agent suits the task";
    }
    const struct doc *team =
        doc_get(doc_get(invariants->settings, "teams"), doc_text(task, "team"));
    int64_t room = doc_integer(team, "max_machines", 0);
    EACH_AGENT (other, invariants) {
        if (other == agent || !other->lease) {
            continue;
        }
        if (text_equal(agent->host, other->host) && !(is_build(task) && is_build(other->lease))) {
            return "a measurement has its host to itself";
        }
        if (is_build(task) && is_build(other->lease) && same(task, other->lease, "build")) {
            return "a shared build runs once at a time";
        }
        if (same(task, other->lease, "team") && --room == 0) {
            return "a team keeps to its limit";
        }
    }
    return NULL;
}

static void end_lease(struct invariants *invariants, struct observed_agent *agent)
{
    bool expired = invariants->now_ms >= agent->renewed_ms + INVARIANTS_LEASE_MS;
    DOC_EACH (task, invariants->tasks) {
        invariants_require(invariants,
                           !same(task, agent->lease, "task") || expired || agent->let_go,
                           "no lease ends early, nor by a restart");
        agent->has_faulted |= same(task, agent->lease, "task");
    }
    invariants->expiries += expired;
    invariants->leased_ms += invariants->now_ms - agent->granted_ms;
    doc_free(agent->lease);
    agent->lease = NULL;
}

static void begin_lease(struct invariants *invariants, struct observed_agent *agent,
                        const struct doc *task)
{
    char *key = text_format("%" PRId64, doc_integer(task, "task", 0));
    const char *rule = objection(invariants, agent, task);
    invariants_require(invariants, !rule, rule);
    invariants_require(invariants, !agent->lease, "an agent has one task at a time");
    invariants_require(invariants, agent->open_asks > 0 && !doc_integer(task, "drained", 0),
                       "only a ready agent that asks gets a task");
    invariants_require(invariants,
                       doc_integer(task, "attempt", 0) > doc_integer(invariants->attempts, key, 0),
                       "no attempt's number is used twice");
    doc_set(invariants->attempts, key, doc_get(task, "attempt"));
    free(key);
    doc_free(agent->lease);
    agent->lease = doc_share(task);
    agent->granted_ms = agent->renewed_ms = invariants->now_ms;
    agent->let_go = false;
}

/* Follows the leases that the last commit ended and granted. */
static void read_leases(struct invariants *invariants)
{
    struct doc *version = sql_cell(invariants->disk, "PRAGMA data_version", NULL);
    bool changed = !invariants->tasks || doc_as_integer(version, 0) != invariants->version;
    invariants->version = doc_as_integer(version, 0);
    doc_free(version);
    if (!changed) {
        return;
    }
    doc_free(invariants->tasks);
    invariants->tasks = sql_rows(invariants->disk, TASKS_QUERY, NULL);
    invariants_require(invariants, sql_is_healthy(invariants->disk, &(struct error){0}),
                       "the store can be read");
    EACH_AGENT (agent, invariants) {
        bool lasts = false;
        DOC_EACH (task, invariants->tasks) {
            lasts |= same_lease(task, agent->lease) && same(task, agent->lease, "agent");
        }
        if (agent->lease && !lasts) {
            end_lease(invariants, agent);
        }
    }
    EACH_AGENT (agent, invariants) {
        DOC_EACH (task, invariants->tasks) {
            if (doc_text_is(task, "agent", agent->member.name) && !same_lease(task, agent->lease)) {
                begin_lease(invariants, agent, task);
            }
        }
    }
}

static char *lease_key(const struct doc *lease)
{
    return text_format("task = %" PRId64 " AND attempt = %" PRId64, doc_integer(lease, "task", 0),
                       doc_integer(lease, "attempt", 0));
}

bool invariants_note_request(struct invariants *invariants, int agent, const char *type,
                             const struct doc *request)
{
    struct observed_agent *sender = &invariants->agents[agent];
    bool holds = same_lease(request, sender->lease);
    bool reports = holds && text_equal(type, "done");
    sender->open_asks += text_equal(type, "next");
    sender->let_go |= reports || text_equal(type, "next");
    sender->renewed_ms = holds ? invariants->now_ms : sender->renewed_ms;
    if (reports) {
        char *key = lease_key(request);
        doc_set_flag(invariants->reported, key, true);
        free(key);
    }
    return holds;
}

static void check_result(struct invariants *invariants, const struct doc *result, bool accepted)
{
    char *key = lease_key(result);
    bool stored = invariants_count(invariants, "SELECT count(*) FROM facts WHERE %s", key) > 0;
    invariants_require(invariants, accepted == stored,
                       "a result is acknowledged exactly if it is on disk");
    /* A build's task may also be answered by the same build of another job. */
    invariants_require(invariants,
                       !stored || doc_flag(invariants->reported, key) ||
                           doc_text_is(result, "outcome", "built"),
                       "a result counts only from the holder of the latest attempt");
    free(key);
}

void invariants_note_answer(struct invariants *invariants, int agent, const char *type,
                            const struct doc *request, bool held, const struct doc *answer,
                            enum error_kind error)
{
    struct observed_agent *receiver = &invariants->agents[agent];
    read_leases(invariants);
    receiver->open_asks -= text_equal(type, "next");
    if (error == ERROR_UNREACHABLE) {
        return;
    }
    if (doc_get(answer, "task")) {
        invariants_require(invariants, same_lease(doc_get(answer, "task"), receiver->lease),
                           "a lease is on disk before its agent hears of it");
    } else if (text_equal(type, "renew")) {
        invariants_require(invariants, held == (answer != NULL),
                           "only the holder of the latest attempt renews");
    } else if (doc_text_is(request, "outcome", "measured") ||
               doc_text_is(request, "outcome", "built")) {
        check_result(invariants, request, answer != NULL);
    }
}

/* Agents on a shared host may rightly idle while it is cleared. So may any for a task that has
 * failed somewhere or must run on chosen hosts, or for a build, which has a preferred builder. */
static bool could_work(struct invariants *invariants, const struct observed_agent *agent)
{
    bool free_to = agent->open_asks > 0 && !agent->has_faulted;
    EACH_AGENT (other, invariants) {
        free_to &= other == agent || !text_equal(agent->host, other->host);
    }
    bool wanted = false;
    DOC_EACH (task, free_to ? invariants->tasks : NULL) {
        wanted |= doc_integer(task, "attempt", 0) == 0 && !is_build(task) &&
                  !doc_get(task, "placement") && !objection(invariants, agent, task);
    }
    return wanted && !invariants_count(invariants, "SELECT drained FROM agents WHERE name = '%s'",
                                       agent->member.name);
}

void invariants_check_turn(struct invariants *invariants)
{
    int64_t now_ms = invariants->now_ms;
    read_leases(invariants);
    EACH_AGENT (agent, invariants) {
        invariants_require(invariants,
                           !agent->lease || now_ms < agent->renewed_ms + INVARIANTS_LEASE_MS,
                           "no lease outlives its time");
        agent->idle_ms = !could_work(invariants, agent) ? 0
                         : agent->idle_ms               ? agent->idle_ms
                                                        : now_ms;
        invariants_require(invariants,
                           !agent->idle_ms || now_ms - agent->idle_ms <= LONGEST_NEEDLESS_IDLE_MS,
                           "no machine idles while a measurement that it could make waits");
    }
}

void invariants_check_end(struct invariants *invariants)
{
    invariants_require(invariants, !invariants_count(invariants, "SELECT count(*) FROM tasks"),
                       "a job that has ended leaves no task");
    invariants_require(
        invariants,
        invariants_count(invariants, "SELECT round(1000 * total(seconds)) FROM charges") ==
            invariants->leased_ms,
        "every leased second is billed once");
    invariants_require(
        invariants,
        invariants_count(invariants, "SELECT total(head ->> '$.cost.runs') FROM jobs") ==
            invariants_count(invariants, "SELECT count(*) FROM launches"),
        "every launch is stored and counted once");
}
