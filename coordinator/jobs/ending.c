#include "coordinator/jobs/ending.h"

#include <math.h>
#include <stdlib.h>

#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/jobs/effect.h"
#include "coordinator/jobs/verdict.h"

enum {
    MINUTE_SECONDS = 60,
    HOUR_SECONDS = 3600
};

static const double MOST_OF_IT = 0.75;
static const double ROUNDING_SLACK = 1e-6;

static bool seeks_improvements(const struct turn *turn)
{
    return doc_flag(turn->options, "improvements");
}

static const char *thing_sought(const struct turn *turn)
{
    return seeks_improvements(turn) ? "improvement" : "regression";
}

static void advise_more_budget(struct turn *turn)
{
    double seconds = 2 * fmax(turn->spent_seconds, turn->budget_seconds);
    double unit = seconds > 2 * HOUR_SECONDS ? HOUR_SECONDS
                  : seconds > MINUTE_SECONDS ? MINUTE_SECONDS
                                             : 1;
    turn_advise(turn, "`culprit resume %s --budget %s` goes on from here; nothing is done twice.",
                turn_job(turn).text, quantity_duration(unit * (floor(seconds / unit) + 1)).text);
}

const char *ending_cause(const struct turn *turn)
{
    return turn->stop ? "The job was cancelled" : "The budget was spent";
}

void ending_advise_to_go_on(struct turn *turn)
{
    if (turn->stop) {
        turn_advise(turn, "`culprit resume %s` goes on from here.", turn_job(turn).text);
    } else {
        advise_more_budget(turn);
    }
}

/* Code alignment does not change such a count. */
static bool counts_instructions(const struct turn *turn)
{
    return doc_text_is(turn->pools->recipe, "format", "instructions");
}

static void advise_on_offsets(struct turn *turn)
{
    turn_advise(turn, "If the plot climbs steadily, many small steps add up: to have each named, "
                      "give their size with --min-effect.");
    if (!counts_instructions(turn)) {
        turn_advise(turn, "If it scatters, suspect code alignment. Try `--format instructions`, or "
                          "fix the alignment (for GCC and Clang, -falign-functions=64).");
    }
}

/* One culprit */

static bool is_made_up(const struct turn *turn, const char *commit)
{
    return !text_equal(history_shown(turn->history, commit).hex, commit);
}

static struct label short_id(const struct turn *turn, const char *commit)
{
    return format_commit(history_shown(turn->history, commit).hex);
}

/* Whether the range's commits run, and only lack the benchmark. */
static bool lacks_values(const struct turn *turn, const struct search_culprit *culprit)
{
    const struct commit_state *state =
        measurements_commit_state(turn->pools, culprit->candidates[0]);
    return state->failure == FAILURE_NO_VALUES || (!state->failure && state->launched);
}

static void advise_on_unusable(struct turn *turn, const struct search_culprit *culprit)
{
    const char *first = culprit->candidates[0];
    const struct commit_state *state = measurements_commit_state(turn->pools, first);
    struct buffer advice = {0};
    if (lacks_values(turn, culprit)) {
        buffer_add_text(&advice, "The benchmark is missing or has another name at those commits. "
                                 "To run today's on them, pass its files with --with, ");
    } else {
        if (state->reason) {
            buffer_format(&advice, "At %s, %s. ", short_id(turn, first).text, state->reason);
        }
        buffer_format(
            &advice, "`culprit logs %s` shows why those commits fail. Make the %s get past that, ",
            turn_job(turn).text, state->failure > FAILURE_BROKEN ? "benchmark" : "build command");
    }
    /* The ends of a range in a submodule are made up, and the user's repository lacks them. */
    if (!is_made_up(turn, culprit->before) && !is_made_up(turn, culprit->after)) {
        buffer_format(&advice, "then bisect %s..%s.", format_commit(culprit->before).text,
                      format_commit(culprit->after).text);
    } else {
        struct label bump = format_commit(culprit->via_count ? culprit->via[0] : culprit->after);
        buffer_format(&advice, "then bisect %s^..%s.", bump.text, bump.text);
    }
    turn_advise(turn, "%s", buffer_text(&advice));
    buffer_clear(&advice);
}

static size_t count_build_failures(const struct turn *turn, const char *commit)
{
    const struct commit_state *state = measurements_commit_state(turn->pools, commit);
    return state->clean.failures + state->incremental.failures;
}

static void explain_no_rebuild(struct turn *turn, const struct search_culprit *culprit,
                               struct doc *entry)
{
    size_t before = count_build_failures(turn, culprit->before);
    size_t after = count_build_failures(turn, culprit->after);
    if (before + after == 0) {
        doc_set_text(entry, "reason", "builds-differ");
        doc_set_text(entry, "explanation",
                     "Builds of one and the same commit do not measure alike, so the step may be "
                     "the build's and not the commit's.");
        turn_advise(turn, "Look for what varies from build to build, such as a download without a "
                          "fixed version or a random seed.");
        return;
    }
    doc_set_text(entry, "reason", "unbuildable");
    doc_set_format(entry, "explanation",
                   "%s had to be built again, to exclude an odd build or a changed tool, and it no "
                   "longer builds.",
                   short_id(turn, before >= after ? culprit->before : culprit->after).text);
    turn_advise(turn, "`culprit logs %s` shows why it fails. Once it builds, run this again.",
                turn_job(turn).text);
}

static void explain_range(struct turn *turn, const struct search_verdict *verdict,
                          const struct search_culprit *culprit, struct doc *entry)
{
    if (culprit->reason == SEARCH_REASON_UNUSABLE) {
        doc_set_text(entry, "reason", "unbuildable");
        bool ends_in_bump = is_made_up(turn, culprit->candidates[0]) &&
                            !is_made_up(turn, culprit->candidates[culprit->candidate_count - 1]);
        doc_set_text(
            entry, "explanation",
            ends_in_bump ? "The last is the bump that brought the others in. They do not "
                           "build or run without the rest of its change."
            : lacks_values(turn, culprit)
                ? "They cannot be told apart, because all but the last give no value for the "
                  "benchmark."
                : "They cannot be told apart, because all but the last do not build or run.");
        advise_on_unusable(turn, culprit);
    } else if (culprit->reason == SEARCH_REASON_NO_REBUILD) {
        explain_no_rebuild(turn, culprit, entry);
    } else if (culprit->reason == SEARCH_REASON_OFFSETS) {
        doc_set_text(entry, "reason", "builds-differ");
        doc_set_format(entry, "explanation",
                       "Builds differ by about %s for reasons of their own, which hides where "
                       "exactly the step is.",
                       format_percent(verdict->build_spread).text);
        advise_on_offsets(turn);
    } else {
        doc_set_text(entry, "reason", turn->stop ? "cancelled" : "budget");
        doc_set_format(entry, "explanation", "%s before %s.", ending_cause(turn),
                       culprit->candidate_count > 1 ? "they could be told apart"
                                                    : "it could be confirmed");
        ending_advise_to_go_on(turn);
    }
}

/* Why a merge or a bump is named, and not a commit that it brought in. */
static void explain_stop(const struct turn *turn, const struct search_culprit *culprit,
                         const struct doc *opening, struct doc *entry)
{
    bool merge = doc_flag(entry, "merge");
    if (doc_text(opening, "failure")) {
        doc_set_format(entry, "explanation", "What %s brought in could not be searched: %s.",
                       format_commit(doc_text(entry, "commit")).text, doc_text(opening, "failure"));
    } else if (merge && doc_flag(turn->options, "first_parent")) {
        doc_set_text(entry, "explanation",
                     "It is a merge. Without --first-parent, the search goes on inside it.");
    } else if (merge && culprit->sought && !opening) {
        doc_set_format(entry, "explanation",
                       "It is a merge within %zu others, which is the search's limit. To go on, "
                       "bisect from its first parent to itself.",
                       culprit->via_count);
    } else if (merge && culprit->sought) {
        doc_set_text(entry, "explanation",
                     "No commit of its branch was found to have this effect alone. Look at how "
                     "the two sides work together, and at what the merge itself changed.");
    } else if (culprit->sought && doc_integer(opening, "lines", 0) > 0) {
        doc_set_text(entry, "explanation",
                     "It moves a submodule, but no commit of that was found to have this effect "
                     "alone. Look at what else it changes.");
    }
}

/* Whether the change is in how many launches are slow, and leaves some as they were. */
static bool changes_share(const struct doc *entry)
{
    const struct doc *effect = doc_at(doc_get(entry, "effects"), 0);
    double change = doc_number(effect, "slow_after", 0) - doc_number(effect, "slow_before", 0);
    return change != 0 && fabs(change) < 1;
}

static void explain_commit(struct turn *turn, const struct search_culprit *culprit,
                           const struct doc *openings, struct doc *entry)
{
    explain_stop(turn, culprit, doc_get(openings, culprit->candidates[0]), entry);
    struct buffer text = {0};
    if (culprit->undone_by) {
        buffer_format(&text, "%s took this change back, so it does not explain the %s. ",
                      short_id(turn, culprit->undone_by).text, thing_sought(turn));
    } else if (culprit->undoes) {
        buffer_format(&text,
                      "It only takes back what %s changed, as when a broken benchmark is fixed, so "
                      "it does not explain the %s. ",
                      short_id(turn, culprit->undoes).text, thing_sought(turn));
    }
    if (changes_share(entry)) {
        const struct doc *effect = doc_at(doc_get(entry, "effects"), 0);
        buffer_format(&text, "With it, about %.0f%% of launches %s, against %.0f%% before.%s ",
                      100 * doc_number(effect, "slow_after", 0),
                      culprit->timeouts ? "time out" : "are worse than usual",
                      100 * doc_number(effect, "slow_before", 0),
                      culprit->timeouts ? "" : " The values are means.");
    }
    if (text.size > 0) {
        buffer_add_text(&text, doc_text_or(entry, "explanation", ""));
        buffer_truncate(&text, text.size - text_ends(buffer_text(&text), " "));
        doc_set_text(entry, "explanation", buffer_text(&text));
    }
    buffer_clear(&text);
    if (culprit->timeouts) {
        turn_advise(turn, "Launches time out from the culprit on, so there is no ratio. Raise "
                          "--bench-timeout to measure one.");
    }
}

static void note_support(struct turn *turn, const struct search_verdict *verdict,
                         const struct search_culprit *culprit)
{
    static const char *const EVIDENCE[] = {
        [SEARCH_SUPPORT_NEIGHBOURS] = "builds of nearby commits agree",
        [SEARCH_SUPPORT_SAME_BYTES] = "a second build gave the same bytes",
        [SEARCH_SUPPORT_SAME_LEVEL] = "a second build measures the same",
    };
    if (culprit->sought && culprit->support != SEARCH_SUPPORT_NONE) {
        bool several = verdict->culprit_count > 1;
        turn_note_check(turn, "The step%s%s is not an odd build or a changed tool: %s.",
                        several ? " at " : "", several ? short_id(turn, culprit->after).text : "",
                        EVIDENCE[culprit->support]);
    }
}

void ending_explain_culprit(struct turn *turn, const struct search_verdict *verdict,
                            const struct search_culprit *culprit, const struct doc *openings,
                            struct doc *entry)
{
    if (culprit->reason == SEARCH_REASON_NONE) {
        explain_commit(turn, culprit, openings, entry);
        note_support(turn, verdict, culprit);
    } else {
        explain_range(turn, verdict, culprit, entry);
    }
}

/* The whole */

/* "parse 23.0% slower", "4 benchmarks up to 27.1% slower". The caller frees it. */
static char *describe_effects(const struct turn *turn, const struct search_culprit *culprit)
{
    if (culprit->timeouts) {
        return text_format(
            "the benchmark time out%s",
            changes_share(doc_at(doc_get(turn->report, "culprits"), 0)) ? " in some launches" : "");
    }
    const struct catalog *catalog = &turn->pools->catalog;
    bool worse = !seeks_improvements(turn);
    const struct search_effect *largest = NULL;
    struct table benchmarks = {0};
    for (size_t i = culprit->effect_count; i-- > 0;) {
        const struct search_effect *effect = &culprit->effects[i];
        if (effect->change == (worse ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT)) {
            table_put_index(&benchmarks, catalog->series[effect->series].name, i);
            largest = effect;
        }
    }
    largest = largest ? largest : &culprit->effects[0];
    const struct series *series = &catalog->series[largest->series];
    char *phrase = effect_phrase(series, largest->ratio, worse);
    char *text = benchmarks.count > 1
                     ? text_format("%zu benchmarks %s%s", benchmarks.count,
                                   isfinite(largest->ratio) ? "up to " : "", phrase)
                     : text_format("%s %s", catalog_name(catalog, series), phrase);
    free(phrase);
    table_clear(&benchmarks, NULL);
    return text;
}

static void state_culprits(struct turn *turn, const struct search_verdict *verdict)
{
    size_t named = 0;
    size_t ranges = 0;
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        named += verdict_blames(&verdict->culprits[i]);
        ranges += verdict->culprits[i].sought && !verdict_blames(&verdict->culprits[i]);
    }
    if (named + ranges > 1 && ranges > 0) {
        doc_set_format(turn->report, "verdict",
                       "The %s has %zu steps, %zu of them narrowed only to a range of commits.",
                       thing_sought(turn), named + ranges, ranges);
        return;
    }
    if (named > 1) {
        doc_set_format(turn->report, "verdict", "%zu commits caused the %s.", named,
                       thing_sought(turn));
        return;
    }
    const struct search_culprit *first = &verdict->culprits[0];
    struct label commit = format_commit(history_shown(turn->history, first->candidates[0]).hex);
    char *effects = describe_effects(turn, first);
    if (named > 0) {
        doc_set_format(turn->report, "verdict", "%s made %s.", commit.text, effects);
    } else if (first->candidate_count > 1) {
        doc_set_format(turn->report, "verdict", "One of %zu commits made %s.",
                       first->candidate_count, effects);
    } else {
        doc_set_format(turn->report, "verdict", "Not confirmed, but %s may have made %s.",
                       commit.text, effects);
    }
    free(effects);
}

/* Says so if the steps leave much of the largest effect's whole change unexplained. */
static void advise_on_remainder(struct turn *turn, const struct search_verdict *verdict)
{
    if (verdict->culprits[0].effect_count == 0) {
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
    const struct catalog *catalog = &turn->pools->catalog;
    double least = log(whole->ratio > 1 ? whole->ratio_low : whole->ratio_high);
    if (least * log(whole->ratio) > 0 && steps / least < MOST_OF_IT) {
        turn_advise(turn,
                    "Over the whole range %s changed by %s, and what is listed makes up %s. To "
                    "look for the rest, lower --min-effect.",
                    catalog_name(catalog, &catalog->series[series]),
                    format_change(whole->ratio).text, format_change(exp(steps)).text);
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

/* To two digits, and upwards, so that the sentence claims no more than was shown. */
static struct label format_bound(double fraction)
{
    double unit = pow(10, floor(log10(fraction)) - 1);
    return format_percent(unit * ceil(fraction / unit - ROUNDING_SLACK));
}

static void state_not_reproduced(struct turn *turn, const struct search_verdict *verdict)
{
    struct label baseline = turn_end_name(turn, "baseline");
    struct label compare = turn_end_name(turn, "compare");
    if (verdict->ruled_out > 0) {
        doc_set_format(turn->report, "verdict", "There is no %s of %s or more from %s to %s.",
                       thing_sought(turn), format_bound(verdict->ruled_out).text, baseline.text,
                       compare.text);
    } else {
        doc_set_format(turn->report, "verdict", "There is no %s from %s to %s.", thing_sought(turn),
                       baseline.text, compare.text);
    }
    if (verdict->ruled_out > 0 && verdict->compare_launches > 0) {
        turn_note_check(turn, "The bound holds for the mean too, over %s of %s.",
                        format_count((int64_t)verdict->compare_launches, "launch").text,
                        compare.text);
    }
    if (verdict->ends_rebuilt) {
        turn_note_check(turn, "%s was built again, so one odd build does not hide a change.",
                        baseline.text);
    }
    bool improvements = seeks_improvements(turn);
    if (count_changes(verdict,
                      improvements ? SEARCH_CHANGE_REGRESSION : SEARCH_CHANGE_IMPROVEMENT)) {
        turn_advise(turn,
                    "It changed the other way. To find out where, run this again %s "
                    "--improvements.",
                    improvements ? "without" : "with");
    } else if (verdict->ruled_out > 0 && !doc_get(turn->options, "expect")) {
        turn_advise(turn, "To look for a smaller one, give its size with --expect.");
    } else {
        turn_advise(turn, "If you saw one, it may depend on the machine, the build flags or the "
                          "input, or lie outside this range.");
    }
}

static void state_no_step(struct turn *turn, const struct search_verdict *verdict)
{
    if (verdict->creeps) {
        doc_set_format(turn->report, "verdict",
                       "No commit stands out: the %s is spread over many small steps.",
                       thing_sought(turn));
        turn_advise(
            turn,
            "To have each step named, give their size with --min-effect, or take a shorter range.");
        return;
    }
    doc_set_format(turn->report, "verdict",
                   "The ends differ, but no commit makes a lasting step: any two builds differ "
                   "by about %s.",
                   format_percent(verdict->build_spread).text);
    advise_on_offsets(turn);
}

static void state_undecided(struct turn *turn)
{
    doc_set_format(turn->report, "verdict", "%s before the %s was either shown or ruled out.",
                   ending_cause(turn), thing_sought(turn));
    ending_advise_to_go_on(turn);
    if (!turn->stop && turn->pools->compare->measured) {
        turn_advise(turn, "A quieter machine, a longer benchmark or `--format instructions` would "
                          "need fewer launches.");
    }
}

static void state_hosts(struct turn *turn, const struct search_verdict *verdict)
{
    struct doc *names[] = {doc_new_list(), doc_new_list()};
    for (size_t i = 0; i < verdict->host_count; i++) {
        doc_add_text(names[verdict->hosts[i].shows], verdict->hosts[i].name);
    }
    char *without = format_list(names[false], ", ");
    char *with = format_list(names[true], ", ");
    if (*with && *without) {
        turn_advise(turn, "The %s depends on the machine. It shows on %s, and not on %s.",
                    thing_sought(turn), with, without);
    } else if (verdict->host_count > 1 &&
               (*with || verdict->status == SEARCH_STATUS_NOT_REPRODUCED)) {
        turn_note_check(turn, "It shows on %s of the %zu machines that were tried.",
                        *with ? "each" : "none", verdict->host_count);
    }
    free(with);
    free(without);
    doc_free(names[true]);
    doc_free(names[false]);
}

void ending_explain(struct turn *turn, const struct search_verdict *verdict)
{
    if (verdict->culprit_count > 0 && verdict->culprits[0].sought) {
        state_culprits(turn, verdict);
        advise_on_remainder(turn, verdict);
    } else if (verdict->status == SEARCH_STATUS_NOT_REPRODUCED) {
        state_not_reproduced(turn, verdict);
    } else if (verdict->status == SEARCH_STATUS_NO_LASTING_STEP) {
        state_no_step(turn, verdict);
    } else {
        state_undecided(turn);
    }
    state_hosts(turn, verdict);
    size_t missing = count_changes(verdict, SEARCH_CHANGE_MISSING);
    if (missing > 0 && turn->pools->compare->measured && turn->pools->baseline->measured) {
        turn_advise(turn, "Not searched, for lack of a value at one end: %s.",
                    format_count((int64_t)missing, "benchmark").text);
    }
}
