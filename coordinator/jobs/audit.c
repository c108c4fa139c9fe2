#include "coordinator/jobs/audit.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"

/* A launch this short has done little more than start a shell. */
#define INSTANT_SECONDS 0.1
/* Less is a pipe's reader finishing, or a child on its way out. */
#define BRIEF_SECONDS 0.02
#define UNTIMED_SHARE 0.25
/* With this, the warm-up holds nine tenths of the work. */
#define OVERWHELMING_RATIO 10
#define SLOWER_WARMUP_RATIO 1.2

enum weight {
    WEIGHT_NONE,
    WEIGHT_DOUBT, /* A change may have been missed. One that is seen is real. */
    WEIGHT_FATAL, /* No launch can show the commits' effect. */
};

static const struct {
    const char *name;
    bool certain; /* The file surely stands in for one that differs between the ends. */
    const char *cause;
    const char *advice;
} FINDINGS[] = {
    {"installed", true,
     "which a build installs outside its own folder, so every commit runs what was built last",
     "Install into the checkout, and launch from there by a relative path."},
    {"work-tree", true, "from your work tree, in place of the commit's own version of that file",
     "Name files by their paths from the top of the repository, since a launch starts in its own "
     "copy of the commit. To keep one version of a benchmark for all commits, pass it with "
     "--with."},
    {"copy", false,
     "a copy installed outside their folder, in place of the commit's own version of that file",
     "Launch the commit's own files by their paths from the top of the repository, as in --bench "
     "./PROGRAM. For a Python package: --build 'pip install --target inst .' --bench-env "
     "PYTHONPATH=inst."},
    {"shared", false,
     "which the first launch of one commit made outside its folder, and the other then ran too",
     "Make the program with --build, inside the checkout, and launch it by a relative path."},
    {"program", false, "which was built in your work tree, and no program of the commit's own",
     "Make the program with --build, and launch it by its path from the top of the repository. If "
     "it is a tool that should not change, pass it with --with."},
    {"elsewhere", false, "which is installed on the machine, and open no file of the commit",
     "Make the program with --build, and launch it by its path from the top of the repository."},
};

/* By a word of the build command. The last is for all others. */
static const char *const LOCAL_INSTALLS[][2] = {
    {"pip", "--build 'pip install --target inst .' --bench-env PYTHONPATH=inst"},
    {"cargo", "--build 'cargo install --path . --root inst' --bench inst/bin/PROGRAM"},
    {"go install", "--build 'GOBIN=$PWD/inst go install ./...' --bench inst/PROGRAM"},
    {"cmake", "--build '... && cmake --install BUILD --prefix inst' --bench inst/bin/PROGRAM"},
    {"configure",
     "--build './configure --prefix=$PWD/inst && make install' --bench inst/bin/PROGRAM"},
    {"mvn", "--build 'mvn package' --bench 'java -jar target/PROGRAM.jar'"},
    {"", "--build 'make install PREFIX=$PWD/inst' --bench inst/bin/PROGRAM"},
};

void audit_learn(struct audit *audit, const struct doc *observation)
{
    const char *pool = doc_text(observation, "pool");
    const struct doc *seen = doc_get(observation, "audit");
    /* One machine that cannot watch does not undo what another saw. */
    if (pool && seen && (doc_get(seen, "files") || !doc_get(doc_get(audit->seen, pool), "files"))) {
        audit->seen = audit->seen ? audit->seen : doc_new_map();
        doc_set(audit->seen, pool, seen);
    }
}

void audit_clear(struct audit *audit)
{
    doc_free(audit->seen);
}

static const char *local_install(const struct doc *recipe)
{
    const struct doc *build = doc_get(recipe, "build");
    char *words = build ? doc_to_json(build, DOC_COMPACT) : text_copy("");
    size_t at = 0;
    while (!strstr(words, LOCAL_INSTALLS[at][0])) {
        at++;
    }
    free(words);
    return LOCAL_INSTALLS[at][1];
}

static bool stop_for_file(struct turn *turn, size_t finding, const char *path,
                          const struct doc *recipe)
{
    const char *work_tree = doc_text(recipe, "repo");
    turn_fail(turn, ERROR_INPUT, "the launches do not run the commits' own code: they use %s, %s",
              path, FINDINGS[finding].cause);
    const char *name = work_tree && text_starts(path, work_tree) ? path + strlen(work_tree) : "";
    if (text_equal(FINDINGS[finding].name, "work-tree") && text_ends(path, ".py")) {
        turn_advise(turn,
                    "To import the commit's own package before the one in your work tree, add "
                    "--bench-env PYTHONPATH=%s. Files that an installation generates or compiles "
                    "also need a --build that makes them.",
                    text_starts(name, "/src/")      ? "src"
                    : text_starts(name, "/lib/")    ? "lib"
                    : text_starts(name, "/python/") ? "python"
                                                    : ".");
    }
    if (text_equal(FINDINGS[finding].name, "installed")) {
        turn_advise(turn, "%s For example: %s", FINDINGS[finding].advice, local_install(recipe));
    } else {
        turn_advise(turn, "%s", FINDINGS[finding].advice);
    }
    return true;
}

static bool stops_for_files(struct turn *turn, const struct measurements *pool,
                            const struct doc *files, enum weight least)
{
    const char *work_tree = doc_text(pool->recipe, "repo");
    const char *finding = doc_text(files, "finding");
    const char *path = doc_text_or(files, "path", "");
    char *tracked = NULL;
    /* The artifacts may leave out a file that the commits have. */
    DOC_EACH (name, doc_get(files, "work_tree_files")) {
        if (!tracked && work_tree && doc_as_text(name) && !text_equal(finding, "installed") &&
            history_file_differs(turn->history, pool->baseline->commit.hex,
                                 pool->compare->commit.hex, doc_as_text(name))) {
            path = tracked = text_format("%s/%s", work_tree, doc_as_text(name));
            finding = "work-tree";
        }
    }
    bool stops = false;
    bool ran_own = doc_get(files, "differing");
    for (size_t at = 0; at < COUNT_OF(FINDINGS); at++) {
        enum weight weight = !text_equal(finding, FINDINGS[at].name) ? WEIGHT_NONE
                             : FINDINGS[at].certain && !ran_own      ? WEIGHT_FATAL
                                                                     : WEIGHT_DOUBT;
        stops = stops || (weight >= least && stop_for_file(turn, at, path, pool->recipe));
    }
    free(tracked);
    return stops;
}

static enum weight weigh_background(const struct doc *end)
{
    const struct doc *background = doc_get(end, "background");
    double timed = doc_number(end, "first_seconds", 0);
    double untimed = doc_number(background, "seconds", 0);
    if (!background) {
        return WEIGHT_NONE;
    }
    if (doc_text_is(background, "state", "idle")) {
        return timed < INSTANT_SECONDS ? WEIGHT_DOUBT : WEIGHT_NONE;
    }
    if (untimed > BRIEF_SECONDS && untimed > 2 * timed) {
        return WEIGHT_FATAL;
    }
    bool matters = doc_text_is(background, "state", "busy") || untimed > UNTIMED_SHARE * timed;
    return matters ? WEIGHT_DOUBT : WEIGHT_NONE;
}

/* A warm-up may well compile what the later launches run. Where a harness measures, it may also
 * prepare their data, so only a warm-up that has become slower is in doubt. */
static enum weight weigh_warmup(const struct doc *end, const struct doc *baseline, bool metered)
{
    const struct doc *later = doc_get(end, "after_warmup");
    double first = doc_number(end, "first_seconds", 0);
    if (!later || doc_text_is(later, "reuses", "code")) {
        return WEIGHT_NONE;
    }
    if (metered && doc_text_is(later, "reuses", "nothing") && !doc_flag(later, "writes")) {
        return WEIGHT_FATAL;
    }
    bool overwhelms = metered && doc_text(later, "reuses") &&
                      first > OVERWHELMING_RATIO * doc_number(later, "seconds", 0);
    bool slower = first > SLOWER_WARMUP_RATIO * doc_number(baseline, "first_seconds", 0);
    return overwhelms || slower ? WEIGHT_DOUBT : WEIGHT_NONE;
}

/* What holds for one end alone is no reason to stop early: it may be the change itself. */
static enum weight weigh_both(enum weight baseline, enum weight compare)
{
    return compare == WEIGHT_FATAL && baseline != WEIGHT_FATAL ? WEIGHT_DOUBT : compare;
}

static bool stops_for_untimed_work(struct turn *turn, const struct doc *ends, bool metered,
                                   enum weight least)
{
    const struct doc *baseline = doc_at(ends, 0);
    const struct doc *compare = doc_at(ends, 1);
    struct label first = format_value(doc_number(compare, "first_seconds", 0), "s");
    if (weigh_both(weigh_background(baseline), weigh_background(compare)) >= least) {
        turn_fail(turn, ERROR_INPUT,
                  "the benchmark is not measured: the launch ends after %s, and leaves `%s` "
                  "running in the background",
                  first.text, doc_text_or(doc_get(compare, "background"), "name", ""));
        turn_advise(turn, "Remove the `&`, or end the command with `wait`; stop a helper before "
                          "the command ends. Commands are run by sh, for which `&>FILE` also means "
                          "`&`: write `>FILE 2>&1`.");
        return true;
    }
    if (weigh_both(weigh_warmup(baseline, baseline, metered),
                   weigh_warmup(compare, baseline, metered)) >= least) {
        const struct doc *later = doc_get(compare, "after_warmup");
        turn_fail(turn, ERROR_INPUT,
                  "the warm-up does the work, and is not measured: the first launch takes %s and "
                  "leaves its results behind, and later launches take %s",
                  first.text, format_value(doc_number(later, "seconds", 0), "s").text);
        turn_advise(turn, "To measure that work, add --warmup 0: every launch then starts from "
                          "the files as they were built. If it is only preparation, move it to "
                          "--build.");
        if (doc_flag(later, "outside")) {
            turn_advise(turn, "The launch also writes outside its own folder, and those files are "
                              "not put back. Give it a relative path for its outputs and caches.");
        }
        return true;
    }
    return false;
}

static bool stops(const struct audit *audit, struct turn *turn, enum weight least)
{
    for (const struct measurements *pool = turn->pools; pool < turn->pools + turn->pool_count;
         pool++) {
        const struct doc *seen = doc_get(audit->seen, pool->pool);
        if (stops_for_files(turn, pool, doc_get(seen, "files"), least) ||
            stops_for_untimed_work(turn, doc_get(seen, "ends"),
                                   results_format_is_meter(doc_text(pool->recipe, "format")),
                                   least)) {
            return true;
        }
    }
    return false;
}

bool audit_stops(const struct audit *audit, struct turn *turn)
{
    return stops(audit, turn, WEIGHT_FATAL);
}

/* Whether the report finds no change in some benchmark, or says that the recipe is sound. */
static bool clears_something(const struct turn *turn)
{
    bool clears = doc_text_is(turn->report, "status", "not-reproduced") ||
                  (doc_text_is(turn->request, "kind", "bisect") &&
                   doc_text_is(turn->report, "status", "inconclusive") &&
                   doc_count(doc_get(turn->report, "culprits")) == 0) ||
                  doc_text_is(turn->request, "kind", "check");
    if (doc_text_is(turn->request, "kind", "compare")) {
        /* A gate passes on any comparison without a regression. */
        bool regressed = false;
        DOC_EACH (effect, doc_get(turn->report, "effects")) {
            clears |= doc_text_is(effect, "change", "same");
            regressed |= doc_text_is(effect, "change", "regression");
        }
        clears |= !regressed;
    }
    return clears;
}

void audit_review(const struct audit *audit, struct turn *turn)
{
    if (!turn->report || doc_get(turn->report, "error")) {
        return;
    }
    bool editable = false;
    DOC_EACH_MEMBER (pool, audit->seen) {
        editable |= doc_flag(pool.value, "editable");
    }
    if (editable) {
        turn_note_check(turn,
                        "Python imported each commit's own package, not the editable install.");
    }
    if (turn->stop || !clears_something(turn)) {
        return;
    }
    /* The advice so far is about a report that may not stand. */
    struct doc *advice = turn->advice;
    turn->advice = doc_new_list();
    if (stops(audit, turn, WEIGHT_DOUBT)) {
        doc_free(advice);
        return;
    }
    doc_free(turn->advice);
    turn->advice = advice;
    for (const struct measurements *pool = turn->pools; pool < turn->pools + turn->pool_count;
         pool++) {
        const struct doc *seen = doc_get(audit->seen, pool->pool);
        const struct doc *files = doc_get(seen, "files");
        if (doc_text(files, "differing")) {
            turn_note_check(turn, "Each end ran its own files, which differ, such as %s.",
                            doc_text(files, "differing"));
        } else if (files) {
            turn_note_check(turn, "The launches open no file that differs between the ends, in "
                                  "their own folder or elsewhere.");
        } else if (seen) {
            turn_advise(turn, "Which files the launches open could not be checked: that needs "
                              "Linux 5.5, and a command without sudo. Make sure that they run the "
                              "commit's own code, and no installed copy.");
        }
    }
}
