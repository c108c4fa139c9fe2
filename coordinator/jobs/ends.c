#include "coordinator/jobs/ends.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    NAMES_SHOWN = 5,
    /* One launch may lack a result by chance. */
    LAUNCHES_TO_MISS = 2,
};

static const struct {
    const char *what;
    const char *advice;
} FAILURES[] = {
    [FAILURE_BROKEN] = {"does not build",
                        "Builds run at the top of a clean checkout, where the paths of --artifact "
                        "start too. Pass untracked files with --with. If this commit really is "
                        "broken, choose another end."},
    [FAILURE_SKIPPED] = {"is skipped by the benchmark", "Choose an end that it can measure."},
    [FAILURE_FAILS] = {"does not run", "Try a corrected recipe with --check; the builds are kept."},
    [FAILURE_TIMES_OUT] = {"times out", "Raise --bench-timeout, or narrow it with --benchmark."},
    [FAILURE_UNREADABLE] = {"gave results that cannot be read",
                            "`culprit read FILE --format FORMAT` shows what is understood of a "
                            "harness's output. --results names the file, if it is not on stdout."},
    [FAILURE_WRONG_FORMAT] = {"gave results in another format", NULL},
    [FAILURE_NO_VALUES] = {"gave no value for the benchmarks",
                           "They fail there, or do not exist. To run today's benchmarks on old "
                           "commits, pass their files with --with."},
};

/* Whether a launch failed for want of a program or a file, as opposed to running and failing. */
static bool lacks_a_file(const struct commit_state *end)
{
    static const char *const WORDS[] = {"not found",   "no such file",      "cannot find",
                                        "cannot open", "can't open",        "unable to access",
                                        "cannot run",  "is not recognized", "cannot start"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if ((end->reason && strcasestr(end->reason, WORDS[i])) ||
            (end->log && strcasestr(end->log, WORDS[i]))) {
            return true;
        }
    }
    return false;
}

static void fail_at(struct turn *turn, const struct measurements *measurements,
                    const struct commit_state *end)
{
    char *place = turn->pool_count > 1 ? text_format(" on %s", measurements->pool) : text_copy("");
    struct doc *error = turn_fail(
        turn, end->failure == FAILURE_WRONG_FORMAT ? ERROR_INPUT : ERROR_FAILED,
        "the %s revision, %s, %s%s%s%s", end == measurements->baseline ? "first" : "second",
        format_commit(end->commit.hex).text, FAILURES[end->failure].what, place,
        end->reason ? ": " : "", end->reason ? end->reason : "");
    free(place);
    doc_set_text(error, "commit", end->commit.hex);
    doc_set_text(error, "log", end->log);
    bool filtered = !measurements->catalog.metered && measurements->catalog.asked.count > 0;
    if (filtered && (end->failure == FAILURE_UNREADABLE || end->failure == FAILURE_FAILS)) {
        turn_advise(turn, "A harness may do this when no benchmark matches: --check without "
                          "--benchmark lists those of each end. To run a new benchmark on old "
                          "commits, pass its files with --with.");
    }
    if (end->failure == FAILURE_FAILS && !doc_get(measurements->recipe, "build") &&
        lacks_a_file(end)) {
        turn_advise(turn, "Nothing was built. If the benchmark needs that, give the command with "
                          "--build.");
    }
    if (FAILURES[end->failure].advice) {
        turn_advise(turn, "%s", FAILURES[end->failure].advice);
    }
}

static bool selects_nothing(const struct measurements *measurements)
{
    return measurements->catalog.count == 0 && measurements->baseline->launched &&
           measurements->compare->launched;
}

enum presence {
    AT_BASELINE = 1,
    AT_COMPARE = 2,
    AT_BOTH = AT_BASELINE | AT_COMPARE,
};

/* The ends at which each series has had a value. With `until_shared`, it stops at the first that
 * has had both, and gives NULL. The caller frees it. */
static unsigned char *find_presence(const struct measurements *measurements, bool until_shared)
{
    unsigned char *presence = memory_new(measurements->catalog.count + 1);
    for (size_t i = 0; i < measurements->count; i++) {
        const struct sample_block *block = &measurements->items[i].block;
        for (size_t k = 0; k < block->sample_count; k++) {
            const struct sample *sample = &block->samples[k];
            unsigned end = (sample->state == measurements->baseline ? AT_BASELINE : 0) |
                           (sample->state == measurements->compare ? AT_COMPARE : 0);
            for (size_t at = 0; end && at < block->column_count; at++) {
                presence[block->columns[at]] |= isnan(sample->values[at]) ? 0 : end;
                if (until_shared && presence[block->columns[at]] == AT_BOTH) {
                    free(presence);
                    return NULL;
                }
            }
        }
    }
    return presence;
}

/* Adds "'a' (time), 'b' (ops/s) and 7 more" for the series at exactly those ends. Gives their
 * number. */
static size_t list_series(const struct catalog *catalog, const unsigned char *presence,
                          unsigned ends, struct buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        if (presence[i] == ends && count++ < NAMES_SHOWN) {
            buffer_format(out, "%s'%.200s' (%.60s)", count > 1 ? ", " : "", catalog->series[i].name,
                          catalog->series[i].metric);
        }
    }
    if (count > NAMES_SHOWN) {
        buffer_format(out, " and %zu more", count - NAMES_SHOWN);
    }
    return count;
}

static void advise_on_lone_results(struct turn *turn)
{
    turn_advise(turn, "A benchmark that was added, renamed, or prints another unit cannot be "
                      "compared. To run the same benchmarks at both ends, pass their files with "
                      "--with. `culprit read` shows what is understood of an output.");
}

static void check_shared(struct turn *turn, const struct measurements *measurements)
{
    size_t launches = doc_text_is(turn->request, "kind", "check") ? 1 : LAUNCHES_TO_MISS;
    if (measurements->baseline->successes < launches ||
        measurements->compare->successes < launches) {
        return;
    }
    unsigned char *presence = find_presence(measurements, true);
    if (!presence) {
        return;
    }
    struct buffer first = {0};
    struct buffer second = {0};
    list_series(&measurements->catalog, presence, AT_BASELINE, &first);
    list_series(&measurements->catalog, presence, AT_COMPARE, &second);
    turn_fail(turn, ERROR_FAILED, "the two revisions share no result: %s gave %s, and %s gave %s",
              turn_end_name(turn, "baseline").text, buffer_text(&first),
              turn_end_name(turn, "compare").text, buffer_text(&second));
    advise_on_lone_results(turn);
    buffer_clear(&second);
    buffer_clear(&first);
    free(presence);
}

/* A result that only one end gave may be the very one that got worse, so nothing is ruled out. */
static void weigh_missing(struct turn *turn, const struct measurements *measurements)
{
    unsigned char *presence = find_presence(measurements, false);
    struct buffer names = {0};
    if (list_series(&measurements->catalog, presence, 0, &names) > 0) {
        turn_advise(turn, "No value at either end: %s.", buffer_text(&names));
    }
    buffer_truncate(&names, 0);
    for (unsigned end = AT_BASELINE; end <= AT_COMPARE; end++) {
        struct buffer some = {0};
        if (list_series(&measurements->catalog, presence, end, &some) > 0) {
            buffer_format(&names, "%s%s gave no value for %s", names.size ? ", and " : "",
                          turn_end_name(turn, end == AT_BASELINE ? "compare" : "baseline").text,
                          buffer_text(&some));
        }
        buffer_clear(&some);
    }
    if (names.size > 0 && doc_text_is(turn->report, "status", "not-reproduced")) {
        doc_set_text(turn->report, "status", "inconclusive");
        doc_set_format(turn->report, "verdict",
                       "The results that both ends gave show no %s, but %s.",
                       doc_flag(turn->options, "improvements") ? "improvement" : "regression",
                       buffer_text(&names));
        advise_on_lone_results(turn);
        turn_advise(turn, "To judge only the others, choose them with --benchmark.");
    }
    buffer_clear(&names);
    free(presence);
}

bool ends_are_usable(struct turn *turn, const struct measurements *measurements,
                     enum failure_kind borne)
{
    if (measurements->catalog.overflowed) {
        turn_fail(turn, ERROR_INPUT,
                  "the launches gave more than the limit of %zu results (benchmarks times metrics) "
                  "for one job; choose some with --benchmark or --metric",
                  measurements->catalog.limit);
        return false;
    }
    if (selects_nothing(measurements)) {
        char *why = catalog_explain_empty(&measurements->catalog);
        turn_fail(turn, ERROR_INPUT, "%s", why);
        free(why);
        return false;
    }
    enum failure_kind first = measurements->baseline->failure;
    enum failure_kind last = measurements->compare->failure;
    if (first && (first != FAILURE_NO_VALUES || first != borne || last == borne)) {
        fail_at(turn, measurements, measurements->baseline);
    } else if (last && last != borne) {
        fail_at(turn, measurements, measurements->compare);
    } else if (borne != FAILURE_NO_VALUES) {
        check_shared(turn, measurements);
    }
    return !turn->report;
}

static void advise_on_unmatched(struct turn *turn, const struct measurements *measurements)
{
    struct doc *unmatched = catalog_unmatched(&measurements->catalog);
    size_t count = doc_count(unmatched);
    struct buffer names = {0};
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        buffer_format(&names, "%s'%s'", i ? ", " : "", doc_as_text(doc_at(unmatched, i)));
    }
    if (count > NAMES_SHOWN) {
        buffer_format(&names, " and %zu more", count - NAMES_SHOWN);
    }
    if (count > 0) {
        turn_advise(turn, "Not measured, since no benchmark of either end matches: %s.",
                    buffer_text(&names));
    }
    buffer_clear(&names);
    doc_free(unmatched);
}

void ends_advise(struct turn *turn, const struct measurements *measurements)
{
    const struct commit_state *baseline = measurements->baseline;
    const struct commit_state *compare = measurements->compare;
    const struct build *before = commit_state_best(baseline);
    const struct build *after = commit_state_best(compare);
    if (baseline != compare && before && after && text_equal(before->content, after->content)) {
        turn_advise(turn, "Both ends have byte-identical artifacts. If the code did change, check "
                          "that --artifact includes it, shared libraries and scripts too.");
    }
    if (baseline->launched && compare->launched) {
        advise_on_unmatched(turn, measurements);
        weigh_missing(turn, measurements);
    }
    if (measurements->restarts > 0) {
        turn_advise(turn, "Two builds of one commit measured differently, so the job started over "
                          "with new builds. A tool, a download or a variable may have changed.");
    }
    if (measurements->bore_mismatch) {
        turn_advise(turn,
                    "Two commits that were compared could not be built on one machine, so "
                    "the machines may account for the difference; see `culprit logs %s`.",
                    turn_job(turn).text);
    }
    if (measurements->launches_failed > 0) {
        turn_advise(turn, "%s failed on commits that otherwise run; see `culprit logs %s`.",
                    format_count((int64_t)measurements->launches_failed, "launch").text,
                    turn_job(turn).text);
    }
}
