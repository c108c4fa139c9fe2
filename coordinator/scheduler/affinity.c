#include "coordinator/scheduler/affinity.h"

#include "common/memory.h"

const struct holders *affinity_holders(const struct affinity *affinity, const char *build)
{
    static const struct holders none;
    const struct holders *holders = table_get(&affinity->recent, build);
    holders = holders ? holders : table_get(&affinity->older, build);
    return holders ? holders : &none;
}

void affinity_note(struct affinity *affinity, const char *build, struct agent *agent)
{
    struct holders *holders = table_get(&affinity->recent, build);
    if (!holders) {
        holders = memory_copy(affinity_holders(affinity, build), sizeof(*holders));
        if (affinity->recent.count >= AFFINITY_BUILDS) {
            table_clear(&affinity->older, free);
            affinity->older = affinity->recent;
            affinity->recent = (struct table){0};
        }
        table_put(&affinity->recent, build, holders);
    }
    struct agent *moving = agent;
    for (size_t i = 0; i < AFFINITY_HOLDERS; i++) {
        struct agent *displaced = holders->agents[i];
        holders->agents[i] = moving;
        if (displaced == agent) {
            return;
        }
        moving = displaced;
    }
}

void affinity_clear(struct affinity *affinity)
{
    table_clear(&affinity->recent, free);
    table_clear(&affinity->older, free);
}
