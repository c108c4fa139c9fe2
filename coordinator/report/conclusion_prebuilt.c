/* How the report of a bisect changes where the builds were made elsewhere. */
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/model/job.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/report/format.h"

void conclusion_widen_to_gap(struct conclusion *conclusion, struct doc *culprit,
                             const struct search_commit *commits, size_t count)
{
    static const char *const OF_ONE_COMMIT[] = {"date", "parent", "pull_request", "merge"};
    for (size_t i = 0; i < COUNT_OF(OF_ONE_COMMIT); i++) {
        doc_remove(culprit, OF_ONE_COMMIT[i]);
    }
    doc_set_text(culprit, "commit", NULL);
    doc_set_text(culprit, "title", NULL);
    doc_set_text(culprit, "author", NULL);
    doc_set_text(culprit, "reason", "not-prebuilt");
    doc_set_text(culprit, "explanation",
                 "They cannot be told apart, because only the last has a prebuilt build.");
    struct doc *candidates = doc_set_list(culprit, "candidates");
    struct doc *titles = doc_set_list(culprit, "titles");
    for (size_t i = 0; i < count; i++) {
        doc_add_text(candidates, commits[i].id);
        struct doc *about =
            i < CONCLUSION_MAX_TITLES ? history_describe(conclusion->history, commits[i].id) : NULL;
        if (about) {
            doc_add_text(titles, doc_text_or(about, "title", ""));
        }
        doc_free(about);
    }
    struct doc *report = conclusion->report;
    const char *made = strstr(doc_text_or(report, "verdict", ""), " made ");
    if (doc_count(doc_get(report, "culprits")) > 1 || !made) {
        doc_set_format(report, "verdict",
                       "The %s was narrowed to the gaps between prebuilt builds.",
                       conclusion_sought(conclusion));
    } else {
        doc_set_format(report, "verdict", "One of %zu commits%s", count, made);
    }
    doc_set_text(report, "status", "inconclusive");
    doc_set_list(report, "unbuildable");
    doc_remove(report, "repeat");
    doc_free(conclusion->advice);
    conclusion->advice = NULL;
    conclusion_advise(conclusion,
                      "With a `build` in the recipe, the search goes on inside the gap.");
}

void conclusion_note_prebuilt(struct conclusion *conclusion, bool covers)
{
    if (conclusion->error.kind != ERROR_NONE) {
        return;
    }
    conclusion_note_check(conclusion, "Only prebuilt builds were compared, so a change in how "
                                      "those are made would look like a commit's.");
    if (!covers) {
        conclusion_advise(
            conclusion,
            "Only %s..%s was searched, since the range's own ends have no prebuilt builds.",
            format_commit(conclusion->baseline).text, format_commit(conclusion->compare).text);
    }
    if (!covers && job_status_of(conclusion->report) == JOB_NOT_REPRODUCED) {
        doc_set_text(conclusion->report, "status", "inconclusive");
    }
}

void conclusion_join_prebuilt(struct conclusion *conclusion, const struct doc *scouted)
{
    struct doc *report = conclusion->report;
    if (doc_count(doc_get(report, "culprits")) > 0) {
        /* The plots and the whole change are those of the range, and not of a gap. */
        doc_update_only(report, scouted, (const char *[]){"benchmarks", "levels", NULL});
        conclusion_note_check(conclusion, "Prebuilt builds narrowed the range, and only builds of "
                                          "our own were compared inside the gap.");
        DOC_EACH (advice, doc_get(scouted, "advice")) {
            if (text_starts(doc_as_text(advice), "Only ")) {
                conclusion_advise(conclusion, "%s", doc_as_text(advice));
            }
        }
        return;
    }
    char *why =
        text_copy(doc_text_or(report, "verdict", doc_text(doc_get(report, "error"), "message")));
    conclusion_begin(conclusion, "inconclusive", NULL);
    doc_update_only(conclusion->report, scouted,
                    (const char *[]){"verdict", "culprits", "benchmarks", "levels", NULL});
    conclusion->error.kind = ERROR_NONE;
    conclusion->clears = false;
    doc_free(conclusion->advice);
    conclusion->advice = NULL;
    conclusion_advise(conclusion,
                      "The prebuilt builds show the change, but builds of our own did not narrow "
                      "it. They may be made in another way. That search ended with: %s",
                      why ? why : "no answer");
    free(why);
}
