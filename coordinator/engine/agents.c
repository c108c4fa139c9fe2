#include "coordinator/engine/agents.h"

#include <inttypes.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_LISTED_HOSTS = 12
};

struct agent *agents_find(const struct engine *engine, const char *name)
{
    return table_get(&engine->agents, name);
}

static enum scheduler_state judge(struct engine *engine, struct agent *agent)
{
    const struct doc *traits = agent->traits.stored;
    const struct doc *required = engine_pool_setting(engine, agent->member.pool, "require");
    free(agent->reason);
    agent->reason = traits ? traits_lacking(traits, required) : NULL;
    if (agent->reason) {
        return SCHEDULER_UNFIT;
    }
    if (agent->drained) {
        return SCHEDULER_DRAINED;
    }
    agent->reason =
        text_copy(health_reason(engine->health, agent->member.name, engine_now_ms(engine)));
    if (agent->reason) {
        return SCHEDULER_SET_ASIDE;
    }
    return agent->seen_ms && traits ? SCHEDULER_READY : SCHEDULER_OFFLINE;
}

void agents_review(struct engine *engine, struct agent *agent)
{
    const char *pool = agent->member.pool;
    enum scheduler_state before = agent->state;
    agent->state = judge(engine, agent);
    struct scheduler_agent description = {
        .name = agent->member.name,
        .pool = pool,
        .host = agent->traits.host,
        .platform = agent->traits.platform,
        .toolchain = agent->traits.toolchain,
        .builds = agent->member.builds,
        .benches = agent->member.benches,
        .shares_host = engine->policy.one_machine ||
                       doc_as_flag(engine_pool_setting(engine, pool, "measure_together")),
        .state = agent->state,
    };
    scheduler_set_agent(engine->scheduler, &description, engine_now_ms(engine));
    if (agent->state == before || !agent->traits.stored) {
        return;
    }
    if (agent->reason) {
        log_warning(agent->state == SCHEDULER_UNFIT ? "agent-unfit" : "agent-set-aside",
                    "agent=%s %s", agent->member.name, agent->reason);
    }
    TABLE_EACH (entry, &engine->jobs) {
        struct job *job = entry->value;
        if (text_equal(job->waiting_pool, pool)) {
            job_wake(job);
        }
    }
}

void agents_note_seen(struct engine *engine, struct agent *agent)
{
    bool was_offline = agent->seen_ms == 0;
    agent->last_seen_ms = agent->seen_ms = engine_now_ms(engine);
    if (was_offline) {
        const struct traits *traits = &agent->traits;
        log_info("agent-online", "agent=%s pool=%s platform=%s version=%s", agent->member.name,
                 agent->member.pool, traits->platform ? traits->platform : "unknown",
                 traits->version ? traits->version : "unknown");
        agents_review(engine, agent);
    }
}

void agents_answer(struct engine *engine, struct agent *agent, struct doc *answer,
                   const struct error *error)
{
    struct callback callback = agent->asking;
    if (!callback.answer) {
        doc_free(answer);
        return;
    }
    agent->asking = (struct callback){0};
    scheduler_stop_asking(engine->scheduler, agent->member.name);
    callback.answer(callback.context, answer, error);
}

static bool serves(const struct agent *agent, const char *pool, enum scheduler_kind role,
                   const char *platform)
{
    return agent->traits.stored && agent->state != SCHEDULER_UNFIT &&
           text_equal(agent->member.pool, pool) &&
           (role == SCHEDULER_BUILD ? agent->member.builds : agent->member.benches) &&
           (!platform || text_equal(agent->traits.platform, platform));
}

const struct agent *agents_typical(const struct engine *engine, const char *pool,
                                   enum scheduler_kind role, const char *platform)
{
    struct table weights = {0};
    const struct agent *best = NULL;
    size_t best_weight = 0;
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        if (!serves(agent, pool, role, platform)) {
            continue;
        }
        char *kind = text_format("%s %s", agent->traits.platform,
                                 role == SCHEDULER_BUILD ? agent->traits.toolchain : "");
        size_t weight = 0;
        table_get_index(&weights, kind, &weight);
        weight += agent->state == SCHEDULER_READY ? engine->agents.count + 1 : 1;
        table_put_index(&weights, kind, weight);
        free(kind);
        if (weight > best_weight) {
            best = agent;
            best_weight = weight;
        }
    }
    table_clear(&weights, NULL);
    return best;
}

const char *agents_likely_os(const struct engine *engine, const char *pool)
{
    const struct agent *agent = agents_typical(engine, pool, SCHEDULER_MEASURE, NULL);
    return agent ? agent->traits.os
                 : doc_text_or(engine_pool_setting(engine, pool, "require"), "os", "linux");
}

struct host_choice {
    const struct traits *traits;
    size_t earlier_alike; /* Hosts with the same hardware that go before it. */
    struct hash draw;
};

static int compare_choices(const void *left_item, const void *right_item)
{
    const struct host_choice *left = left_item;
    const struct host_choice *right = right_item;
    if (left->earlier_alike != right->earlier_alike) {
        return left->earlier_alike < right->earlier_alike ? -1 : 1;
    }
    return strcmp(left->draw.hex, right->draw.hex);
}

bool agents_list_hosts(const struct job *job, const struct pool_binding *binding, struct doc *hosts)
{
    struct host_choice *choices = memory_array(job->engine->agents.count, sizeof *choices);
    size_t count = 0;
    struct table seen = {0};
    TABLE_EACH (entry, &job->engine->agents) {
        const struct agent *agent = entry->value;
        const char *host = agent->traits.host;
        if (host && agent->state == SCHEDULER_READY && !table_get(&seen, host) &&
            serves(agent, binding->bench_pool, SCHEDULER_MEASURE, binding->platform)) {
            table_put(&seen, host, entry->value);
            /* Each job has an order of its own, so that they do not all want the same hosts. */
            char *text = text_format("%" PRId64 " %s", job->spec.seed, host);
            choices[count++] =
                (struct host_choice){&agent->traits, 0, hash_bytes(text, strlen(text))};
            free(text);
        }
    }
    table_clear(&seen, NULL);
    qsort(choices, count, sizeof *choices, compare_choices);
    struct table kinds = {0};
    for (size_t at = 0; at < count; at++) {
        const char *hardware = choices[at].traits->hardware.hex;
        table_get_index(&kinds, hardware, &choices[at].earlier_alike);
        table_put_index(&kinds, hardware, choices[at].earlier_alike + 1);
    }
    qsort(choices, count, sizeof *choices, compare_choices);
    for (size_t at = 0; at < count && at < MAX_LISTED_HOSTS; at++) {
        doc_add_text(hosts, choices[at].traits->host);
    }
    bool mixed = kinds.count > 1;
    table_clear(&kinds, NULL);
    free(choices);
    return mixed;
}
