#include "coordinator/config/recipe/recipe.h"

#include <string.h>

#include "common/files.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/schema/schema.h"
#include "coordinator/results/results.h"

enum {
    MAX_WARMUP = 1000
};

static const char *const FORGES[] = {"github", "gitea", NULL};
static const char *const DIRECTIONS[] = {"lower", "higher", NULL};

static bool check_filled(const char *text, struct error *error)
{
    return *text || error_set(error, ERROR_INPUT, "it is empty; give a value or leave it out");
}

static bool check_variable(const char *name, struct error *error)
{
    return (*name && !strpbrk(name, "= \t\r\n")) ||
           error_set(error, ERROR_INPUT, "'%.60s' cannot name an environment variable", name);
}

static bool is_inside(const char *path)
{
    char *normal = glob_normalize(path);
    bool inside = normal != NULL;
    free(normal);
    return inside;
}

static bool check_artifact(const char *path, struct error *error)
{
    return check_filled(path, error) &&
           (is_inside(path) ||
            error_set(error, ERROR_INPUT,
                      "'%.200s' is outside the checkout; give a path from its top, such as "
                      "build/bench",
                      path));
}

static bool check_results(const char *path, struct error *error)
{
    return check_filled(path, error) &&
           (is_inside(path) ||
            error_set(error, ERROR_INPUT,
                      "'%.200s' is outside the folder that a launch runs in; have the harness "
                      "write there, such as to results.json",
                      path));
}

static const struct field HARNESS[] = {
    {.key = "repo", .check = check_filled},
    {.key = "rev", .check = check_filled},
    {.key = "setup", .type = FIELD_COMMAND},
    {0},
};

static const struct field PREBUILT[] = {
    {.key = "fetch", .type = FIELD_COMMAND},
    {.key = "list", .type = FIELD_COMMAND},
    {0},
};

static const struct field INSTALL[] = {
    {.key = "run", .type = FIELD_COMMAND},
    {.key = "reads", .type = FIELD_TEXTS, .check = check_artifact},
    {.key = "makes", .type = FIELD_TEXTS, .check = check_artifact},
    {0},
};

static const struct field DEPENDENCY[] = {
    {.key = "file", .required = true, .check = check_artifact},
    {.key = "repo", .required = true, .check = check_filled},
    {0},
};

static const struct field PATTERN[] = {
    {.key = "match", .required = true, .alone = true, .check = results_check_pattern},
    {.key = "name", .check = check_filled},
    {.key = "metric", .check = check_filled},
    {.key = "unit", .check = check_filled},
    {.key = "better", .type = FIELD_CHOICE, .choices = DIRECTIONS},
    {.key = "thousands", .check = check_filled},
    {.key = "decimal", .check = check_filled},
    {0},
};

static const struct field TRACK[] = {
    {.key = "branch", .check = check_filled},
    {.key = "every", .type = FIELD_DURATION, .fallback = "10m", .least = 0.1},
    {.key = "pools", .type = FIELD_TEXTS, .check = schema_check_name},
    {.key = "team", .fallback = "tracking", .check = schema_check_name},
    {.key = "measure", .type = FIELD_FLAG, .fallback = "true"},
    {.key = "benchmarks", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "past", .type = FIELD_COUNT, .most = 100000},
    {.key = "past_every", .type = FIELD_COUNT, .fallback = "10", .least = 1, .most = 100000},
    {.key = "min_effect", .type = FIELD_PERCENT, .fallback = "0.5%"},
    {.key = "issues", .check = schema_check_forge_repo},
    {0},
};

static const struct field PULL_REQUESTS[] = {
    {.key = "repo", .required = true, .check = schema_check_forge_repo},
    {.key = "label", .check = check_filled},
    {.key = "pools", .type = FIELD_TEXTS, .check = schema_check_name},
    {.key = "team", .check = schema_check_name},
    {.key = "benchmarks", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "threshold", .type = FIELD_PERCENT},
    {.key = "tell", .type = FIELD_FLAG},
    {0},
};

/* What a part for one pool or OS may set. */
static const struct field PART[] = {
    {.key = "repo", .check = check_filled},
    {.key = "workdir", .check = check_artifact},
    {.key = "install", .type = FIELD_RECORD, .fields = INSTALL},
    {.key = "build", .type = FIELD_COMMAND},
    {.key = "prebuilt", .type = FIELD_RECORD, .fields = PREBUILT},
    {.key = "dependencies", .type = FIELD_RECORDS, .fields = DEPENDENCY},
    {.key = "incremental", .type = FIELD_FLAG, .fallback = "false"},
    {.key = "artifacts", .type = FIELD_TEXTS, .check = check_artifact},
    {.key = "prepare", .type = FIELD_COMMAND},
    {.key = "bench", .type = FIELD_COMMAND},
    {.key = "warmup", .type = FIELD_COUNT, .fallback = "1", .most = MAX_WARMUP},
    {.key = "format", .type = FIELD_CHOICE, .list_choices = results_format_names},
    {.key = "pattern", .type = FIELD_RECORDS, .fields = PATTERN},
    {.key = "results", .check = check_results},
    {.key = "with", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "harness", .type = FIELD_RECORD, .fields = HARNESS},
    {.key = "diagnose", .type = FIELD_COMMAND},
    {.key = "profile", .type = FIELD_COMMAND},
    {.key = "better", .type = FIELD_CHOICE, .choices = DIRECTIONS},
    {.key = "ignore_paths", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "env", .type = FIELD_TEXT_MAP, .check = check_variable},
    {.key = "bench_env", .type = FIELD_TEXT_MAP, .check = check_variable},
    {.key = "build_timeout", .type = FIELD_DURATION, .fallback = "4h", .least = 0.001},
    {.key = "bench_timeout", .type = FIELD_DURATION, .fallback = "1h", .least = 0.001},
    {.key = "build_pool", .check = schema_check_name},
    {.key = "refs", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "submodule_urls", .type = FIELD_TEXTS, .check = check_filled},
    {.key = "commit_url", .check = schema_check_url},
    {0},
};

const struct field RECIPE_FIELDS[] = {
    {.key = "pools", .type = FIELD_NAMED, .fields = PART, .check = schema_check_name},
    {.key = "linux", .type = FIELD_RECORD, .fields = PART},
    {.key = "windows", .type = FIELD_RECORD, .fields = PART},
    {.key = "track", .type = FIELD_RECORD, .fields = TRACK},
    {.key = "pull_requests", .type = FIELD_RECORD, .fields = PULL_REQUESTS},
    {.key = "forge", .type = FIELD_CHOICE, .choices = FORGES},
    {.fields = PART},
};

/* Git's rule: a colon before any slash makes a URL, or scp's host:path. */
static bool is_url(const char *repo)
{
    return repo[strcspn(repo, ":/")] == ':';
}

static void anchor_repo(struct doc *holder, const char *folder)
{
    const char *repo = doc_text(holder, "repo");
    if (!repo || is_url(repo)) {
        return;
    }
    const char *home = getenv("HOME");
    char *path = repo[0] == '/'                    ? text_copy(repo)
                 : text_starts(repo, "~/") && home ? text_format("%s%s", home, repo + 1)
                                                   : text_format("%s/%s", folder, repo);
    char *real = files_real_path(path);
    doc_set_text(holder, "repo", real ? real : path);
    free(real);
    free(path);
}

void recipe_anchor(struct doc *recipe, const char *folder)
{
    if (!recipe) {
        return;
    }
    anchor_repo(recipe, folder);
    anchor_repo(doc_get(recipe, "harness"), folder);
    DOC_EACH (dependency, doc_get(recipe, "dependencies")) {
        anchor_repo(dependency, folder);
    }
    recipe_anchor(doc_get(recipe, "linux"), folder);
    recipe_anchor(doc_get(recipe, "windows"), folder);
    DOC_EACH_MEMBER (pool, doc_get(recipe, "pools")) {
        recipe_anchor(pool.value, folder);
    }
}

char *recipe_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash ? text_copy_part(path, (size_t)(slash - path) + 1) : text_copy(".");
    char *real = files_real_path(folder);
    if (real) {
        free(folder);
    }
    return real ? real : folder;
}

struct doc *recipe_read(const char *path, struct error *error)
{
    struct doc *recipe = schema_read(RECIPE_FIELDS, path, error);
    char *folder = recipe_folder(path);
    recipe_anchor(recipe, folder);
    free(folder);
    return recipe;
}

static bool is_empty_command(const struct doc *command)
{
    const char *text = doc_as_text(command);
    return text ? !text[strspn(text, " \t\r\n")] : doc_count(command) == 0;
}

static void lay_over(struct doc *flat, const struct field *fields, const struct doc *part)
{
    DOC_EACH_MEMBER (member, part) {
        const struct field *field = schema_find(fields, member.key);
        if (!field) {
            continue;
        }
        struct doc *below = doc_get(flat, member.key);
        if (field->type == FIELD_RECORD) {
            lay_over(below ? below : doc_set_map(flat, member.key), field->fields, member.value);
        } else if (field->type == FIELD_TEXT_MAP && below) {
            doc_update(below, member.value);
        } else if (field->type == FIELD_COMMAND && is_empty_command(member.value)) {
            doc_remove(flat, member.key);
        } else {
            doc_set_take(flat, member.key, doc_copy(member.value));
        }
    }
}

static bool lay_parts(struct doc *flat, const struct doc *recipe, const char *os, const char *pool,
                      struct error *error)
{
    struct doc *typed = schema_convert(RECIPE_FIELDS, recipe, error);
    lay_over(flat, PART, typed);
    if (text_equal(os, "linux") || text_equal(os, "windows")) {
        lay_over(flat, PART, doc_get(typed, os));
    }
    if (pool) {
        lay_over(flat, PART, doc_get(doc_get(typed, "pools"), pool));
    }
    doc_free(typed);
    return typed || error_wrap(error, "recipe");
}

static bool check_whole(const struct doc *flat, struct error *error)
{
    bool sizes = results_meter(flat) == METER_SIZE;
    const struct doc *install = doc_get(flat, "install");
    if (sizes && doc_count(doc_get(flat, "artifacts")) == 0 && !doc_get(flat, "prebuilt")) {
        return error_set(error, ERROR_INPUT,
                         "nothing says whose size to measure; name the files with --artifact");
    }
    if (!doc_get(flat, "bench") && results_meter(flat) == METER_BUILD_TIME) {
        return error_set(error, ERROR_INPUT,
                         "nothing says which build to time; give --build 'COMMAND'");
    }
    if (!doc_get(flat, "bench") && !sizes) {
        return error_set(error, ERROR_INPUT,
                         "nothing says what to measure; give --bench 'COMMAND', or write a recipe "
                         "with `culprit init`");
    }
    if (install &&
        (doc_count(doc_get(install, "reads")) == 0 || doc_count(doc_get(install, "makes")) == 0)) {
        return error_set(
            error, ERROR_INPUT,
            "`install` needs `reads`, such as the lock file, and `makes`, such as node_modules");
    }
    if (doc_get(flat, "results") && !doc_get(flat, "format")) {
        return error_set(error, ERROR_INPUT,
                         "nothing says how to read %.200s; give --format, or `format:` in the "
                         "recipe (`culprit read FILE` names the likely one)",
                         doc_text(flat, "results"));
    }
    if (doc_text_is(flat, "format", "pattern") && doc_count(doc_get(flat, "pattern")) == 0) {
        return error_set(error, ERROR_INPUT,
                         "the format `pattern` needs a regular expression; give --pattern, or "
                         "`pattern:` in the recipe");
    }
    if (doc_get(flat, "prebuilt") && !doc_get(doc_get(flat, "prebuilt"), "fetch")) {
        return error_set(error, ERROR_INPUT,
                         "nothing says how to get a prebuilt build; give --prebuilt-fetch, or "
                         "`fetch:` under `prebuilt:`");
    }
    if (doc_count(doc_get(flat, "harness")) && !doc_get(doc_get(flat, "harness"), "repo")) {
        return error_set(error, ERROR_INPUT,
                         "the harness has no repository; give --harness-repo, or `repo:` under "
                         "`harness:`");
    }
    return true;
}

static void remove_keys(struct doc *flat, const char *const *keys)
{
    for (; *keys; keys++) {
        doc_remove(flat, *keys);
    }
}

/* One recipe serves for every question, so what a format has no use for is left out. */
static void suit_format(struct doc *flat)
{
    bool sizes = results_meter(flat) == METER_SIZE;
    bool times_build = results_meter(flat) == METER_BUILD_TIME;
    if (sizes) {
        remove_keys(flat, (const char *const[]){"bench", "prepare", "results", NULL});
    }
    /* A launch starts from the files as they were checked out, which makes each one a clean build.
     */
    if (times_build && doc_get(flat, "build")) {
        doc_set_take(flat, "bench", doc_copy(doc_get(flat, "build")));
        doc_set_take(flat, "bench_timeout", doc_copy(doc_get(flat, "build_timeout")));
        remove_keys(flat, (const char *const[]){"build", "artifacts", "prebuilt", "prepare",
                                                "results", "bench_env", NULL});
        doc_set_flag(flat, "incremental", false);
    }
    if (sizes || times_build) {
        doc_set_integer(flat, "warmup", 0);
    }
    if (sizes || times_build || results_meter(flat) == METER_PASS) {
        doc_set_text(flat, "profile", "off");
    }
}

struct doc *recipe_flatten(const struct doc *recipe, const struct doc *overrides, const char *os,
                           const char *pool, struct error *error)
{
    struct doc *flat = doc_new_map();
    if (!lay_parts(flat, recipe, os, pool, error) || !lay_parts(flat, overrides, os, pool, error)) {
        doc_free(flat);
        return NULL;
    }
    if (doc_count(doc_get(flat, "harness")) == 0) {
        doc_remove(flat, "harness");
    }
    if (doc_count(doc_get(flat, "prebuilt")) == 0) {
        doc_remove(flat, "prebuilt");
    }
    if (doc_count(doc_get(flat, "pattern")) > 0 && !doc_get(flat, "format")) {
        doc_set_text(flat, "format", "pattern");
    }
    if (!doc_get(doc_get(flat, "install"), "run")) {
        doc_remove(flat, "install");
    }
    schema_fill_defaults(PART, flat);
    suit_format(flat);
    return flat;
}

struct doc *recipe_resolve(const struct doc *recipe, const struct doc *overrides, const char *os,
                           const char *pool, struct error *error)
{
    struct doc *flat = recipe_flatten(recipe, overrides, os, pool, error);
    if (flat && !check_whole(flat, error)) {
        doc_free(flat);
        return NULL;
    }
    return flat;
}

static bool profile_is(const struct doc *flat, const char *word)
{
    return strcasecmp(doc_text_or(flat, "profile", ""), word) == 0;
}

bool recipe_profiles(const struct doc *flat)
{
    return !profile_is(flat, "off") && !profile_is(flat, "false") && !profile_is(flat, "no");
}

const struct doc *recipe_profile_command(const struct doc *flat)
{
    bool is_word = !recipe_profiles(flat) || profile_is(flat, "auto") || profile_is(flat, "on");
    return is_word ? NULL : doc_get(flat, "profile");
}

struct track_settings recipe_track(const struct doc *recipe)
{
    struct doc *track =
        doc_get(recipe, "track") ? doc_copy(doc_get(recipe, "track")) : doc_new_map();
    schema_fill_defaults(TRACK, track);
    return (struct track_settings){
        .wanted = doc_get(recipe, "track") != NULL,
        .measures = doc_flag(track, "measure"),
        .branch = doc_text_or(track, "branch", "HEAD"),
        .team = doc_text(track, "team"),
        .issues = doc_text(track, "issues"),
        .pools = doc_get(track, "pools"),
        .benchmarks = doc_get(track, "benchmarks"),
        .every_seconds = doc_number(track, "every", 0),
        .min_effect = doc_number(track, "min_effect", 0),
        .past = doc_integer(track, "past", 0),
        .past_every = doc_integer(track, "past_every", 1),
        .stored = track,
    };
}
