#include "coordinator/engine/builder.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"

/* These differ between one user's terminals. Leaving one out costs a build now and then. */
static const char *const TERMINAL_VARIABLES[] = {
    "_",       "PWD",       "OLDPWD",   "SHLVL",   "COLUMNS",   "LINES",
    "DISPLAY", "WINDOWID",  "STY",      "TMUX*",   "TERM*",     "*TTY",
    "SSH_*",   "*SESSION*", "VSCODE_*", "GNOME_*", "KONSOLE_*", "CULPRIT_*",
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

static struct hash hash_environment(const struct doc *environment)
{
    struct doc *lasting = doc_new_map();
    DOC_EACH_MEMBER (variable, environment) {
        if (!is_of_terminal(variable.key)) {
            doc_set(lasting, variable.key, variable.value);
        }
    }
    struct hash hash = hash_doc(lasting);
    doc_free(lasting);
    return hash;
}

void builder_note(const struct task *task, struct doc *fact)
{
    const struct job *job = task->job;
    if (!doc_get(job_recipe(job, task_pool(task)), "build")) {
        return;
    }
    if (job->engine->local) {
        struct hash environment = hash_environment(doc_get(job->local, "environment"));
        doc_set_text(fact, "builder", environment.hex);
    } else {
        doc_set_text(fact, "builder", doc_text(task->agent->traits, "host"));
    }
}
