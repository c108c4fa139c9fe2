/* The commands that set this machine up for a project, and tidy it afterwards. */
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/config/recipe/starter.h"
#include "coordinator/history/workspace.h"
#include "coordinator/results/results.h"
#include "coordinator/server/local/local.h"

#define RECIPE_FILE "culprit.yaml"

static bool is_committed(void *workspace, const char *path)
{
    return workspace_has_committed(workspace, path);
}

static void print_next_steps(const struct starter *starter)
{
    console_print_line("Wrote " RECIPE_FILE " for %s.\n", starter->kind);
    console_print(&starter->text);
    if (starter->question) {
        console_print_line(
            "\nIt still needs %s. Add `bench:` to it, or give --bench to each command.",
            starter->question);
    }
    console_print_line("\nIs my edit faster?          culprit compare HEAD");
    console_print_line("Which commit slowed it?     culprit bisect OLD_REVISION HEAD");
}

static int run_init(const struct invocation *invocation, struct error *error)
{
    if (files_exist(RECIPE_FILE) || files_exist("culprit.yml")) {
        error_fill(error, ERROR_INPUT,
                   "this folder has a recipe already; edit it, or remove it to start again");
        return EXIT_WITH_ERROR;
    }
    struct workspace *workspace = workspace_open(".", error);
    if (!workspace) {
        error->kind = ERROR_INPUT;
        return EXIT_WITH_ERROR;
    }
    char *here = files_real_path(".");
    const char *root = workspace_root(workspace);
    const char *inner = text_starts(here, root) ? here + strlen(root) : "";
    struct starter starter = {
        .folder = ".",
        .workdir = inner + (*inner == '/'),
        .bench = doc_text(invocation->flags, "bench"),
        .format = doc_text(invocation->flags, "format"),
        .is_committed = is_committed,
        .context = workspace,
    };
    starter_write(&starter);
    bool ok = files_write(RECIPE_FILE, starter.text.bytes, starter.text.size, 0644, error);
    if (ok) {
        print_next_steps(&starter);
    }
    buffer_clear(&starter.text);
    free(here);
    workspace_free(workspace);
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

static const struct flag_group INIT_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"bench", "COMMAND", "what to measure (default: the project's own benchmarks)", {0}},
        {"format",
         "FORMAT",
         "how to read that command's results (default: time it)",
         {.type = FIELD_CHOICE, .list_choices = results_format_names}},
        {0},
    }};

const struct command INIT_COMMAND = {
    .name = "init",
    .summary = "write a recipe for the project in this folder",
    .details =
        "Knows Cargo, Go, Python, npm, CMake, Meson, make, Maven and .NET. The recipe "
        "is " RECIPE_FILE ", which bisect and compare read when they are run in this folder.",
    .examples = {"culprit init", "culprit init --bench 'python bench.py'"},
    .groups = {&INIT_FLAGS},
    .run = run_init,
};

static int run_clean(const struct invocation *invocation, struct error *error)
{
    struct session *session = session_new(invocation, error);
    const char *folder = session ? session_state_folder(session) : NULL;
    int64_t freed_bytes = 0;
    if (session && !folder) {
        error_fill(error, ERROR_INPUT,
                   "a lab keeps to the `cache_size` of its lab.yaml; to clean this machine, add "
                   "--state DIR or unset CULPRIT_LAB");
    }
    bool ok = folder && local_clean(folder, &freed_bytes, error);
    if (ok && doc_flag(invocation->flags, "json")) {
        struct doc *answer = doc_new_map();
        doc_set_integer(answer, "freed_bytes", freed_bytes);
        console_print_json(answer);
        doc_free(answer);
    } else if (ok) {
        console_print_line("Freed %s in %s.", quantity_size(freed_bytes).text, folder);
    }
    session_free(session);
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

const struct command CLEAN_COMMAND = {
    .name = "clean",
    .summary = "free the disk that cached builds take",
    .details = "Jobs and their reports stay, and a paused job keeps its builds. Without cleaning, "
               "the caches keep to 10 GiB, or to CULPRIT_CACHE_SIZE.",
    .examples = {"culprit clean"},
    .groups = {&PLACE_FLAGS, &JSON_FLAGS},
    .run = run_clean,
};
