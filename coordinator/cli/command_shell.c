/* The commands that describe the others to shells and to man. */
#include <stdlib.h>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/help.h"

static int run_completion(const struct invocation *invocation, struct error *error)
{
    const char *shell = invocation_operand(invocation, 0);
    struct buffer out = {0};
    if (text_equal(shell, "bash")) {
        completion_bash(&out);
    } else if (text_equal(shell, "zsh")) {
        completion_zsh(&out);
    } else {
        error_fill(error, ERROR_INPUT, "no completion for '%.60s'; choose bash or zsh", shell);
        return EXIT_WITH_ERROR;
    }
    console_print(&out);
    buffer_clear(&out);
    return EXIT_DONE;
}

static bool write_page(const char *folder, const struct command *command, struct error *error)
{
    char *name = manual_name(command);
    char *path = text_format("%s/%s.1", folder, name);
    struct buffer page = {0};
    manual_page(command, &page);
    bool ok = files_write(path, page.bytes, page.size, 0644, error);
    buffer_clear(&page);
    free(path);
    free(name);
    return ok;
}

static int run_manual(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    bool ok = files_make_folder(folder, error) && write_page(folder, NULL, error);
    for (const struct command *const *command = COMMANDS; ok && *command; command++) {
        ok = !(*command)->summary || write_page(folder, *command, error);
    }
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

const struct command COMPLETION_COMMAND = {
    .name = "completion",
    .operands = "bash|zsh",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "print a completion script for your shell",
    .examples = {"source <(culprit completion bash)", "culprit completion zsh > ~/.zfunc/_culprit"},
    .run = run_completion,
};

const struct command MANUAL_COMMAND = {
    .name = "write-manual",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .examples = {"culprit write-manual build/man"},
    .run = run_manual,
};
