/* Each team's share against its use. */
#include "coordinator/server/rpc/handlers.h"

#include <math.h>

#include "coordinator/engine/agents.h"
#include "coordinator/engine/task.h"
#include "coordinator/store/accounts.h"

enum {
    DEFAULT_PERIOD_SECONDS = 7 * 24 * 3600
};

/* Sums are maps from a name to seconds. A team's entry is {pools: SUMS, users: SUMS}. */

static void add_to(struct doc *sums, const char *name, double seconds)
{
    doc_set_number(sums, name, doc_number(sums, name, 0) + seconds);
}

static double total_of(const struct doc *sums)
{
    double total = 0;
    DOC_EACH_MEMBER (member, sums) {
        total += doc_as_number(member.value, 0);
    }
    return total;
}

static struct doc *entry_of(struct doc *teams, const char *name)
{
    struct doc *team = doc_get(teams, name);
    if (!team) {
        team = doc_set_map(teams, name);
        doc_set_map(team, "pools");
        doc_set_map(team, "users");
    }
    return team;
}

static void charge(struct doc *teams, const struct doc *payer, const char *pool, double seconds)
{
    struct doc *team = entry_of(teams, doc_text_or(payer, "team", ""));
    add_to(doc_get(team, "pools"), pool, seconds);
    add_to(doc_get(team, "users"), doc_text_or(payer, "user", ""), seconds);
}

static struct doc *gather(struct engine *engine, double seconds)
{
    struct doc *teams = doc_new_map();
    DOC_EACH_MEMBER (team, doc_get(engine->settings, "teams")) {
        entry_of(teams, team.key);
    }
    TABLE_EACH (entry, &engine->members.by_name) {
        const struct member *member = entry->value;
        if (member->kind == MEMBER_USER) {
            entry_of(teams, member->team);
        }
    }
    int64_t now_ms = engine_now_ms(engine);
    struct doc *charges =
        store_charges_since(engine->store, (int64_t)fmax((double)now_ms - seconds * 1000, 0));
    DOC_EACH (row, charges) {
        charge(teams, row, doc_text_or(row, "pool", ""), doc_number(row, "seconds", 0));
    }
    doc_free(charges);
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        if (agent->task) {
            charge(teams, agent->task->job->record.stored, agent->member.pool,
                   (double)(now_ms - agent->task->granted_ms) / 1000);
        }
    }
    return teams;
}

static void set_use(struct doc *row, double seconds, double whole_seconds)
{
    doc_set_number(row, "machine_seconds", round(seconds * 1000) / 1000);
    doc_set_number(row, "use_fraction", whole_seconds > 0 ? seconds / whole_seconds : 0);
}

struct totals {
    struct doc *shares;       /* By team. */
    struct doc *pool_seconds; /* By pool. */
    struct doc *pool_shares;  /* By pool: of the teams that used it. */
};

static struct totals add_up(const struct engine *engine, const struct doc *teams)
{
    struct totals totals = {doc_new_map(), doc_new_map(), doc_new_map()};
    DOC_EACH_MEMBER (team, teams) {
        double share =
            doc_number(doc_get(doc_get(engine->settings, "teams"), team.key), "share", 1);
        add_to(totals.shares, team.key, share);
        DOC_EACH_MEMBER (pool, doc_get(team.value, "pools")) {
            add_to(totals.pool_seconds, pool.key, doc_as_number(pool.value, 0));
            add_to(totals.pool_shares, pool.key, share);
        }
    }
    return totals;
}

static void list_pools(const struct doc *sums, double share, const struct totals *totals,
                       struct doc *rows)
{
    struct doc *names = doc_sorted_keys(sums);
    DOC_EACH (item, names) {
        const char *name = doc_as_text(item);
        struct doc *row = doc_add_map(rows);
        doc_set_text(row, "pool", name);
        set_use(row, doc_number(sums, name, 0), doc_number(totals->pool_seconds, name, 0));
        doc_set_number(row, "share_fraction", share / doc_number(totals->pool_shares, name, 0));
    }
    doc_free(names);
}

static void list_users(const struct doc *sums, struct doc *rows)
{
    double team_seconds = total_of(sums);
    struct doc *names = doc_sorted_keys(sums);
    DOC_EACH (item, names) {
        const char *name = doc_as_text(item);
        struct doc *row = doc_add_map(rows);
        doc_set_text(row, "user", name);
        set_use(row, doc_number(sums, name, 0), team_seconds);
    }
    doc_free(names);
}

void serve_usage(struct call *call)
{
    double seconds = doc_number(call->body, "since_seconds", DEFAULT_PERIOD_SECONDS);
    if (seconds <= 0) {
        call_refuse(call, ERROR_INPUT, "since_seconds must be a number above 0");
        return;
    }
    struct engine *engine = call->engine;
    agents_reread_keys(engine);
    struct doc *teams = gather(engine, seconds);
    struct totals totals = add_up(engine, teams);
    struct doc *answer = doc_new_map();
    doc_set_number(answer, "since_seconds", seconds);
    struct doc *rows = doc_set_list(answer, "teams");
    struct doc *names = doc_sorted_keys(teams);
    DOC_EACH (item, names) {
        const char *name = doc_as_text(item);
        const struct doc *team = doc_get(teams, name);
        struct doc *row = doc_add_map(rows);
        double share = doc_number(totals.shares, name, 1);
        doc_set_text(row, "team", name);
        doc_set_take(row, "share",
                     share == floor(share) ? doc_new_integer((int64_t)share)
                                           : doc_new_number(share));
        set_use(row, total_of(doc_get(team, "pools")), total_of(totals.pool_seconds));
        doc_set_number(row, "share_fraction", share / total_of(totals.shares));
        list_pools(doc_get(team, "pools"), share, &totals, doc_set_list(row, "pools"));
        list_users(doc_get(team, "users"), doc_set_list(row, "users"));
    }
    doc_free(names);
    doc_free(totals.shares);
    doc_free(totals.pool_seconds);
    doc_free(totals.pool_shares);
    doc_free(teams);
    call_answer(call, answer);
}
