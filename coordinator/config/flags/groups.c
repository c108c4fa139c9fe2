#include "coordinator/config/flags/groups.h"

#include "coordinator/config/schema/schema.h"

/* Shells leave the tilde of `--state=~/jobs` alone, and a folder named ~ is dangerous to remove. */
static bool check_state_folder(const char *path, struct error *error)
{
    return path[0] != '~' ||
           error_set(error, ERROR_INPUT,
                     "the shell did not expand the ~ of '%.200s'; write $HOME in its place", path);
}

const struct flag_group RECIPE_FLAGS = {
    .title = "How to build and measure",
    .target = FLAGS_OVERRIDES,
    .flags = (const struct flag[]){
        {"bench", "COMMAND", "one launch of the benchmark, run among the artifacts", {0}},
        {"build", "COMMAND", "run in a clean checkout; a failure skips the commit", {0}},
        {"prepare", "COMMAND", "run before each launch, and not timed", {0}},
        {"workdir", "FOLDER", "where in the repository the commands start (default: its top)", {0}},
        {"artifact",
         "PATH",
         "a path or glob that the benchmark needs; repeats (default: the whole built tree)",
         {.key = "artifacts"}},
        {"format", "FORMAT", "what to measure, or whose results to read (default: wall)", {0}},
        {"pattern", "REGEX", "finds results by its groups name, value and unit; repeats", {0}},
        {"results",
         "PATH",
         "the file, glob or folder that the harness writes (default: its stdout)",
         {0}},
        {"with", "PATH", "a file or folder of yours to lay over every checkout; repeats", {0}},
        {"repo", "PATH", "the repository, or its URL (default: the one around this folder)", {0}},
        {"incremental", NULL, "keep build outputs from one commit to the next", {0}},
        {"warmup",
         "N",
         "launches to throw away when an agent first runs a build (default: 1)",
         {0}},
        {"better", "WAY", "which way is better, where the format cannot say", {0}},
        {"env", "K=V", "a variable for every command; repeats", {0}},
        {"bench-env",
         "K=V",
         "a variable for launches only, so that builds stay shared; repeats",
         {0}},
        {"build-timeout", "TIME", "for each build (default: 4h)", {0}},
        {"bench-timeout", "TIME", "for each launch (default: 1h)", {0}},
        {"ignore-paths", "GLOB", "try commits that touch nothing else last; repeats", {0}},
        {"diagnose",
         "COMMAND",
         "run on the culprit and on its parent; the outputs are diffed",
         {0}},
        {"profile",
         "HOW",
         "auto (default), off, or a command that writes a profile to $CULPRIT_PROFILE",
         {0}},
        {"prebuilt-fetch",
         "COMMAND",
         "puts the existing build of $CULPRIT_COMMIT in its folder, or exits 125",
         {.key = "prebuilt.fetch"}},
        {"prebuilt-list",
         "COMMAND",
         "prints the ids of the commits that have such builds",
         {.key = "prebuilt.list"}},
        {"harness-repo",
         "PATH",
         "a second repository, which holds the benchmarks",
         {.key = "harness.repo"}},
        {"harness-rev",
         "REVISION",
         "its revision, pinned for the whole job",
         {.key = "harness.rev"}},
        {"harness-setup", "COMMAND", "run in it once on each agent", {.key = "harness.setup"}},
        {"build-pool", "POOL", "where to build, if not on the pool that measures", {0}},
        {"submodule-urls", "GLOB", "submodule URLs that may be fetched; repeats", {0}},
        {"commit-url", "URL", "for links in reports: what goes before a commit's id", {0}},
        {0},
    }};

const struct flag_group SELECTION_FLAGS = {
    .title = "What to look for", .target = FLAGS_OPTIONS, .scope = OPTION_FOR_ALL};
const struct flag_group SEARCH_FLAGS = {
    .title = "What to look for", .target = FLAGS_OPTIONS, .scope = OPTION_FOR_BISECT};
const struct flag_group COMPARE_FLAGS = {
    .title = "What to look for", .target = FLAGS_OPTIONS, .scope = OPTION_FOR_COMPARE};

const struct flag_group SOURCE_FLAGS = {
    .title = "Where and with which recipe",
    .flags = (const struct flag[]){
        {"recipe", "FILE", "the recipe (default: culprit.yaml in this folder)", {0}},
        {"project",
         "NAME",
         "one of the lab's projects, which brings its recipe",
         {.check = schema_check_name}},
        {0},
    }};

const struct flag_group POOL_FLAGS = {
    .title = "Where and with which recipe",
    .not_echoed = true, /* A job's command names only that job's pools. */
    .flags = (const struct flag[]){
        {"pool",
         "POOL",
         "the lab's machines to measure on; repeats",
         {.key = "pools", .type = FIELD_TEXTS, .check = schema_check_name}},
        {0},
    }};

const struct flag_group PLACE_FLAGS = {
    .title = "Options",
    .not_echoed = true,
    .flags = (const struct flag[]){
        {"lab", "KEYFILE", "use this lab, not this machine (default: $CULPRIT_LAB)", {0}},
        {"state",
         "DIR",
         "where this machine keeps jobs and builds (default: ~/.local/state/culprit)",
         {.check = check_state_folder}},
        {0},
    }};

const struct flag_group JSON_FLAGS = {.title = "Options",
                                      .not_echoed = true,
                                      .flags = (const struct flag[]){
                                          {"json", NULL, "print one JSON document", {0}},
                                          {0},
                                      }};
