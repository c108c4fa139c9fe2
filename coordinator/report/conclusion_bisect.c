/* The report of a bisect: its culprits, and the sentences that explain them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/report/format.h"
#include "coordinator/report/repeat.h"
#include "coordinator/results/units.h"

enum {
    SHORTEST_ID = 7,
    EFFECTS_WITH_SAMPLES = 4,
};

/* If the steps add up to less than this share of the whole change, the report says so. */
static const double MOST_OF_IT = 0.75;
static const double ROUNDING_SLACK = 1e-6;

bool conclusion_blames(const struct search_culprit *culprit)
{
    return culprit->sought && culprit->reason == SEARCH_REASON_NONE;
}

static struct label short_id(const struct conclusion *out, const char *commit)
{
    return format_commit(history_shown(out->history, commit).hex);
}

static bool is_made_up(const struct conclusion *out, const char *commit)
{
    return !text_equal(history_shown(out->history, commit).hex, commit);
}

static void set_commits(const struct conclusion *out, struct doc *map, const char *key,
                        const char *const *commits, size_t count)
{
    struct doc *list = doc_set_list(map, key);
    for (size_t i = 0; i < count; i++) {
        doc_add_text(list, history_shown(out->history, commits[i]).hex);
    }
}

/* Effects */

/* What the alert claims of a series, as after / before in the series' own metric; or NaN. Of
 * several rows of one name, the one whose value is nearest to our `after` is taken. */
static double claimed_ratio(const struct series *series, double after)
{
    if (series->claims.count == 0) {
        return NAN;
    }
    const struct claim *nearest = series->claims.items[0];
    double least = INFINITY;
    for (size_t i = 0; i < series->claims.count; i++) {
        const struct claim *claim = series->claims.items[i];
        double distance = fabs(log(claim->after * unit_factor(claim->unit, series->unit) / after));
        if (distance < least) {
            least = distance;
            nearest = claim;
        }
    }
    /* Such as pytest's alerts, which count calls a second where we read the time of one. */
    bool reciprocal = nearest->has_direction &&
                      nearest->higher_is_better != series->higher_is_better &&
                      isnan(unit_factor(nearest->unit, series->unit));
    return reciprocal ? 1 / nearest->ratio : nearest->ratio;
}

static struct doc *add_effect(struct doc *effects, const struct pool_facts *pool,
                              const struct search_effect *found)
{
    static const enum compare_change CHANGES[] = {
        [SEARCH_CHANGE_REGRESSION] = COMPARE_REGRESSION,
        [SEARCH_CHANGE_IMPROVEMENT] = COMPARE_IMPROVEMENT,
        [SEARCH_CHANGE_SAME] = COMPARE_SAME,
        [SEARCH_CHANGE_UNCLEAR] = COMPARE_UNCLEAR,
        [SEARCH_CHANGE_MISSING] = COMPARE_MISSING,
    };
    struct compare_effect numbers = {
        .before = found->before,
        .after = found->after,
        .ratio = found->ratio,
        .ratio_low = found->ratio_low,
        .ratio_high = found->ratio_high,
        .change = CHANGES[found->change],
        .launches = found->before_count + found->after_count,
    };
    struct doc *effect = conclusion_effect(&pool->series[found->series], &numbers);
    if (found->slow_before > 0 || found->slow_after > 0) {
        doc_set_number(effect, "slow_before", found->slow_before);
        doc_set_number(effect, "slow_after", found->slow_after);
    }
    double claimed = claimed_ratio(&pool->series[found->series], found->after);
    if (isfinite(claimed)) {
        doc_set_number(effect, "alert_ratio", claimed);
    }
    doc_add_take(effects, effect);
    return effect;
}

static void set_numbers(struct doc *map, const char *key, const double *numbers, size_t count)
{
    struct doc *list = doc_set_list(map, key);
    for (size_t i = 0; i < count; i++) {
        doc_add_take(list, doc_new_number(numbers[i]));
    }
}

/* The search hears of a warm-up only if it times out, so its own shares of timeouts are too high.
 */
static struct search_effect effect_at(const struct search_culprit *culprit,
                                      const struct culprit_facts *facts, size_t index)
{
    struct search_effect effect = culprit->effects[index];
    if (culprit->timeouts) {
        effect.slow_before = facts->timeouts_before;
        effect.slow_after = facts->timeouts_after;
    }
    return effect;
}

/* Whether the change is in how many launches are slow, and leaves some as they were. */
static bool changes_share(const struct search_culprit *culprit, const struct culprit_facts *facts)
{
    if (culprit->effect_count == 0) {
        return false;
    }
    struct search_effect effect = effect_at(culprit, facts, 0);
    return effect.slow_after != effect.slow_before &&
           fabs(effect.slow_after - effect.slow_before) < 1;
}

/* One culprit */

static struct doc *new_culprit(const struct conclusion *out, const struct pool_facts *pool,
                               const struct search_culprit *culprit,
                               const struct culprit_facts *facts)
{
    struct doc *entry = doc_new_map();
    doc_set_text(entry, "commit", NULL);
    set_commits(out, entry, "candidates", culprit->candidates, culprit->candidate_count);
    set_commits(out, entry, "via", culprit->via, culprit->via_count);
    doc_set_text(entry, "title", NULL);
    doc_set_text(entry, "author", NULL);
    struct doc *titles = culprit->reason ? doc_set_list(entry, "titles") : NULL;
    for (size_t i = 0; i < culprit->candidate_count && i < CONCLUSION_MAX_TITLES; i++) {
        struct doc *about = history_describe(out->history, culprit->candidates[i]);
        if (!titles) {
            doc_update(entry, about);
        } else {
            doc_add_text(titles, doc_text_or(about, "title", ""));
            doc_update_only(entry, i == 0 ? about : NULL,
                            (const char *[]){"submodule", "dependency", NULL});
        }
        doc_free(about);
    }
    /* A pull request's number is in its merge, and the innermost merge is the nearest. */
    for (size_t i = culprit->via_count; i-- > 0 && !doc_get(entry, "pull_request");) {
        struct doc *merge = history_describe(out->history, culprit->via[i]);
        if (text_equal(doc_text(merge, "submodule"), doc_text(entry, "submodule")) &&
            text_equal(doc_text(merge, "dependency"), doc_text(entry, "dependency"))) {
            doc_update_only(entry, merge, (const char *[]){"pull_request", NULL});
        }
        doc_free(merge);
    }
    if (culprit->undone_by) {
        doc_set_text(entry, "undone_by", history_shown(out->history, culprit->undone_by).hex);
    }
    if (culprit->undoes) {
        doc_set_text(entry, "undoes", history_shown(out->history, culprit->undoes).hex);
    }
    struct doc *effects = doc_set_list(entry, "effects");
    for (size_t i = 0; i < culprit->effect_count; i++) {
        struct search_effect found = effect_at(culprit, facts, i);
        struct doc *effect = add_effect(effects, pool, &found);
        if (i < EFFECTS_WITH_SAMPLES && found.before_samples && found.after_samples) {
            struct doc *samples = doc_set_map(effect, "samples");
            set_numbers(samples, "before", found.before_samples, found.before_count);
            set_numbers(samples, "after", found.after_samples, found.after_count);
        }
    }
    return entry;
}

static void advise_on_offsets(struct conclusion *out, const struct pool_facts *pool)
{
    conclusion_advise(out, "If the plot climbs steadily, many small steps add up: to have each "
                           "named, give their size with --min-effect.");
    /* Code alignment does not change a count of instructions. */
    if (pool->meter != METER_INSTRUCTIONS) {
        conclusion_advise(out,
                          "If it scatters, suspect code alignment. Try `--format instructions`, or "
                          "fix the alignment (for GCC and Clang, -falign-functions=64).");
    }
}

static void explain_unusable(struct conclusion *out, const struct search_culprit *culprit,
                             const struct culprit_facts *facts, struct doc *entry)
{
    enum failure_kind kind = facts->failure.kind;
    bool lacks_values = kind == FAILURE_NO_VALUES || (kind == FAILURE_NONE && facts->launched);
    bool ends_in_bump = is_made_up(out, culprit->candidates[0]) &&
                        !is_made_up(out, culprit->candidates[culprit->candidate_count - 1]);
    doc_set_text(entry, "reason", "unbuildable");
    if (ends_in_bump) {
        doc_set_text(entry, "explanation",
                     "The last is the bump that brought the others in. They do not build or run "
                     "without the rest of its change.");
    } else {
        doc_set_format(entry, "explanation",
                       "They cannot be told apart, because all but the last %s.",
                       lacks_values ? "give no value for the benchmark" : "do not build or run");
    }
    struct buffer advice = {0};
    if (lacks_values) {
        buffer_add_text(&advice, "The benchmark is missing or has another name at those commits. "
                                 "To run today's on them, pass its files with --with, ");
    } else {
        if (facts->failure.reason) {
            buffer_format(&advice, "At %s, %s. ", short_id(out, culprit->candidates[0]).text,
                          facts->failure.reason);
        }
        buffer_format(&advice,
                      "`culprit logs %" PRId64
                      "` shows why those commits fail. Make the %s get past that, ",
                      out->job, kind > FAILURE_BROKEN ? "benchmark" : "build command");
    }
    /* The ends of a range in a submodule are made up, and the user's repository lacks them. */
    if (!is_made_up(out, culprit->before) && !is_made_up(out, culprit->after)) {
        buffer_format(&advice, "then bisect %s..%s.", format_commit(culprit->before).text,
                      format_commit(culprit->after).text);
    } else {
        struct label bump = format_commit(culprit->via_count ? culprit->via[0] : culprit->after);
        buffer_format(&advice, "then bisect %s^..%s.", bump.text, bump.text);
    }
    conclusion_advise(out, "%s", buffer_text(&advice));
    buffer_clear(&advice);
}

/* Why the step is not pinned on one commit. */
static void explain_range(struct conclusion *out, const struct bisect_facts *all, size_t index,
                          struct doc *entry)
{
    const struct search_culprit *culprit = &all->verdict->culprits[index];
    const struct culprit_facts *facts = &all->culprits[index];
    if (culprit->reason == SEARCH_REASON_UNUSABLE) {
        explain_unusable(out, culprit, facts, entry);
    } else if (culprit->reason == SEARCH_REASON_NO_REBUILD && facts->not_rebuilt) {
        doc_set_text(entry, "reason", "unbuildable");
        doc_set_format(entry, "explanation",
                       "%s had to be built again, to exclude an odd build or a changed tool, and "
                       "it no longer builds.",
                       short_id(out, facts->not_rebuilt).text);
        conclusion_advise(
            out, "`culprit logs %" PRId64 "` shows why it fails. Once it builds, run this again.",
            out->job);
    } else if (culprit->reason == SEARCH_REASON_NO_REBUILD) {
        doc_set_text(entry, "reason", "builds-differ");
        doc_set_text(entry, "explanation",
                     "Builds of one and the same commit do not measure alike, so the step may be "
                     "the build's and not the commit's.");
        conclusion_advise(out, "Look for what varies from build to build, such as a download "
                               "without a fixed version or a random seed.");
    } else if (culprit->reason == SEARCH_REASON_OFFSETS) {
        doc_set_text(entry, "reason", "builds-differ");
        doc_set_format(entry, "explanation",
                       "Builds differ by about %s for reasons of their own, which hides where "
                       "exactly the step is.",
                       format_percent(all->verdict->build_spread).text);
        advise_on_offsets(out, all->pool);
    } else {
        doc_set_text(entry, "reason", out->cancelled ? "cancelled" : "budget");
        doc_set_format(entry, "explanation", "%s before %s.", conclusion_cause(out),
                       culprit->candidate_count > 1 ? "they could be told apart"
                                                    : "it could be confirmed");
        conclusion_advise_to_resume(out);
    }
}

/* Why a merge or a bump is named, and not a commit that it brought in. */
static void explain_merge(const struct conclusion *out, const struct search_culprit *culprit,
                          const struct culprit_facts *facts, bool merge, struct buffer *text)
{
    if (facts->inner) {
        buffer_format(text,
                      " It rolls %s, whose commits do not build with only the pin moved. The "
                      "change may lie in %s of that repository, from %s to %s.",
                      facts->inner->dependency,
                      format_count((int64_t)facts->inner->count, "commit").text,
                      format_commit(facts->inner->first.hex).text,
                      format_commit(facts->inner->last.hex).text);
    } else if (facts->open_failure) {
        buffer_format(text, " What %s brought in could not be searched: %s.",
                      short_id(out, culprit->candidates[0]).text, facts->open_failure);
    } else if (merge && out->request->options.first_parent) {
        buffer_add_text(text,
                        " It is a merge. Without --first-parent, the search goes on inside it.");
    } else if (merge && facts->prebuilt) {
        buffer_add_text(text, " It is a merge. With a `build`, the search goes on inside it.");
    } else if (merge && culprit->sought && !facts->opened) {
        buffer_format(text,
                      " It is a merge within %zu others, which is the search's limit. To go on, "
                      "bisect from its first parent to itself.",
                      culprit->via_count);
    } else if (merge && culprit->sought) {
        buffer_add_text(text,
                        " No commit of its branch was found to have this effect alone. Look at how "
                        "the two sides work together, and at what the merge itself changed.");
    } else if (culprit->sought && facts->lines > 0) {
        buffer_add_text(
            text,
            " It moves a submodule or a dependency, but no commit of that was found to have this "
            "effect alone. Look at what else it changes.");
    }
}

static void explain_commit(struct conclusion *out, const struct bisect_facts *all, size_t index,
                           struct doc *entry)
{
    static const char *const SUPPORT[] = {
        [SEARCH_SUPPORT_NEIGHBOURS] = "builds of nearby commits agree",
        [SEARCH_SUPPORT_SAME_BYTES] = "a second build gave the same bytes",
        [SEARCH_SUPPORT_SAME_LEVEL] = "a second build measures the same",
    };
    const struct search_culprit *culprit = &all->verdict->culprits[index];
    const struct culprit_facts *facts = &all->culprits[index];
    struct buffer text = {0}; /* Each sentence begins with a space. */
    if (culprit->undone_by) {
        buffer_format(&text, " %s took this change back, so it does not explain the %s.",
                      short_id(out, culprit->undone_by).text, conclusion_sought(out));
    } else if (culprit->undoes) {
        buffer_format(&text,
                      " It only takes back what %s changed, as when a broken benchmark is fixed, "
                      "so it does not explain the %s.",
                      short_id(out, culprit->undoes).text, conclusion_sought(out));
    }
    if (changes_share(culprit, facts) && all->pool->meter != METER_PASS) {
        struct search_effect effect = effect_at(culprit, facts, 0);
        buffer_format(&text, " With it, about %.0f%% of launches %s, against %.0f%% before.%s",
                      100 * effect.slow_after,
                      culprit->timeouts ? "time out" : "are worse than usual",
                      100 * effect.slow_before, culprit->timeouts ? "" : " The values are means.");
    }
    explain_merge(out, culprit, facts, doc_flag(entry, "merge"), &text);
    if (text.size > 0) {
        doc_set_text(entry, "explanation", buffer_text(&text) + 1);
    }
    buffer_clear(&text);
    if (facts->inner) {
        struct doc *inner = doc_set_map(entry, "inner_range");
        doc_set_text(inner, "dependency", facts->inner->dependency);
        doc_set_text(inner, "first", facts->inner->first.hex);
        doc_set_text(inner, "last", facts->inner->last.hex);
    }
    struct unlisted_roll roll;
    if (culprit->sought && history_find_roll(out->history, culprit->candidates[0], &roll)) {
        conclusion_advise(out,
                          "%s seems to roll a dependency. To search inside that, add to the "
                          "recipe: `dependencies: [{file: %s, repo: %s}]`",
                          short_id(out, culprit->candidates[0]).text, roll.file,
                          *roll.url ? roll.url : "URL");
    }
    if (culprit->timeouts) {
        conclusion_advise(out, "Launches time out from the culprit on, so there is no ratio. Raise "
                               "--bench-timeout to measure one.");
    }
    if (culprit->sought && culprit->support != SEARCH_SUPPORT_NONE) {
        bool several = all->verdict->culprit_count > 1;
        conclusion_note_check(
            out, "The step%s%s is not an odd build or a changed tool: %s.", several ? " at " : "",
            several ? short_id(out, culprit->after).text : "", SUPPORT[culprit->support]);
    }
}

static void add_diagnosis(struct conclusion *out, const struct culprit_facts *facts,
                          struct doc *entry)
{
    struct doc *diagnosis = doc_set_map(entry, "diagnosis");
    doc_set_text(diagnosis, "before", facts->diagnoses[0]);
    doc_set_text(diagnosis, "after", facts->diagnoses[1]);
    char *diff = history_diff_texts(facts->diagnoses[0], facts->diagnoses[1]);
    doc_set_text(diagnosis, "diff", diff);
    free(diff);
    if (facts->diagnosis_failed) {
        conclusion_advise(out,
                          "The `diagnose` command failed; what it wrote is shown all the same.");
    }
}

static void add_measured_revert(const struct conclusion *out, const struct bisect_facts *all,
                                size_t index, struct doc *about)
{
    const struct search_effect *lost = all->verdict->culprits[index].effects;
    const struct culprit_facts *facts = &all->culprits[index];
    struct compare_effect won = facts->reverted[0];
    double won_back = won.ratio > 0 && lost->ratio > 0 ? -log(won.ratio) / log(lost->ratio) : NAN;
    doc_set_text(about, "outcome", "measured");
    doc_set_number(about, "won_back", all->compare_times_out ? NAN : won_back);
    struct doc *effects = doc_set_list(about, "effects");
    for (size_t i = 0; i < facts->reverted_count; i++) {
        doc_add_take(effects,
                     conclusion_effect(&all->pool->series[lost[i].series], &facts->reverted[i]));
    }
    struct label compare = format_commit(out->compare);
    if (all->compare_times_out) {
        doc_set_format(about, "explanation", "With it reverted, %s no longer times out.",
                       compare.text);
    } else if (won.change == COMPARE_SAME) {
        doc_set_format(about, "explanation",
                       "Reverting it on %s wins back little or nothing: later commits have the "
                       "same cost.",
                       compare.text);
    } else if (won.change == COMPARE_UNCLEAR || won.change == COMPARE_MISSING) {
        doc_set_format(about, "explanation",
                       "It reverts cleanly on %s, but the launches do not tell what that wins.",
                       compare.text);
    } else if (isnan(won_back)) {
        doc_set_format(about, "explanation", "Reverting it on %s is a measurable %s.", compare.text,
                       compare_change_name(won.change));
    } else if (won_back < 0) {
        doc_set_format(about, "explanation", "Reverting it on %s only adds to the change: %s.",
                       compare.text, format_change(won.ratio).text);
    } else {
        bool better = won.change == COMPARE_IMPROVEMENT;
        doc_set_format(about, "explanation", "Reverting it on %s %s %s of its %s: %s (%s).",
                       compare.text, better ? "wins back" : "undoes",
                       won_back < 1 ? format_percent(won_back).text : "all",
                       better ? "loss" : "gain", format_change(won.ratio).text,
                       format_interval(won.ratio_low, won.ratio_high).text);
    }
}

static void add_revert(struct conclusion *out, const struct bisect_facts *all, size_t index,
                       struct doc *entry)
{
    const struct culprit_facts *facts = &all->culprits[index];
    struct label compare = format_commit(out->compare);
    if (facts->revert == REVERT_NOT_POSSIBLE) {
        conclusion_advise(out, "No revert was tried: %s.", facts->revert_error);
    } else if (facts->revert == REVERT_CONFLICTS) {
        struct doc *about = doc_set_map(entry, "revert");
        doc_set_text(about, "outcome", "conflicts");
        doc_set_format(about, "explanation",
                       "Reverting it on %s conflicts with later changes. Resolve that on a branch, "
                       "and measure with `culprit compare %s BRANCH`.",
                       compare.text, compare.text);
    } else if (facts->revert == REVERT_UNBUILDABLE) {
        struct doc *about = doc_set_map(entry, "revert");
        doc_set_text(about, "outcome", "unbuildable");
        doc_set_format(about, "explanation",
                       "It reverts cleanly on %s, but the result does not build or run; see "
                       "`culprit logs %" PRId64 "`.",
                       compare.text, out->job);
    } else if (facts->revert == REVERT_MEASURED) {
        add_measured_revert(out, all, index, doc_set_map(entry, "revert"));
    } else if (facts->revert == REVERT_NOT_MEASURED && !out->cancelled) {
        conclusion_advise(out, "The budget was spent before the revert could be measured.");
    }
}

/* The verdict */

/* The first culprit's effects: "parse 23.0% slower", "4 benchmarks up to 27.1% slower". The caller
 * frees it. */
static char *describe_effects(const struct conclusion *out, const struct bisect_facts *facts)
{
    const struct search_culprit *culprit = facts->verdict->culprits;
    if (culprit->timeouts) {
        return text_format("the benchmark time out%s",
                           changes_share(culprit, facts->culprits) ? " in some launches" : "");
    }
    bool worse = !out->request->options.improvements;
    const struct search_effect *largest = &culprit->effects[0];
    struct table benchmarks = {0};
    for (size_t i = culprit->effect_count; i-- > 0;) {
        const struct search_effect *effect = &culprit->effects[i];
        if (effect->change == (worse ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT)) {
            table_put_index(&benchmarks, facts->pool->series[effect->series].name, i);
            largest = effect;
        }
    }
    size_t count = benchmarks.count;
    table_clear(&benchmarks, NULL);
    const struct series *series = &facts->pool->series[largest->series];
    if (text_equal(series->unit, FORMAT_SHARE_UNIT)) {
        return largest->before == !worse && largest->after == worse
                   ? text_format("%s %s", series->subject, worse ? "fail" : "pass")
                   : text_format(
                         "%s %s: it fails in %s of launches, against %s before", series->subject,
                         !worse               ? "steadier"
                         : largest->after < 1 ? "flaky"
                                              : "fail",
                         format_percent(largest->after).text, format_percent(largest->before).text);
    }
    char *phrase = conclusion_phrase(series, largest->ratio, worse);
    char *text = count > 1 ? text_format("%zu benchmarks %s%s", count,
                                         isfinite(largest->ratio) ? "up to " : "", phrase)
                           : text_format("%s %s", series->subject, phrase);
    free(phrase);
    return text;
}

static void state_culprits(struct conclusion *out, const struct bisect_facts *facts)
{
    const struct search_verdict *verdict = facts->verdict;
    size_t named = 0;
    size_t ranges = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        named += conclusion_blames(&verdict->culprits[i]);
        ranges += verdict->culprits[i].sought && !conclusion_blames(&verdict->culprits[i]);
    }
    if (named + ranges > 1 && ranges > 0) {
        doc_set_format(out->report, "verdict",
                       "The %s has %zu steps, %zu of them narrowed only to a range of commits.",
                       conclusion_sought(out), named + ranges, ranges);
        return;
    }
    if (named > 1) {
        doc_set_format(out->report, "verdict", "%zu commits caused the %s.", named,
                       conclusion_sought(out));
        return;
    }
    const struct search_culprit *first = &verdict->culprits[0];
    struct label commit = short_id(out, first->candidates[0]);
    char *effects = describe_effects(out, facts);
    if (named > 0) {
        doc_set_format(out->report, "verdict", "%s made %s.", commit.text, effects);
    } else if (first->candidate_count > 1) {
        doc_set_format(out->report, "verdict", "One of %zu commits made %s.",
                       first->candidate_count, effects);
    } else {
        doc_set_format(out->report, "verdict", "Not confirmed, but %s may have made %s.",
                       commit.text, effects);
    }
    free(effects);
}

/* Says so if the steps leave much of the largest effect's whole change unexplained. */
static void advise_on_remainder(struct conclusion *out, const struct bisect_facts *facts)
{
    const struct search_verdict *verdict = facts->verdict;
    if (verdict->culprits[0].effect_count == 0 || facts->pool->meter == METER_PASS) {
        return;
    }
    size_t series = verdict->culprits[0].effects[0].series;
    double steps = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        for (size_t k = 0; k < verdict->culprits[i].effect_count; k++) {
            const struct search_effect *effect = &verdict->culprits[i].effects[k];
            steps += effect->series == series ? log(effect->ratio) : 0;
        }
    }
    const struct search_effect *whole = &verdict->benchmarks[series];
    double least = log(whole->ratio > 1 ? whole->ratio_low : whole->ratio_high);
    if (least * log(whole->ratio) > 0 && steps / least < MOST_OF_IT) {
        conclusion_advise(out,
                          "Over the whole range %s changed by %s, and what is listed makes up %s. "
                          "To look for the rest, lower --min-effect.",
                          facts->pool->series[series].subject, format_change(whole->ratio).text,
                          format_change(exp(steps)).text);
    }
}

static size_t count_changes(const struct search_verdict *verdict, enum search_change change)
{
    size_t count = 0;
    for (size_t i = 0; i < verdict->benchmark_count; i++) {
        count += verdict->benchmarks[i].change == change;
    }
    return count;
}

static void state_not_reproduced(struct conclusion *out, const struct search_verdict *verdict)
{
    struct label baseline = format_commit(out->baseline);
    struct label compare = format_commit(out->compare);
    if (verdict->ruled_out > 0) {
        /* To two digits, and upwards, so that the sentence claims no more than was shown. */
        double unit = pow(10, floor(log10(verdict->ruled_out)) - 1);
        double bound = unit * ceil(verdict->ruled_out / unit - ROUNDING_SLACK);
        doc_set_format(out->report, "verdict", "There is no %s of %s or more from %s to %s.",
                       conclusion_sought(out), format_percent(bound).text, baseline.text,
                       compare.text);
    } else {
        doc_set_format(out->report, "verdict", "There is no %s from %s to %s.",
                       conclusion_sought(out), baseline.text, compare.text);
    }
    if (verdict->ruled_out > 0 && verdict->compare_launches > 0) {
        conclusion_note_check(out, "The bound holds for the mean too, over %s of %s.",
                              format_count((int64_t)verdict->compare_launches, "launch").text,
                              compare.text);
    }
    if (verdict->ends_rebuilt) {
        conclusion_note_check(out, "%s was built again, so one odd build does not hide a change.",
                              baseline.text);
    }
    const struct job_options *options = &out->request->options;
    if (count_changes(verdict, options->improvements ? SEARCH_CHANGE_REGRESSION
                                                     : SEARCH_CHANGE_IMPROVEMENT)) {
        conclusion_advise(out,
                          "It changed the other way. To find out where, run this again %s "
                          "--improvements.",
                          options->improvements ? "without" : "with");
    } else if (verdict->ruled_out > 0 && options->expect == 0) {
        conclusion_advise(out, "To look for a smaller one, give its size with --expect.");
    } else {
        conclusion_advise(out, "If you saw one, it may depend on the machine, the build flags or "
                               "the input, or lie outside this range.");
    }
}

static void state_no_new_failures(struct conclusion *out, const struct search_effect *whole)
{
    struct label baseline = format_commit(out->baseline);
    struct label compare = format_commit(out->compare);
    if (whole->before == 1 && whole->after == 1) {
        out->clears = false;
        doc_set_text(out->report, "status", "inconclusive");
        doc_set_format(out->report, "verdict", "The test fails at both %s and %s.", baseline.text,
                       compare.text);
        conclusion_advise(
            out, "If the first lacks the test, pass its files with --with. Otherwise start from an "
                 "older commit. To see the test's output, run this with --format wall --check.");
        return;
    }
    doc_set_format(out->report, "verdict",
                   "The test fails no %s often at %s than at %s: in %s of launches, against %s.",
                   out->request->options.improvements ? "less" : "more", compare.text,
                   baseline.text, format_percent(whole->after).text,
                   format_percent(whole->before).text);
    conclusion_advise(
        out, "A failure that is rarer than one launch in ten can be missed. To find one, repeat "
             "the test within --bench, and fail if any round does.");
}

static void state_verdict(struct conclusion *out, const struct bisect_facts *facts)
{
    const struct search_verdict *verdict = facts->verdict;
    if (verdict->culprit_count > 0 && verdict->culprits[0].sought) {
        state_culprits(out, facts);
        advise_on_remainder(out, facts);
    } else if (verdict->status == SEARCH_STATUS_NOT_REPRODUCED &&
               facts->pool->meter == METER_PASS && verdict->benchmark_count > 0) {
        state_no_new_failures(out, verdict->benchmarks);
    } else if (verdict->status == SEARCH_STATUS_NOT_REPRODUCED) {
        state_not_reproduced(out, verdict);
    } else if (verdict->status == SEARCH_STATUS_NO_LASTING_STEP && verdict->creeps) {
        doc_set_format(out->report, "verdict",
                       "No commit stands out: the %s is spread over many small steps.",
                       conclusion_sought(out));
        conclusion_advise(out, "To have each step named, give their size with --min-effect, or "
                               "take a shorter range.");
    } else if (verdict->status == SEARCH_STATUS_NO_LASTING_STEP) {
        doc_set_format(out->report, "verdict",
                       "The ends differ, but no commit makes a lasting step: any two builds differ "
                       "by about %s.",
                       format_percent(verdict->build_spread).text);
        advise_on_offsets(out, facts->pool);
    } else {
        doc_set_format(out->report, "verdict", "%s before the %s was either shown or ruled out.",
                       conclusion_cause(out), conclusion_sought(out));
        conclusion_advise_to_resume(out);
        if (!out->cancelled && facts->compare_measured) {
            conclusion_advise(out, "A quieter machine, a longer benchmark or `--format "
                                   "instructions` would need fewer launches.");
        }
    }
}

static void advise_on_hosts(struct conclusion *out, const struct search_verdict *verdict)
{
    struct buffer names[2] = {0}; /* By whether they show the change. */
    for (size_t i = 0; i < verdict->host_count; i++) {
        struct buffer *list = &names[verdict->hosts[i].shows];
        buffer_format(list, "%s%s", list->size ? ", " : "", verdict->hosts[i].name);
    }
    if (names[true].size && names[false].size) {
        conclusion_advise(out, "The %s depends on the machine. It shows on %s, and not on %s.",
                          conclusion_sought(out), buffer_text(&names[true]),
                          buffer_text(&names[false]));
    } else if (verdict->host_count > 1 &&
               (names[true].size || verdict->status == SEARCH_STATUS_NOT_REPRODUCED)) {
        conclusion_note_check(out, "It shows on %s of the %zu machines that were tried.",
                              names[true].size ? "each" : "none", verdict->host_count);
    }
    buffer_clear(&names[true]);
    buffer_clear(&names[false]);
}

static void advise_on_merge_base(struct conclusion *out)
{
    const char *alerted = doc_text(out->request->options.alerted, "baseline");
    /* A person's command may have named the baseline, and by any kind of revision. */
    if (alerted && strlen(alerted) >= SHORTEST_ID && text_is_hex(alerted, strlen(alerted)) &&
        !text_starts(out->baseline, alerted)) {
        conclusion_advise(out,
                          "The alert compares with %s, which is no ancestor, so the search starts "
                          "where the two parted, at %s. What changed on that other branch is not "
                          "searched.",
                          format_commit(alerted).text, format_commit(out->baseline).text);
    }
}

void conclusion_of_bisect(struct conclusion *conclusion, const struct bisect_facts *facts)
{
    const struct search_verdict *verdict = facts->verdict;
    bool ruled_out = verdict->status == SEARCH_STATUS_NOT_REPRODUCED;
    conclusion->clears = ruled_out || verdict->culprit_count == 0;
    conclusion_begin(conclusion,
                     verdict->status == SEARCH_STATUS_FOUND ? "found"
                     : ruled_out                            ? "not-reproduced"
                                                            : "inconclusive",
                     NULL);
    struct doc *report = conclusion->report;
    struct doc *culprits = doc_set_list(report, "culprits");
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        struct doc *entry = new_culprit(conclusion, facts->pool, culprit, &facts->culprits[i]);
        (culprit->reason ? explain_range : explain_commit)(conclusion, facts, i, entry);
        doc_add_take(culprits, entry);
    }
    struct doc *benchmarks = doc_set_list(report, "benchmarks");
    for (size_t i = 0; i < verdict->benchmark_count; i++) {
        struct doc *effect = add_effect(benchmarks, facts->pool, &verdict->benchmarks[i]);
        if (ruled_out && !isnan(verdict->ruled_out) &&
            verdict->benchmarks[i].change != SEARCH_CHANGE_MISSING) {
            doc_set_number(effect, "ruled_out", verdict->ruled_out);
        }
    }
    set_commits(conclusion, report, "unbuildable", verdict->unusable, verdict->unusable_count);
    struct doc *hosts = verdict->host_count > 1 ? doc_set_list(report, "hosts") : NULL;
    for (size_t i = 0; hosts && i < verdict->host_count; i++) {
        struct doc *host = doc_add_map(hosts);
        doc_set_text(host, "host", verdict->hosts[i].name);
        doc_set_flag(host, "shows", verdict->hosts[i].shows);
    }
    conclusion_add_levels(conclusion, facts);

    state_verdict(conclusion, facts);
    advise_on_hosts(conclusion, verdict);
    size_t missing = count_changes(verdict, SEARCH_CHANGE_MISSING);
    if (missing > 0 && facts->pool->ends_measured) {
        conclusion_advise(conclusion, "Not searched, for lack of a value at one end: %s.",
                          format_count((int64_t)missing, "benchmark").text);
    }
    advise_on_merge_base(conclusion);
    if (facts->spec) {
        doc_set_take(report, "repeat", repeat_new(facts->spec, facts->pool->recipe, report));
    }
    DOC_EACH (entry, culprits) {
        if (facts->culprits[entry_index].diagnoses[0]) {
            add_diagnosis(conclusion, &facts->culprits[entry_index], entry);
        }
        add_revert(conclusion, facts, entry_index, entry);
    }
    conclusion_advise_on_pool(conclusion, facts->pool);
}
