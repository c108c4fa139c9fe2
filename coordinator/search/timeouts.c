#include "coordinator/search/timeouts.h"

#include <math.h>

static bool cannot_run(const struct ledger *ledger, const struct ledger_commit *commit)
{
    const struct ledger_build *build = ledger_build_of(ledger, commit);
    return commit->unusable || (build->tried && !build->artifact);
}

/* False if it is known already how the commit fares. */
static bool try_commit(const struct ledger *ledger, const struct ledger_commit *commit,
                       struct findings *findings)
{
    if (commit->launched || cannot_run(ledger, commit)) {
        return false;
    }
    bool built = ledger_build_of(ledger, commit)->tried;
    findings_ask(findings, &(struct need){{commit}, 1, built, .stage = SEARCH_STAGE_NARROWING});
    return true;
}

/* Narrows the line to the first commit that timed out and the last before it that did not. */
static struct findings_step narrow(const struct ledger *ledger, struct line *line,
                                   struct findings *findings)
{
    line_refresh(line, ledger);
    struct probe_map map = {line,
                            ARENA_ARRAY(&findings->arena, struct probe_mark, line->tried_count), 0};
    size_t low = 0;
    size_t high = line->count - 1;
    for (size_t i = 0; i < line->tried_count && line->tried[i] < high; i++) {
        size_t position = line->tried[i];
        const struct ledger_commit *commit = line->commits[position];
        high = commit->timed_out && position ? position : high;
        low = commit->launched && !commit->unusable ? position : low;
        map.marks[map.mark_count++] = (struct probe_mark){position, !cannot_run(ledger, commit)};
    }
    struct findings_step step = {
        .commits = &line->commits[low + 1],
        .count = high - low,
        .before = line->commits[low],
        .after = line->commits[high],
        .reason = high - low == 1 ? SEARCH_REASON_NONE : SEARCH_REASON_UNUSABLE,
        .size = INFINITY,
        .sought = true,
        .timeouts = true,
    };
    struct probe probe = probe_split(&map, low, high, 0.5, PROBE_BUILT_BONUS);
    if (try_commit(ledger, line->commits[low], findings) ||
        (probe.exists && try_commit(ledger, line->commits[probe.position], findings))) {
        step.reason = SEARCH_REASON_UNFINISHED;
    }
    return step;
}

/* The side line of the step's commit on which timeouts begin, if any. */
static struct line *guilty_side(const struct hunt *hunt, struct findings_step *step,
                                struct findings *findings)
{
    const struct line_inside *inside = line_store_inside(hunt->lines, hunt->ledger, step->after);
    for (size_t i = 0; i < inside->count; i++) {
        struct line *line = &inside->lines[i];
        const struct ledger_commit *base = line->commits[0];
        const struct ledger_commit *tip = line->commits[line->count - 1];
        if (try_commit(hunt->ledger, tip, findings) ||
            (tip->timed_out && try_commit(hunt->ledger, base, findings))) {
            step->reason = SEARCH_REASON_UNFINISHED;
            step->merge = step->after;
            step->commits = &line->commits[1];
            step->count = line->count - 1;
            return NULL;
        }
        if (tip->timed_out && !cannot_run(hunt->ledger, base)) {
            return line;
        }
    }
    return NULL;
}

void timeouts_hunt(const struct hunt *hunt, struct findings *findings)
{
    struct findings_step step = narrow(hunt->ledger, &hunt->lines->range, findings);
    for (size_t depth = 0; depth < LINE_MAX_DEPTH && !hunt->options->first_parent; depth++) {
        struct line *side =
            step.reason == SEARCH_REASON_NONE ? guilty_side(hunt, &step, findings) : NULL;
        if (!side) {
            break;
        }
        const struct findings_path *via = findings_enter(findings, step.via, step.after);
        step = narrow(hunt->ledger, side, findings);
        step.via = via;
    }
    findings->outcome = FINDINGS_STEPS;
    findings_add_step(findings, &step);
}
