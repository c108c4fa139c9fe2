#include "coordinator/search/findings.h"

#include <math.h>

#include "common/memory.h"

void findings_clear(struct findings *findings)
{
    arena_clear(&findings->arena);
    free(findings->steps);
    free(findings->levels);
    *findings = (struct findings){0};
}

void findings_ask(struct findings *findings, const struct need *need)
{
    if (!findings->need.count) {
        findings->need = *need;
    }
}

void findings_add_step(struct findings *findings, const struct findings_step *step)
{
    *MEMORY_APPEND(findings->steps, findings->step_count, findings->step_capacity) = *step;
    if (step->reason == SEARCH_REASON_UNFINISHED) {
        findings->candidates_left += step->count;
        findings->halvings_left += log2(step->count + (step->merge != NULL));
    }
}

const struct findings_path *findings_enter(struct findings *findings,
                                           const struct findings_path *outer,
                                           const struct ledger_commit *commit)
{
    struct findings_path path = {commit, outer, outer ? outer->depth + 1 : 1};
    return arena_copy(&findings->arena, &path, 1, sizeof(path));
}

struct search_effect findings_no_effect(size_t series, enum search_change change)
{
    return (struct search_effect){series, NAN, NAN, NAN, NAN, NAN, .change = change};
}
