
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/scheduler/state.h"

const struct holders *affinity_holders(const struct affinity *affinity, const char *build)
{
    static const struct holders none;
    const struct holders *holders = table_get(&affinity->holders, build);
    return holders ? holders : &none;
}

static void add_holder(struct affinity *affinity, const char *build, struct agent *agent)
{
    struct holders *holders = table_get(&affinity->holders, build);
    if (!holders) {
        holders = memory_new(sizeof(*holders));
        table_put(&affinity->holders, build, holders);
    }
    memmove(holders->agents + 1, holders->agents, (AFFINITY_HOLDERS - 1) * sizeof(void *));
    holders->agents[0] = agent;
}

/* Empties one place of the agent's holdings. */
static void let_go(struct affinity *affinity, struct agent *agent, size_t place)
{
    char *build = agent->holdings.builds[place];
    struct holders *holders = table_get(&affinity->holders, build);
    struct holders others = {0};
    for (size_t i = 0, kept = 0; holders && i < AFFINITY_HOLDERS; i++) {
        if (holders->agents[i] != agent) {
            others.agents[kept++] = holders->agents[i];
        }
    }
    if (others.agents[0]) {
        *holders = others;
    } else {
        free(table_remove(&affinity->holders, build));
    }
    free(build);
    agent->holdings.builds[place] = NULL;
}

void affinity_note(struct affinity *affinity, const char *build, struct agent *agent)
{
    char **builds = agent->holdings.builds;
    size_t place = 0;
    while (place < AFFINITY_BUILDS - 1 && builds[place] && !text_equal(builds[place], build)) {
        place++;
    }
    let_go(affinity, agent, place);
    memmove(builds + 1, builds, place * sizeof(*builds));
    builds[0] = text_copy(build);
    add_holder(affinity, build, agent);
}

void affinity_forget(struct affinity *affinity, struct agent *agent)
{
    for (size_t place = 0; place < AFFINITY_BUILDS; place++) {
        let_go(affinity, agent, place);
    }
}

void affinity_clear(struct affinity *affinity)
{
    table_clear(&affinity->holders, free);
}
