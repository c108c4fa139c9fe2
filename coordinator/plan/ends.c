#include "coordinator/plan/ends.h"

#include <stdlib.h>

#include "common/text.h"

enum {
    UNMATCHED_SHOWN = 5
};

static const struct {
    const char *what;
    const char *advice;
} TROUBLES[] = {
    [TROUBLE_BROKEN] = {"does not build",
                        "Builds run at the top of a clean checkout, where the paths of --artifact "
                        "start too. Pass untracked files with --with. If this commit really is "
                        "broken, choose another end."},
    [TROUBLE_SKIPPED] = {"is skipped by the benchmark", "Choose an end that it can measure."},
    [TROUBLE_FAILS] = {"does not run", "Try a mended recipe with --check; the builds are kept."},
    [TROUBLE_TIMES_OUT] = {"times out", "Raise --bench-timeout, or narrow it with --benchmark."},
    [TROUBLE_UNREADABLE] = {"gave results that cannot be read",
                            "`culprit read FILE --format FORMAT` shows what is understood of a "
                            "harness's output. --results names the file, if it is not on stdout."},
    [TROUBLE_WRONG_FORMAT] = {"gave results in another format", NULL},
    [TROUBLE_NO_VALUES] = {"gave no value for the benchmarks",
                           "They fail there, or do not exist. To run today's benchmarks on old "
                           "commits, pass their files with --with."},
};

static void fail_at(struct turn *turn, const struct notebook *notebook, const struct standing *end)
{
    char *place = turn->pool_count > 1 ? text_format(" on %s", notebook->pool) : text_copy("");
    struct doc *error =
        turn_fail(turn, end->trouble == TROUBLE_WRONG_FORMAT ? ERROR_INPUT : ERROR_FAILED,
                  "the %s revision, %s, %s%s%s%s", end == notebook->baseline ? "first" : "second",
                  format_commit(end->commit.hex).text, TROUBLES[end->trouble].what, place,
                  end->reason ? ": " : "", end->reason ? end->reason : "");
    free(place);
    doc_set_text(error, "commit", end->commit.hex);
    doc_set_text(error, "log", end->log);
    bool filtered = !notebook->catalog.metered && notebook->catalog.asked.count > 0;
    if (filtered && (end->trouble == TROUBLE_UNREADABLE || end->trouble == TROUBLE_FAILS)) {
        turn_advise(turn, "A harness may do this when no benchmark matches: --check without "
                          "--benchmark lists those of each end. To run a new benchmark on old "
                          "commits, pass its files with --with.");
    }
    if (end->trouble == TROUBLE_FAILS && !doc_get(notebook->recipe, "build")) {
        turn_advise(turn, "Nothing was built. If the benchmark needs that, give the command with "
                          "--build.");
    }
    if (TROUBLES[end->trouble].advice) {
        turn_advise(turn, "%s", TROUBLES[end->trouble].advice);
    }
}

static bool selects_nothing(const struct notebook *notebook)
{
    return notebook->catalog.count == 0 && notebook->baseline->launched &&
           notebook->compare->launched;
}

bool ends_are_usable(struct turn *turn, const struct notebook *notebook, enum trouble borne)
{
    if (notebook->catalog.overflowed) {
        turn_fail(turn, ERROR_INPUT,
                  "the launches gave more than the limit of %zu results (benchmarks times metrics) "
                  "for one job; choose some with --benchmark or --metric",
                  notebook->catalog.limit);
        return false;
    }
    if (selects_nothing(notebook)) {
        char *why = catalog_explain_empty(&notebook->catalog);
        turn_fail(turn, ERROR_INPUT, "%s", why);
        free(why);
        return false;
    }
    enum trouble first = notebook->baseline->trouble;
    enum trouble last = notebook->compare->trouble;
    if (first && (first != TROUBLE_NO_VALUES || first != borne || last == borne)) {
        fail_at(turn, notebook, notebook->baseline);
    } else if (last && last != borne) {
        fail_at(turn, notebook, notebook->compare);
    }
    return !turn->report;
}

static void advise_on_unmatched(struct turn *turn, const struct notebook *notebook)
{
    struct doc *unmatched = catalog_unmatched(&notebook->catalog);
    size_t count = doc_count(unmatched);
    struct buffer names = {0};
    for (size_t i = 0; i < count && i < UNMATCHED_SHOWN; i++) {
        buffer_format(&names, "%s'%s'", i ? ", " : "", doc_as_text(doc_at(unmatched, i)));
    }
    if (count > UNMATCHED_SHOWN) {
        buffer_format(&names, " and %zu more", count - UNMATCHED_SHOWN);
    }
    if (count > 0) {
        turn_advise(turn, "Not measured, since no benchmark of either end matches: %s.",
                    buffer_text(&names));
    }
    buffer_clear(&names);
    doc_free(unmatched);
}

void ends_advise(struct turn *turn, const struct notebook *notebook)
{
    const struct standing *baseline = notebook->baseline;
    const struct standing *compare = notebook->compare;
    if (baseline != compare && baseline->content &&
        text_equal(baseline->content, compare->content)) {
        turn_advise(turn, "Both ends have byte-identical artifacts. If the code did change, check "
                          "that --artifact includes it, shared libraries and scripts too.");
    }
    if (baseline->launched && compare->launched) {
        advise_on_unmatched(turn, notebook);
    }
    if (notebook->bore_mismatch) {
        turn_advise(turn,
                    "Two commits that were compared could not be built on one machine, so "
                    "the machines may account for the difference; see `culprit logs %s`.",
                    turn_job(turn).text);
    }
    if (notebook->launches_failed > 0) {
        turn_advise(turn, "%s failed on commits that otherwise run; see `culprit logs %s`.",
                    format_count((int64_t)notebook->launches_failed, "launch").text,
                    turn_job(turn).text);
    }
}
