#include "coordinator/search/search.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/random.h"
#include "coordinator/search/inquiry.h"

/* What one clear step takes: launches for the ends and the confirmation, and for each halving. */
#define USUAL_FIXED_LAUNCHES 14
#define USUAL_LAUNCHES_PER_HALVING 3

/* Ends a search whatever its budget, and even if its launches report that they take no time. */
#define MAX_LAUNCHES_PER_SERIES 20000

const struct search_parameters SEARCH_DEFAULTS = {
#define PARAMETER(name, value) .name = (value),
#include "coordinator/search/parameters.def"
#undef PARAMETER
};

struct search {
    struct inquiry inquiry;
    struct arena decision_arena, verdict_arena;
    struct search_decision decision;
    struct search_verdict verdict;
};

struct search *search_new(const struct search_history *history,
                          const struct search_options *options)
{
    struct search *search = memory_new(sizeof(*search));
    inquiry_init(&search->inquiry, history, options);
    return search;
}

void search_free(struct search *search)
{
    if (search) {
        inquiry_clear(&search->inquiry);
        arena_clear(&search->decision_arena);
        arena_clear(&search->verdict_arena);
        free(search);
    }
}

size_t search_add_series(struct search *search, size_t benchmark, bool higher_is_better)
{
    return ledger_add_series(&search->inquiry.ledger, benchmark, higher_is_better);
}

void search_add_build(struct search *search, const struct search_build *build)
{
    ledger_add_build(&search->inquiry.ledger, build);
}

void search_add_unusable(struct search *search, const char *commit, bool timed_out, double seconds)
{
    ledger_add_unusable(&search->inquiry.ledger, commit, timed_out, seconds);
}

void search_add_block(struct search *search, const struct search_block *block)
{
    struct ledger *ledger = &search->inquiry.ledger;
    ledger_add_block(ledger, block);
    /* This is how a replay learns that incremental builds had been given up. */
    if (search->inquiry.options.incremental && block->clean &&
        block->purpose == SEARCH_PURPOSE_SEARCH) {
        ledger_use_clean_only(ledger);
    }
}

struct search_estimate search_estimate(size_t candidates, double build_seconds,
                                       double launch_seconds)
{
    size_t halvings = candidates > 1 ? (size_t)ceil(log2(candidates)) : 0;
    size_t builds = halvings + 2;
    size_t launches = USUAL_FIXED_LAUNCHES + USUAL_LAUNCHES_PER_HALVING * halvings;
    return (struct search_estimate){builds, launches,
                                    builds * build_seconds + launches * launch_seconds};
}

static double budget_of(const struct inquiry *inquiry)
{
    const struct search_parameters *parameters = inquiry->ledger.parameters;
    if (inquiry->options.budget_seconds > 0) {
        return inquiry->options.budget_seconds;
    }
    const struct ledger *ledger = &inquiry->ledger;
    double bisections = parameters->budget_bisections + parameters->budget_bisections_per_culprit * inquiry->found_count;
    double builds = bisections * (log2(inquiry->lines.range.count) + 4) * sqrt(inquiry->width);
    double launches = parameters->budget_launches + parameters->budget_launches_per_series * ledger->series_count;
    builds += parameters->budget_bisections_per_culprit * inquiry->lines.side_halvings;
    launches +=
        parameters->budget_bisections_per_culprit * USUAL_LAUNCHES_PER_HALVING * inquiry->lines.side_halvings;
    return builds * ledger_build_seconds(ledger) + launches * ledger_launch_seconds(ledger) +
           ledger->unusable_seconds;
}

static bool is_out_of_budget(const struct inquiry *inquiry)
{
    const struct ledger *ledger = &inquiry->ledger;
    double budget = budget_of(inquiry);
    return (budget > 0 && ledger->spent_seconds >= budget) ||
           ledger->block_count + ledger->launch_count >
               MAX_LAUNCHES_PER_SERIES * (ledger->series_count + 1);
}

/* Series are only known once the ends have run, so the first block is for all of them. */
static struct need opening_need(const struct inquiry *inquiry)
{
    const struct line *range = &inquiry->lines.range;
    const struct ledger_commit *ends[] = {range->commits[0], range->commits[range->count - 1]};
    struct need need = {.stage = SEARCH_STAGE_ENDPOINTS};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const struct ledger_builds *build = ledger_builds_of(&inquiry->ledger, ends[i]);
        if ((ends[i]->unusable && !ends[i]->timed_out) || (build->tried && !build->artifact)) {
            return (struct need){0};
        }
        if (!build->tried) {
            need.commits[need.count++] = ends[i];
        }
    }
    if (!need.count && !(ends[0]->launched && ends[1]->launched)) {
        need = (struct need){
            {ends[0], ends[1]}, 2, NEED_FIRST_ROUNDS, .stage = SEARCH_STAGE_ENDPOINTS};
    }
    return need;
}

static void wish_builds(struct search *search, const struct need *need)
{
    const struct inquiry *inquiry = &search->inquiry;
    size_t count = need->count < inquiry->width ? need->count : inquiry->width;
    struct search_wish *wishes = ARENA_ARRAY(&search->decision_arena, struct search_wish, count);
    const char **commits = ARENA_ARRAY(&search->decision_arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        commits[i] = need->commits[i]->id;
        wishes[i] = (struct search_wish){
            .kind = SEARCH_WISH_BUILD,
            .clean = need->clean || inquiry->ledger.clean_only,
            .restart = need->restart,
            .commits = &commits[i],
            .commit_count = 1,
        };
    }
    search->decision.wishes = wishes;
    search->decision.wish_count = count;
}

static bool same_launches(const struct need *a, const struct need *b)
{
    if (a->count != b->count || a->stage != b->stage || a->clean != b->clean ||
        2 * b->rounds < a->rounds || a->hosts[0] != b->hosts[0]) {
        return false;
    }
    return (a->commits[0] == b->commits[0] && a->commits[1] == b->commits[1]) ||
           (a->commits[0] == b->commits[1] && a->commits[1] == b->commits[0]);
}

/* Series that want the same launches as the lead share its block. */
static void choose_series(struct search *search, size_t lead, struct search_wish *wish)
{
    const struct inquiry *inquiry = &search->inquiry;
    const struct ledger_series *all = inquiry->ledger.series;
    size_t *series = ARENA_ARRAY(&search->decision_arena, size_t, inquiry->count);
    for (size_t i = 0; i < inquiry->count; i++) {
        bool current = inquiry->stamps[i].samples == all[i].sample_count;
        if (all[i].benchmark == all[lead].benchmark ||
            (current && same_launches(&inquiry->findings[lead].need, &inquiry->findings[i].need))) {
            series[wish->series_count++] = i;
        }
    }
    wish->series = series;
    wish->tag = ledger_tag_of(lead);
}

static size_t affordable_rounds(const struct inquiry *inquiry, const struct need *need)
{
    double round_seconds = need->count * ledger_launch_seconds(&inquiry->ledger);
    double left = budget_of(inquiry) - inquiry->ledger.spent_seconds;
    return round_seconds > 0 ? (size_t)fmax(1, fmin(need->rounds, ceil(left / round_seconds)))
                             : need->rounds;
}

/* A block ends at its first timeout, so the commits that have had none go first. */
static void order_by_timeouts(const struct need *need, size_t rounds, const char **commits)
{
    for (int late = 0; late < 2; late++) {
        for (size_t i = 0; i < need->count; i++) {
            for (size_t round = 0; round < rounds && (need->commits[i]->timeouts > 0) == late;
                 round++) {
                *commits++ = need->commits[i]->id;
            }
        }
    }
}

/* Rounds come in mirrored twos (ABBA or BAAB, at random), which cancels a steady drift. */
static struct search_wish *wish_block(struct search *search, const struct need *need)
{
    const struct inquiry *inquiry = &search->inquiry;
    struct random random = {inquiry->options.seed ^ (inquiry->ledger.block_count << 32)};
    size_t rounds = affordable_rounds(inquiry, need);
    const char **commits = ARENA_ARRAY(&search->decision_arena, const char *, rounds * need->count);
    bool backwards = false;
    for (size_t round = 0; round < rounds; round++) {
        backwards = round % 2 ? !backwards : random_below(&random, 2);
        for (size_t i = 0; i < need->count; i++) {
            commits[round * need->count + i] =
                need->commits[backwards ? need->count - 1 - i : i]->id;
        }
    }
    if (inquiry->hunts_timeouts) {
        order_by_timeouts(need, rounds, commits);
    }
    const char **hosts = ARENA_ARRAY(&search->decision_arena, const char *, need->host_count);
    for (size_t i = 0; i < need->host_count; i++) {
        hosts[i] = inquiry->ledger.hosts[need->hosts[i]].name;
    }
    struct search_wish *wish = ARENA_ARRAY(&search->decision_arena, struct search_wish, 1);
    *wish = (struct search_wish){
        .kind = SEARCH_WISH_BLOCK,
        .clean = need->clean || inquiry->ledger.clean_only,
        .commits = commits,
        .commit_count = rounds * need->count,
        .purpose = need->stage == SEARCH_STAGE_CONFIRMING ? SEARCH_PURPOSE_CONFIRMATION
                                                          : SEARCH_PURPOSE_SEARCH,
        .tag = LEDGER_TAG_ALL,
        .placement = need->placement,
        .hosts = hosts,
        .host_count = need->host_count,
    };
    search->decision.wishes = wish;
    search->decision.wish_count = 1;
    return wish;
}

static struct search_progress progress_of(const struct inquiry *inquiry, enum search_stage stage,
                                          const struct findings *lead)
{
    const struct ledger *ledger = &inquiry->ledger;
    size_t candidates = inquiry->lines.range.count - 1;
    double halvings = log2(candidates);
    if (lead) {
        candidates = lead->candidates_left;
        halvings = lead->halvings_left;
    }
    struct search_progress progress = {stage, candidates ? candidates : 1, 0, 0};
    if (ledger->launch_count) {
        double per_halving = fmax(USUAL_LAUNCHES_PER_HALVING,
                                  (double)ledger->launch_count / (ledger->build_count + 4));
        double launches = per_halving * (halvings + 2);
        double left =
            halvings * ledger_build_seconds(ledger) + launches * ledger_launch_seconds(ledger);
        progress.seconds_left = fmin(left, budget_of(inquiry) - ledger->spent_seconds);
        progress.fraction_done =
            ledger->spent_seconds / fmax(1e-9, ledger->spent_seconds + progress.seconds_left);
    }
    return progress;
}

const struct search_decision *search_decide(struct search *search, const struct search_lab *lab)
{
    struct inquiry *inquiry = &search->inquiry;
    struct search_decision *decision = &search->decision;
    decision->wish_count = 0;
    /* Every outcome changes what is best to do next, so the search moves in whole rounds. */
    if (lab->pending_count) {
        return decision;
    }
    arena_clear(&search->decision_arena);
    inquiry->width = lab->width ? lab->width : 1;
    ledger_set_hosts(&inquiry->ledger, lab);
    struct need need = opening_need(inquiry);
    const struct findings *lead = NULL;
    if (!need.count) {
        lead = inquiry_lead(inquiry);
        /* The ends are rebuilt before the many launches that rule out a rare slowdown. */
        need = inquiry_closing_need(inquiry);
    }
    if (!need.count && lead) {
        need = lead->need;
    }
    if (!need.count || is_out_of_budget(inquiry)) {
        *decision = (struct search_decision){.progress = {SEARCH_STAGE_FINISHED, 0, 0, 1}};
        return decision;
    }

    decision->progress = progress_of(inquiry, need.stage, lead);
    if (!need.rounds) {
        wish_builds(search, &need);
        return decision;
    }
    struct search_wish *wish = wish_block(search, &need);
    if (lead && !inquiry->hunts_timeouts) {
        choose_series(search, (size_t)(lead - inquiry->findings), wish);
    }
    return decision;
}

const struct search_verdict *search_verdict(struct search *search)
{
    struct inquiry *inquiry = &search->inquiry;
    inquiry_complete(inquiry);
    const struct findings *findings =
        inquiry->hunts_timeouts ? &inquiry->timeouts : inquiry->findings;
    size_t count = inquiry->hunts_timeouts ? 1 : inquiry->count;
    bool wants_more = opening_need(inquiry).count > 0 || inquiry_closing_need(inquiry).count > 0;
    bool unsure = wants_more || (inquiry->options.incremental && !inquiry->ledger.clean_only);
    for (size_t i = 0; i < count; i++) {
        wants_more |= findings[i].need.count > 0;
    }
    arena_clear(&search->verdict_arena);
    struct search_verdict *verdict = &search->verdict;
    const struct line *range = &inquiry->lines.range;
    *verdict = (struct search_verdict){
        .spent_seconds = inquiry->ledger.spent_seconds,
        .budget_seconds = budget_of(inquiry),
        .out_of_budget = wants_more && is_out_of_budget(inquiry),
        .ends_rebuilt = range->commits[0]->clean.count > 1,
    };
    findings_gather(verdict, &search->verdict_arena, &inquiry->ledger, findings, count,
                   inquiry->hunts_timeouts);
    if (unsure && verdict->status == SEARCH_STATUS_NOT_REPRODUCED) {
        verdict->status = SEARCH_STATUS_UNDECIDED;
        verdict->ruled_out = NAN;
    }
    return verdict;
}
