#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/stages.h"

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

struct hash binding_environment(const struct job *job)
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

/* What a binding points to until the spec has a copy. */
struct draft {
    struct doc *recipe;
    struct hash environment, family;
};

static const struct agent *find_or_wait(struct job *job, const char *pool, enum scheduler_kind role,
                                        const char *platform)
{
    const struct agent *agent = agents_typical(job->engine, pool, role, platform);
    job->waiting_pool = agent ? NULL : text_copy(pool);
    return agent;
}

static bool bind_pool(struct job *job, struct pool_binding *binding, struct draft *draft,
                      struct error *error)
{
    const struct engine_policy *policy = &job->engine->policy;
    binding->bench_pool = policy->has_projects ? binding->pool : ENGINE_LOCAL_POOL;
    const struct agent *bencher = find_or_wait(job, binding->bench_pool, SCHEDULER_MEASURE, NULL);
    if (!bencher) {
        return true;
    }
    binding->os = bencher->traits.os;
    binding->platform = bencher->traits.platform;
    binding->recipe = draft->recipe = pinning_recipe(&job->spec, binding->os, binding->pool, error);
    if (!binding->recipe) {
        return false;
    }

    binding->build_pool = policy->has_projects
                              ? doc_text_or(binding->recipe, "build_pool", binding->pool)
                              : ENGINE_LOCAL_POOL;
    bool builds_there = text_equal(binding->build_pool, binding->bench_pool);
    const struct agent *builder = find_or_wait(job, binding->build_pool, SCHEDULER_BUILD,
                                               builds_there ? binding->platform : NULL);
    if (!builder) {
        return true;
    }
    binding->build_platform = builder->traits.platform;
    binding->toolchain = doc_text_or(job->local, "toolchain", builder->traits.toolchain);
    if (policy->user_environment &&
        (doc_get(binding->recipe, "build") || doc_get(binding->recipe, "install"))) {
        draft->environment = binding_environment(job);
        binding->environment = draft->environment.hex;
    }

    const struct doc *files = doc_get(doc_get(job->spec.pinned_files, binding->pool), binding->os);
    const char *problem = doc_text(files, "error");
    binding->with = job->spec.request.with ? job->spec.request.with : doc_text(files, "blob");
    draft->family = pool_binding_family(binding, &job->spec.pins);
    binding->family = draft->family.hex;
    return !problem || error_set(error, ERROR_INPUT, "the project's `with`: %s", problem);
}

bool binding_choose(struct job *job, struct error *error)
{
    free(job->waiting_pool);
    job->waiting_pool = NULL;
    size_t count = job->spec.pool_count;
    struct pool_binding *bindings = memory_copy(job->spec.pools, count * sizeof *bindings);
    struct draft *drafts = memory_array(count, sizeof *drafts);
    bool ok = true;
    for (size_t at = 0; at < count && ok && !job->waiting_pool; at++) {
        ok = bind_pool(job, &bindings[at], &drafts[at], error);
    }
    if (ok && !job->waiting_pool) {
        job_spec_bind(&job->spec, bindings);
        job_save_spec(job);
    }
    for (size_t at = 0; at < count; at++) {
        doc_free(drafts[at].recipe);
    }
    free(drafts);
    free(bindings);
    job_touch(job, false);
    return ok;
}
