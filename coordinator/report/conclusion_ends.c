/* What any kind of job says of its two ends: why they cannot be measured, and the caveats. */
#include <inttypes.h>
#include <string.h>

#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/conclusion.h"
#include "coordinator/report/format.h"

enum {
    NAMES_SHOWN = 5,
    CHOICES_SHOWN = 8,
};

static const struct {
    const char *what;
    const char *advice;
} FAILURES[] = {
    [FAILURE_BROKEN] = {"does not build",
                        "Builds run in a clean checkout, at whose top the paths of --artifact "
                        "start. Pass untracked files with --with. If this commit really is "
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

static const char LONE_RESULTS_ADVICE[] =
    "A benchmark that was added, renamed, or prints another unit cannot be compared. To run the "
    "same benchmarks at both ends, pass their files with --with. `culprit read` shows what is "
    "understood of an output.";

/* Whether a launch failed for want of a program or a file, as opposed to running and failing. */
static bool lacks_a_file(const struct commit_failure *failure)
{
    static const char *const WORDS[] = {"not found",   "no such file",      "cannot find",
                                        "cannot open", "can't open",        "unable to access",
                                        "cannot run",  "is not recognized", "cannot start"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if ((failure->reason && strcasestr(failure->reason, WORDS[i])) ||
            (failure->log && strcasestr(failure->log, WORDS[i]))) {
            return true;
        }
    }
    return false;
}

/* A word of the recipe's commands that is a path in the second revision and not in the first, or
 * NULL. The caller frees it. */
static char *name_added_file(const struct conclusion *conclusion, const struct doc *recipe)
{
    char *commands[] = {format_command(doc_get(recipe, "bench")),
                        format_command(doc_get(recipe, "build"))};
    char *added = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        for (char *rest = commands[i], *word;
             !added && conclusion->history && (word = strsep(&rest, " \t\n'\";&|<>()=:"));) {
            char *whole = text_format("%s/%s", doc_text_or(recipe, "workdir", "."), word);
            char *path = *word != '/' ? glob_normalize(whole) : NULL;
            if (path && *path && history_has_path(conclusion->history, conclusion->compare, path) &&
                !history_has_path(conclusion->history, conclusion->baseline, path) &&
                doc_count(doc_get(recipe, "with")) == 0) {
                added = text_copy(path);
            }
            free(path);
            free(whole);
        }
        free(commands[i]);
    }
    return added;
}

void conclusion_fail_at_end(struct conclusion *conclusion, const struct pool_facts *pool,
                            bool baseline, const struct commit_failure *failure)
{
    const char *commit = baseline ? conclusion->baseline : conclusion->compare;
    enum failure_kind kind = failure->kind;
    struct doc *error =
        conclusion_fail(conclusion, kind == FAILURE_WRONG_FORMAT ? ERROR_INPUT : ERROR_FAILED,
                        "the %s revision, %s, %s%s%s%s%s", baseline ? "first" : "second",
                        format_commit(commit).text, FAILURES[kind].what,
                        pool->one_of_several ? " on " : "", pool->one_of_several ? pool->name : "",
                        failure->reason ? ": " : "", failure->reason ? failure->reason : "");
    doc_set_text(error, "commit", commit);
    doc_set_text(error, "log", failure->log);
    bool filtered =
        pool->meter == METER_NONE && doc_count(conclusion->request->options.benchmarks) > 0;
    if (filtered && (kind == FAILURE_UNREADABLE || kind == FAILURE_FAILS)) {
        conclusion_advise(conclusion,
                          "A harness may do this when no benchmark matches: --check without "
                          "--benchmark lists those of each end. To run a new benchmark on old "
                          "commits, pass its files with --with.");
    }
    char *added =
        baseline && kind <= FAILURE_FAILS ? name_added_file(conclusion, pool->recipe) : NULL;
    if (added) {
        conclusion_advise(conclusion,
                          "The recipe names %s, which %s does not have yet. To use today's on "
                          "every commit, add --with %s",
                          added, format_commit(commit).text, added);
        free(added);
        return;
    }
    if (baseline && kind == FAILURE_FAILS && !filtered && lacks_a_file(failure)) {
        conclusion_advise(
            conclusion, "If the benchmark is newer than that commit, pass its files with --with.");
    }
    if (kind == FAILURE_FAILS && !doc_get(pool->recipe, "build") && lacks_a_file(failure)) {
        conclusion_advise(conclusion, "Nothing was built. If the benchmark needs that, give the "
                                      "command with --build.");
    }
    if (FAILURES[kind].advice) {
        conclusion_advise(conclusion, "%s", FAILURES[kind].advice);
    }
}

void conclusion_fail_for_too_many(struct conclusion *conclusion, size_t limit)
{
    conclusion_fail(conclusion, ERROR_INPUT,
                    "the launches gave more than the limit of %zu results (benchmarks times "
                    "metrics) for one job; choose some with --benchmark or --metric",
                    limit);
}

/* `offered` is a map with the choices as its keys. */
static void fail_for_choice(struct conclusion *conclusion, const char *what,
                            const struct doc *asked, const struct doc *offered)
{
    const char *first = doc_as_text(doc_at(asked, 0));
    first = first ? first : "";
    struct buffer text = {0};
    size_t count = 0;
    DOC_EACH_MEMBER (member, offered) {
        if (count++ < CHOICES_SHOWN) {
            buffer_format(&text, "%s'%s'", count > 1 ? ", " : "; the launches gave ", member.key);
        }
    }
    if (count > CHOICES_SHOWN) {
        buffer_format(&text, " and %zu more", count - CHOICES_SHOWN);
    }
    const char *meant = doc_suggest(offered, first);
    if (meant) {
        buffer_format(&text, "; did you mean '%s'?", meant);
    } else {
        buffer_format(&text, "; --check without --%s lists them all", what);
    }
    conclusion_fail(conclusion, ERROR_INPUT, "no %s matches '%s'%s%s", what, first,
                    doc_count(asked) > 1 ? " or the others asked for" : "", buffer_text(&text));
    buffer_clear(&text);
}

void conclusion_fail_for_none_selected(struct conclusion *conclusion, const struct doc *names,
                                       const struct doc *metrics)
{
    const struct job_options *options = &conclusion->request->options;
    if (doc_count(options->metrics) > 0 && doc_count(metrics) > 0) {
        fail_for_choice(conclusion, "metric", options->metrics, metrics);
    } else if (doc_count(options->benchmarks) > 0) {
        fail_for_choice(conclusion, "benchmark", options->benchmarks, names);
    } else {
        conclusion_fail(conclusion, ERROR_INPUT,
                        "the launches gave no value; `culprit read` shows what is understood of "
                        "the benchmark's output");
    }
}

/* "'a' (time), 'b' (ops/s) and 7 more" for the series at exactly those ends, or empty text. The
 * caller frees it. */
static char *list_series(const struct pool_facts *pool, unsigned ends)
{
    struct buffer text = {0};
    size_t count = 0;
    for (size_t i = 0; i < pool->series_count; i++) {
        if (pool->presence[i] == ends && count++ < NAMES_SHOWN) {
            buffer_format(&text, "%s'%.200s' (%.60s)", count > 1 ? ", " : "", pool->series[i].name,
                          pool->series[i].metric);
        }
    }
    if (count > NAMES_SHOWN) {
        buffer_format(&text, " and %zu more", count - NAMES_SHOWN);
    }
    return buffer_release(&text);
}

void conclusion_fail_for_none_shared(struct conclusion *conclusion, const struct pool_facts *pool)
{
    char *first = list_series(pool, PRESENT_AT_BASELINE);
    char *second = list_series(pool, PRESENT_AT_COMPARE);
    conclusion_fail(conclusion, ERROR_FAILED,
                    "the two revisions share no result: %s gave %s, and %s gave %s",
                    format_commit(conclusion->baseline).text, first,
                    format_commit(conclusion->compare).text, second);
    conclusion_advise(conclusion, "%s", LONE_RESULTS_ADVICE);
    free(second);
    free(first);
}

static void advise_on_unmatched(struct conclusion *conclusion, const struct doc *unmatched)
{
    size_t count = doc_count(unmatched);
    struct buffer names = {0};
    for (size_t i = 0; i < count && i < NAMES_SHOWN; i++) {
        buffer_format(&names, "%s'%s'", i ? ", " : "", doc_as_text(doc_at(unmatched, i)));
    }
    if (count > NAMES_SHOWN) {
        buffer_format(&names, " and %zu more", count - NAMES_SHOWN);
    }
    if (count > 0) {
        conclusion_advise(conclusion, "Not measured, since no benchmark of either end matches: %s.",
                          buffer_text(&names));
    }
    buffer_clear(&names);
}

/* A result that only one end gave may be the very one that got worse, so nothing is ruled out. */
static void advise_on_missing(struct conclusion *conclusion, const struct pool_facts *pool)
{
    char *nowhere = list_series(pool, 0);
    if (*nowhere) {
        conclusion_advise(conclusion, "No value at either end: %s.", nowhere);
    }
    free(nowhere);
    struct buffer lone = {0};
    for (unsigned end = PRESENT_AT_BASELINE; end <= PRESENT_AT_COMPARE; end++) {
        const char *other = end == PRESENT_AT_BASELINE ? conclusion->compare : conclusion->baseline;
        char *some = list_series(pool, end);
        if (*some) {
            buffer_format(&lone, "%s%s gave no value for %s", lone.size ? ", and " : "",
                          format_commit(other).text, some);
        }
        free(some);
    }
    if (lone.size > 0 && doc_text_is(conclusion->report, "status", "not-reproduced")) {
        conclusion->clears = doc_count(doc_get(conclusion->report, "culprits")) == 0;
        doc_set_text(conclusion->report, "status", "inconclusive");
        doc_set_format(conclusion->report, "verdict",
                       "The results that both ends gave show no %s, but %s.",
                       conclusion_sought(conclusion), buffer_text(&lone));
        conclusion_advise(conclusion, "%s", LONE_RESULTS_ADVICE);
        conclusion_advise(conclusion, "To judge only the others, choose them with --benchmark.");
    }
    buffer_clear(&lone);
}

void conclusion_advise_on_pool(struct conclusion *conclusion, const struct pool_facts *pool)
{
    if (pool->identical_artifacts) {
        conclusion_advise(conclusion,
                          "Both ends have byte-identical artifacts. If the code did change, check "
                          "that --artifact includes it, shared libraries and scripts too.");
    }
    if (pool->ends_launched) {
        advise_on_unmatched(conclusion, pool->unmatched);
        advise_on_missing(conclusion, pool);
    }
    if (pool->restarted) {
        conclusion_advise(conclusion,
                          "Two builds of one commit measured differently, so the job started over "
                          "with new builds. A tool, a download or a variable may have changed.");
    }
    if (pool->compared_unmatched) {
        conclusion_advise(conclusion,
                          "Two commits that were compared could not be built on one machine, so "
                          "the machines may account for the difference; see `culprit logs %" PRId64
                          "`.",
                          conclusion->job);
    }
    if (pool->flaky_launches > 0) {
        conclusion_advise(
            conclusion, "%s failed on commits that otherwise run; see `culprit logs %" PRId64 "`.",
            format_count((int64_t)pool->flaky_launches, "launch").text, conclusion->job);
    }
}

/* What the audit has found */

static const struct {
    const char *cause;
    const char *advice;
} FINDINGS[] = {
    [AUDIT_INSTALLED] =
        {"which a build installs outside its own folder, so every commit runs what was built last",
         "Install into the checkout, and launch from there by a relative path."},
    [AUDIT_WORK_TREE] =
        {"from your work tree, in place of the commit's own version of that file",
         "Name files by their paths from the top of the repository, since a launch starts in its "
         "own copy of the commit. To keep one version of a benchmark for all commits, pass it with "
         "--with."},
    [AUDIT_COPY] =
        {"a copy installed outside their folder, in place of the commit's own version of that file",
         "Launch the commit's own files by their paths from the top of the repository, as in "
         "--bench ./PROGRAM. For a Python package: --build 'pip install --target inst .' "
         "--bench-env PYTHONPATH=inst."},
    [AUDIT_SHARED] =
        {"which the first launch of one commit made outside its folder, and the other then ran too",
         "Make the program with --build, inside the checkout, and launch it by a relative path."},
    [AUDIT_PROGRAM] =
        {"which was built in your work tree, and no program of the commit's own",
         "Make the program with --build, and launch it by its path from the top of the repository. "
         "If it is a tool that should not change, pass it with --with."},
    [AUDIT_ELSEWHERE] =
        {"which is installed on the machine, and open no file of the commit",
         "Make the program with --build, and launch it by its path from the top of the "
         "repository."},
};

/* Flags that install into the checkout, for the tool that the recipe's build command uses. */
static const char *local_install(const struct doc *recipe)
{
    static const char *const BY_WORD[][2] = {
        {"pip", "--build 'pip install --target inst .' --bench-env PYTHONPATH=inst"},
        {"cargo", "--build 'cargo install --path . --root inst' --bench inst/bin/PROGRAM"},
        {"go install", "--build 'GOBIN=$PWD/inst go install ./...' --bench inst/PROGRAM"},
        {"cmake", "--build '... && cmake --install BUILD --prefix inst' --bench inst/bin/PROGRAM"},
        {"configure",
         "--build './configure --prefix=$PWD/inst && make install' --bench inst/bin/PROGRAM"},
        {"mvn", "--build 'mvn package' --bench 'java -jar target/PROGRAM.jar'"},
        {"", "--build 'make install PREFIX=$PWD/inst' --bench inst/bin/PROGRAM"},
    };
    const struct doc *build = doc_get(recipe, "build");
    char *words = build ? doc_to_json(build, DOC_COMPACT) : text_copy("");
    size_t at = 0;
    while (!strstr(words, BY_WORD[at][0])) {
        at++;
    }
    free(words);
    return BY_WORD[at][1];
}

void conclusion_fail_for_file(struct conclusion *conclusion, enum audit_finding finding,
                              const char *path, const struct doc *recipe)
{
    conclusion_fail(conclusion, ERROR_INPUT,
                    "the launches do not run the commits' own code: they use %s, %s", path,
                    FINDINGS[finding].cause);
    const char *work_tree = doc_text(recipe, "repo");
    const char *name = work_tree && text_starts(path, work_tree) ? path + strlen(work_tree) : "";
    if (finding == AUDIT_WORK_TREE && text_ends(path, ".py")) {
        conclusion_advise(conclusion,
                          "To import the commit's own package before the one in your work tree, "
                          "add --bench-env PYTHONPATH=%s. Files that an installation generates or "
                          "compiles also need a --build that makes them.",
                          text_starts(name, "/src/")      ? "src"
                          : text_starts(name, "/lib/")    ? "lib"
                          : text_starts(name, "/python/") ? "python"
                                                          : ".");
    }
    if (finding == AUDIT_INSTALLED) {
        conclusion_advise(conclusion, "%s For example: %s", FINDINGS[finding].advice,
                          local_install(recipe));
    } else {
        conclusion_advise(conclusion, "%s", FINDINGS[finding].advice);
    }
}

void conclusion_fail_for_background(struct conclusion *conclusion, const struct audited_end *end)
{
    conclusion_fail(conclusion, ERROR_INPUT,
                    "the benchmark is not measured: the launch ends after %s, and leaves `%s` "
                    "running in the background",
                    format_value(end->first_seconds, "s").text, end->background_name);
    conclusion_advise(conclusion,
                      "Remove the `&`, or end the command with `wait`; stop a helper before the "
                      "command ends. Commands are run by sh, for which `&>FILE` also means `&`: "
                      "write `>FILE 2>&1`.");
}

void conclusion_fail_for_warmup(struct conclusion *conclusion, const struct audited_end *end)
{
    conclusion_fail(conclusion, ERROR_INPUT,
                    "the warm-up does the work, and is not measured: the first launch takes %s and "
                    "leaves its results behind, and later launches take %s",
                    format_value(end->first_seconds, "s").text,
                    format_value(end->later_seconds, "s").text);
    conclusion_advise(conclusion,
                      "To measure that work, add --warmup 0: every launch then starts from the "
                      "files as they were built. If it is only preparation, move it to --build.");
    if (end->writes_outside) {
        conclusion_advise(conclusion,
                          "The launch also writes outside its own folder, and those files are not "
                          "put back. Give it a relative path for its outputs and caches.");
    }
}

void conclusion_note_editable(struct conclusion *conclusion)
{
    conclusion_note_check(conclusion,
                          "Python imported each commit's own package, not the editable install.");
}

void conclusion_note_audit(struct conclusion *conclusion, const struct launch_audit *audit)
{
    if (audit->differing) {
        conclusion_note_check(conclusion, "Each end ran its own files, which differ, such as %s.",
                              audit->differing);
    } else if (audit->watched_files) {
        conclusion_note_check(conclusion, "The launches open no file that differs between the "
                                          "ends, in their own folder or elsewhere.");
    } else {
        conclusion_advise(conclusion,
                          "Which files the launches open could not be checked: that needs Linux "
                          "5.5, and a command without sudo. Make sure that they run the commit's "
                          "own code, and no installed copy.");
    }
}
