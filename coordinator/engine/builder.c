#include "coordinator/engine/builder.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"

/* These differ between one user's terminals and logins. A name that is missing here costs a build,
 * while a pattern that matches a build's own variable gives a wrong one, so patterns are narrow. */
static const char *const TERMINAL_VARIABLES[] = {
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "COLUMNS",
    "LINES",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "WINDOWID",
    "WINDOW",
    "STY",
    "TMUX*",
    "ZELLIJ*",
    "TERM",
    "TERM_*",
    "TERMCAP",
    "COLORTERM",
    "TERMINATOR_*",
    "TTY",
    "*_TTY",
    "SSH_*",
    "XDG_SESSION_*",
    "XDG_VTNR",
    "DBUS_*",
    "*_SESSION_ID",
    "SESSION_MANAGER",
    "WT_SESSION",
    "STARSHIP_*",
    "ATUIN_*",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "SYSTEMD_EXEC_PID",
    "VSCODE_*",
    "GNOME_*",
    "KONSOLE_*",
    "KITTY_*",
    "ALACRITTY_*",
    "WEZTERM_*",
    "CULPRIT_*",
};

static bool is_of_terminal(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(TERMINAL_VARIABLES); at++) {
        if (text_glob(TERMINAL_VARIABLES[at], name)) {
            return true;
        }
    }
    return false;
}

struct hash builder_environment(const struct job *job)
{
    struct doc *lasting = doc_new_map();
    DOC_EACH_MEMBER (variable, doc_get(job->local, "environment")) {
        if (!is_of_terminal(variable.key)) {
            doc_set(lasting, variable.key, variable.value);
        }
    }
    struct hash hash = hash_doc(lasting);
    doc_free(lasting);
    return hash;
}

void builder_note(const struct task *task, struct doc *observation)
{
    const struct job *job = task->job;
    if (!doc_get(job_recipe(job, task_pool(task)), "build")) {
        return;
    }
    if (job->engine->local) {
        struct hash environment = builder_environment(job);
        doc_set_text(observation, "builder", environment.hex);
    } else {
        doc_set_text(observation, "builder", doc_text(task->agent->traits, "host"));
    }
}
