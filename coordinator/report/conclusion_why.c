/* Why a commit is slower: the `why` and the `likeliest` of docs/json.md. */
#include <inttypes.h>
#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/report/format.h"

/* Instructions that show less than the first share of the slowdown leave it to speed; those that
 * show more than the second account for it. */
#define SAME_WORK_SHARE 0.15
#define MORE_WORK_SHARE 0.5
/* Of the larger profile; narrower calls could not be read in a graph. */
#define NARROWEST_CALL 0.002

enum {
    FUNCTIONS_LISTED = 10,
    MAX_CALLS_LISTED = 600,
};

static const struct {
    const char *runtime;
    bool automatic;
    const char *advice;
} RUNTIMES[] = {
    {"native", true,
     "install perf (linux-perf or linux-tools; kernel.perf_event_paranoid must be 2 or less) or "
     "valgrind on the machines that measure"},
    {"python", true, "install py-spy on the machines that measure"},
    {"node", true, "give --profile a command that writes a .cpuprofile to $CULPRIT_PROFILE"},
    {"go", true, "give --profile a command that passes -test.cpuprofile=$CULPRIT_PROFILE"},
    {"java", false,
     "install async-profiler, and give --profile a command that writes its collapsed stacks to "
     "$CULPRIT_PROFILE"},
    {"dotnet", false,
     "install dotnet-trace, and give --profile a command that writes its speedscope file to "
     "$CULPRIT_PROFILE"},
};

static size_t find_runtime(const char *runtime)
{
    size_t at = 0;
    while (at < COUNT_OF(RUNTIMES) && !text_equal(RUNTIMES[at].runtime, runtime)) {
        at++;
    }
    return at;
}

bool conclusion_can_profile(const char *runtime)
{
    return find_runtime(runtime) < COUNT_OF(RUNTIMES) && RUNTIMES[find_runtime(runtime)].automatic;
}

static void advise_on_lack(struct conclusion *out, const struct why_facts *facts)
{
    const struct observation *tried = facts->profiles;
    size_t runtime = find_runtime(facts->runtime);
    const char *way = runtime < COUNT_OF(RUNTIMES)
                          ? RUNTIMES[runtime].advice
                          : "give --profile a command that writes one to $CULPRIT_PROFILE";
    if (tried && tried->reason && text_equal(tried->profile.profiler, "command")) {
        conclusion_advise(out,
                          CONCLUSION_NO_PROFILE ", since the `profile` command failed: %.300s.",
                          tried->reason);
    } else if (tried && tried->reason) {
        conclusion_advise(out,
                          CONCLUSION_NO_PROFILE ", since %s failed (`culprit logs %" PRId64
                                                "`). To see why it is slower, %s.",
                          tried->profile.profiler ? tried->profile.profiler : "the launch",
                          out->job, way);
    } else if (!text_equal(facts->runtime, "none") && (tried || facts->runtime)) {
        conclusion_advise(out, CONCLUSION_NO_PROFILE ". To see why it is slower, %s.", way);
    } else if (facts->runtime && out->reopened) {
        conclusion_advise(
            out,
            CONCLUSION_NO_PROFILE
            ", since the launch runs no program or module of the commit's own. If it does, %s.",
            way);
    }
}

static void add_functions(struct doc *why, const struct why_facts *facts)
{
    const struct contrast *contrast = facts->contrast;
    bool backwards = facts->ratio < 1;
    struct doc *rows = contrast->gainer_count > 0 ? doc_set_list(why, "functions") : NULL;
    for (size_t i = 0; i < contrast->gainer_count && i < FUNCTIONS_LISTED; i++) {
        const struct contrast_function *function = &contrast->functions[i];
        size_t line = 0;
        const char *file = relevance_locate(facts->relevance, i, &line);
        struct doc *row = doc_add_map(rows);
        doc_set_text(row, "function", function->function->name);
        codec_set_text(row, "file", file ? file : function->function->file);
        if (file || (function->function->file && function->function->line > 0)) {
            doc_set_integer(row, "line", file ? (int64_t)line : function->function->line);
        }
        doc_set_number(row, "before", backwards ? function->after : function->before);
        doc_set_number(row, "after", backwards ? function->before : function->after);
        doc_set_number(row, "share", function->share);
    }
}

/* A caller comes before its callees, which name it by its position. */
static void add_calls(struct doc *why, const struct why_facts *facts)
{
    const struct contrast *contrast = facts->contrast;
    const struct profile *tree = &contrast->calls;
    const double *before = facts->ratio < 1 ? contrast->after : contrast->before;
    const double *after = facts->ratio < 1 ? contrast->before : contrast->after;
    double least = NARROWEST_CALL * fmax(before[PROFILE_ROOT], after[PROFILE_ROOT]);
    for (size_t count = SIZE_MAX; count > MAX_CALLS_LISTED;
         least *= count > MAX_CALLS_LISTED ? 1.5 : 1) {
        count = 0;
        for (size_t i = 0; i < tree->call_count; i++) {
            count += fmax(before[i], after[i]) > least;
        }
    }
    struct doc *calls = doc_set_list(why, "calls");
    size_t *positions = memory_array(tree->call_count, sizeof *positions);
    for (size_t i = 0; i < tree->call_count; i++) {
        if (fmax(before[i], after[i]) > least) {
            positions[i] = doc_count(calls);
            struct doc *call = doc_add_map(calls);
            doc_set_text(call, "function",
                         i == PROFILE_ROOT ? "all" : tree->functions[tree->calls[i].function].name);
            if (i != PROFILE_ROOT) {
                doc_set_integer(call, "caller", (int64_t)positions[tree->calls[i].caller]);
            }
            doc_set_number(call, "before", round(before[i]));
            doc_set_number(call, "after", round(after[i]));
        }
    }
    free(positions);
}

static void add_sentence(struct doc *why, const struct why_facts *facts, double instructions)
{
    bool worse = !(facts->ratio < 1);
    struct buffer text = {0};
    const struct contrast *contrast = facts->contrast;
    if (contrast && contrast->gainer_count > 0) {
        buffer_format(&text, "%s %s %s of the %s %s. ", contrast->functions->function->name,
                      worse ? "takes" : "accounts for",
                      format_percent(round(100 * contrast->functions->share) / 100).text,
                      text_equal(contrast->unit, "ns") ? "time" : "cost",
                      worse ? "that was added" : "that was saved");
    } else if (contrast) {
        buffer_add_text(&text, "No function stands out in the profiles, so the change is spread "
                               "thinly, or lies in waiting or in the kernel. ");
    }
    double shown = log(instructions) / log(facts->ratio);
    if (isfinite(shown) && shown < SAME_WORK_SHARE) {
        buffer_format(&text,
                      "It is %s work done %s: the instructions changed by %s, so look at "
                      "alignment, caches, branches or waiting.",
                      shown > -SAME_WORK_SHARE ? "the same"
                      : worse                  ? "less"
                                               : "more",
                      worse ? "slower" : "faster", format_change(instructions).text);
    } else if (isfinite(shown)) {
        buffer_format(&text, "It is %s work%s: the instructions changed by %s.",
                      worse ? "more" : "less",
                      shown > MORE_WORK_SHARE ? ""
                      : worse                 ? ", and slower work too"
                                              : ", and faster work too",
                      format_change(instructions).text);
    } else {
        buffer_truncate(&text, text.size ? text.size - 1 : 0);
    }
    codec_set_text(why, "summary", text.size ? text.bytes : NULL);
    buffer_clear(&text);
}

void conclusion_of_profiles(struct conclusion *conclusion, const struct why_facts *facts,
                            struct doc *holder)
{
    struct doc *why = doc_set_map(holder, "why");
    const double *counts =
        facts->profiles ? facts->profiles->profile.instructions : (double[]){NAN, NAN};
    double instructions = counts[1] / counts[0];
    add_sentence(why, facts, instructions);
    if (facts->profiles && facts->contrast) {
        doc_set_text(why, "benchmark", facts->series->name);
        doc_set_text(why, "profiler", facts->profiles->profile.profiler);
        doc_set_text(why, "unit", facts->contrast->unit);
        add_functions(why, facts);
    } else if (facts->wanted) {
        advise_on_lack(conclusion, facts);
    }
    if (isfinite(instructions)) {
        doc_set_number(why, "instructions_before", counts[0]);
        doc_set_number(why, "instructions_after", counts[1]);
        doc_set_number(why, "instructions_ratio", instructions);
    }
    struct doc *changed = facts->changed_count > 0 ? doc_set_list(why, "changed") : NULL;
    for (size_t i = 0; i < facts->changed_count; i++) {
        struct doc *file = doc_add_map(changed);
        doc_set_text(file, "file", facts->changed[i].path);
        doc_set_integer(file, "added", (int64_t)facts->changed[i].added);
        doc_set_integer(file, "removed", (int64_t)facts->changed[i].removed);
    }
    if (facts->more_changed > 0) {
        doc_set_integer(why, "more_changed", (int64_t)facts->more_changed);
    }
    struct doc *hunks = facts->hunk_count > 0 ? doc_set_list(why, "hunks") : NULL;
    for (size_t i = 0; i < facts->hunk_count; i++) {
        struct doc *hunk = doc_add_map(hunks);
        doc_set_text(hunk, "file", facts->hunks[i].file);
        doc_set_integer(hunk, "line", (int64_t)facts->hunks[i].line);
        doc_set_text(hunk, "diff", facts->hunks[i].diff);
    }
    if (facts->contrast) {
        add_calls(why, facts);
    }
    if (doc_count(why) == 0) {
        doc_remove(holder, "why");
    }
}

void conclusion_of_weights(struct conclusion *conclusion, const struct weighed_commit *commits,
                           size_t count, struct doc *holder)
{
    struct doc *list = count > 0 ? doc_set_list(holder, "likeliest") : NULL;
    for (size_t i = 0; i < count; i++) {
        struct doc *about = history_describe(conclusion->history, commits[i].commit);
        struct doc *entry = doc_add_map(list);
        doc_update_only(entry, about, (const char *[]){"commit", "title", "author", NULL});
        doc_set_number(entry, "share", commits[i].share);
        doc_free(about);
    }
}
