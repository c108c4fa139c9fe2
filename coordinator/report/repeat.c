#include "coordinator/report/repeat.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/units.h"

enum {
    BENCHMARKS_NAMED = 20,
    VARIABLES_NAMED = 20,
    RANDOM_WORD_BYTES = 12,
    LONG_WORD_BYTES = 24,
    SHORTEST_SECRET_BYTES = 6,
};

/* The keys that decide what is measured, with their flags. */
static const struct {
    const char *key;
    const char *flag;
} KEYS[] = {
    {"build", "--build"},     {"artifacts", "--artifact"}, {"bench", "--bench"},
    {"format", "--format"},   {"results", "--results"},    {"pattern", "--pattern"},
    {"better", "--better"},   {"harness", NULL},           {"install", NULL},
    {"prepare", "--prepare"}, {"workdir", "--workdir"},
};

/* Whatever reaches another host or names a credential keeps the whole recipe out. */
static const char *const SIGNS_OF_A_SECRET[] = {
    "://",    "token", "secret", "pass",  "pwd=", "auth", "bearer", "cred",    "login",
    "cookie", "key",   "user",   "curl ", "wget", "ssh",  "mysql",  "license", "sig=",
};

/* A long run of letters and digits is more likely a token than a word. */
static bool has_random_word(const char *text)
{
    size_t size = 0;
    size_t digits = 0;
    for (; *text; text++) {
        size = isalnum((unsigned char)*text) ? size + 1 : 0;
        digits = size ? digits + (isdigit((unsigned char)*text) != 0) : 0;
        if (size >= LONG_WORD_BYTES || (size >= RANDOM_WORD_BYTES && digits > 0)) {
            return true;
        }
    }
    return false;
}

/* As in `SEED=abc ./bench`. Options such as `-DX=1`, and values that the shell works out, pass. */
static bool sets_a_variable(const char *text)
{
    static const char NAME[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    for (const char *at = text; *at; at++) {
        size_t size = at == text || strchr(" \t\n;&|(", at[-1]) ? strspn(at, NAME) : 0;
        if (size > 0 && at[size] == '=' && at[size + 1] != '$' &&
            strcspn(at + size + 1, " \t\n;") >= SHORTEST_SECRET_BYTES) {
            return true;
        }
    }
    return false;
}

static bool holds_a_value(const char *text, const struct doc *variables)
{
    DOC_EACH_MEMBER (variable, variables) {
        const char *value = doc_as_text(variable.value);
        if (value && strlen(value) >= SHORTEST_SECRET_BYTES && strstr(text, value)) {
            return true;
        }
    }
    return false;
}

static bool may_hold_a_secret(const struct doc *value, const struct doc *recipe)
{
    const char *text = doc_as_text(value);
    bool may = text && (has_random_word(text) || sets_a_variable(text) ||
                        holds_a_value(text, doc_get(recipe, "env")) ||
                        holds_a_value(text, doc_get(recipe, "bench_env")));
    for (size_t at = 0; text && at < COUNT_OF(SIGNS_OF_A_SECRET); at++) {
        may = may || strcasestr(text, SIGNS_OF_A_SECRET[at]);
    }
    DOC_EACH (item, value) {
        may = may || may_hold_a_secret(item, recipe);
    }
    may = may || (doc_get(value, "run") && may_hold_a_secret(doc_get(value, "run"), recipe));
    return may;
}

/* The part of the recipe that can be shown, or NULL if that would not repeat the job. */
static struct doc *public_recipe(const struct doc *spec, const struct doc *recipe)
{
    struct doc *shown = doc_new_map();
    bool usable = doc_count(doc_get(recipe, "with")) == 0 &&
                  (doc_get(recipe, "build") || !doc_get(recipe, "prebuilt"));
    for (size_t at = 0; at < COUNT_OF(KEYS); at++) {
        doc_update_only(shown, recipe, (const char *const[]){KEYS[at].key, NULL});
        usable = usable && (text_equal(KEYS[at].key, "format") ||
                            !may_hold_a_secret(doc_get(recipe, KEYS[at].key), recipe));
    }
    const struct doc *harness = doc_get(recipe, "harness");
    if (harness) {
        const char *repo = doc_text_or(harness, "repo", "");
        usable = usable && text_starts(repo, "https://") && !strpbrk(repo, "@?#") &&
                 !has_random_word(repo) && !may_hold_a_secret(doc_get(harness, "setup"), recipe);
        struct doc *pinned = doc_set_map(shown, "harness");
        doc_update_only(pinned, harness, (const char *const[]){"repo", "setup", NULL});
        doc_set(pinned, "rev", doc_get(doc_get(doc_get(spec, "pins"), "harness"), "commit"));
    }
    if (!usable) {
        doc_free(shown);
        return NULL;
    }
    return shown;
}

static void add_flag(struct doc *words, const char *flag, const char *value)
{
    doc_add_text(words, flag);
    doc_add_text(words, value);
}

/* A command that is a list, and a harness, need a file. */
static bool fits_in_flags(const struct doc *shown)
{
    return doc_kind(doc_get(shown, "build")) != DOC_LIST &&
           doc_kind(doc_get(shown, "bench")) != DOC_LIST &&
           doc_kind(doc_get(shown, "prepare")) != DOC_LIST && !doc_get(shown, "harness") &&
           !doc_get(shown, "install");
}

static void add_recipe_flags(struct doc *words, const struct doc *shown)
{
    for (size_t at = 0; at < COUNT_OF(KEYS); at++) {
        const struct doc *value = doc_get(shown, KEYS[at].key);
        if (doc_as_text(value)) {
            add_flag(words, KEYS[at].flag, doc_as_text(value));
        }
        DOC_EACH (item, value) {
            add_flag(words, KEYS[at].flag, doc_as_text(item));
        }
    }
}

static void add_selection(struct doc *words, const struct doc *effects, const struct doc *recipe)
{
    struct doc *names = doc_new_list();
    struct doc *metrics = doc_new_list();
    bool higher = false;
    for (size_t at = 0; at < doc_count(effects) && at < BENCHMARKS_NAMED; at++) {
        const struct doc *effect = doc_at(effects, at);
        const char *name = doc_text_or(effect, "benchmark", "");
        const char *metric = doc_text_or(effect, "metric", "");
        if (!doc_has_text(names, name)) {
            doc_add_text(names, name);
            add_flag(words, "--benchmark", name);
        }
        if (!doc_has_text(metrics, metric)) {
            doc_add_text(metrics, metric);
        }
        higher |= doc_text_is(effect, "better", "higher") &&
                  !unit_is_clocked(doc_text_or(effect, "unit", ""));
    }
    DOC_EACH (metric, metrics) {
        add_flag(words, "--metric", doc_as_text(metric));
    }
    /* The direction may have come from the alert alone. */
    if (higher && !doc_get(recipe, "better")) {
        add_flag(words, "--better", "higher");
    }
    doc_free(metrics);
    doc_free(names);
}

static char *new_note(const struct doc *recipe, bool withheld)
{
    struct doc *variables = doc_new_map();
    doc_update(variables, doc_get(recipe, "env"));
    doc_update(variables, doc_get(recipe, "bench_env"));
    struct buffer note = {0};
    buffer_add_text(&note, "Run it in a clone of the repository.");
    if (withheld) {
        buffer_add_text(&note, " The lab's recipe is not shown here, so `culprit.yaml` must say "
                               "how to build and run the benchmarks.");
    }
    size_t count = 0;
    DOC_EACH_MEMBER (variable, withheld ? NULL : variables) {
        if (count++ < VARIABLES_NAMED) {
            buffer_format(&note, "%s`%s`", count > 1 ? ", " : " The lab also sets ", variable.key);
        }
    }
    buffer_add_text(&note, count > VARIABLES_NAMED ? " and more." : count ? "." : "");
    doc_free(variables);
    return buffer_release(&note);
}

struct doc *repeat_new(const struct doc *spec, const struct doc *recipe, const struct doc *report)
{
    struct doc *repeat = doc_new_map();
    struct doc *words = doc_set_list(repeat, "command");

    /* One culprit takes two builds to check. A submodule's commits are not in the clone. */
    const struct doc *culprits = doc_get(report, "culprits");
    const struct doc *culprit = doc_at(culprits, 0);
    bool one = doc_count(culprits) == 1 && doc_text(culprit, "commit") &&
               doc_text(culprit, "parent") && !doc_get(culprit, "submodule") &&
               !doc_get(culprit, "dependency");
    const struct doc *pins = doc_get(spec, "pins");
    doc_add_text(words, "culprit");
    doc_add_text(words, one || !culprit ? "compare" : "bisect");
    doc_add(words, one ? doc_get(culprit, "parent") : doc_get(pins, "baseline"));
    doc_add(words, one ? doc_get(culprit, "commit") : doc_get(pins, "compare"));
    if (culprit && !one && doc_flag(doc_get(doc_get(spec, "request"), "options"), "improvements")) {
        doc_add_text(words, "--improvements");
    }

    struct doc *shown = public_recipe(spec, recipe);
    if (!shown) {
        add_flag(words, "--recipe", "culprit.yaml");
    } else if (fits_in_flags(shown)) {
        add_recipe_flags(words, shown);
    } else {
        add_flag(words, "--recipe", REPEAT_RECIPE_FILE);
        doc_set(repeat, "recipe", shown);
    }
    struct doc *effects = doc_new_list();
    DOC_EACH (each, culprits) {
        DOC_EACH (effect, doc_get(each, "effects")) {
            doc_add(effects, effect);
        }
    }
    add_selection(words, culprit ? effects : doc_get(report, "benchmarks"), recipe);
    char *note = new_note(recipe, !shown);
    doc_set_text(repeat, "note", note);
    free(note);
    doc_free(effects);
    doc_free(shown);
    return repeat;
}
