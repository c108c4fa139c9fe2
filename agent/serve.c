#include "agent/serve.h"

#include <inttypes.h>
#include <string.h>
#include <uv.h>

#include "agent/command.h"
#include "agent/platform/platform.h"
#include "agent/task.h"
#include "common/clock.h"
#include "common/environment.h"
#include "common/files.h"
#include "common/key.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"
#include "common/toolchain.h"
#include "common/version.h"

enum {
    FAREWELL_MS = 1000,
    RETRY_MS = 1000,
    NAP_MS = 50,
    TRAITS_LIFE_MS = 60 * 1000, /* A compiler may be upgraded under a running agent. */
};

static void add_if_key(struct doc *paths, const char *path)
{
    struct key_file key;
    if (path && files_status(path).kind == FILE_REGULAR &&
        key_file_read(path, &key, &(struct error){0})) {
        doc_add_text(paths, path);
    }
}

static bool add_neighbour(const char *path, const char *name, void *paths, struct error *error)
{
    (void)error;
    if (text_ends(name, ".key")) {
        add_if_key(paths, path);
    }
    return true;
}

/* Hides the agent's key, the keys that lie beside it or that CULPRIT_LAB names, and those files of
 * the lab that the task names. Fails where the system has no way to. */
static bool secrets_hide(const struct task *task, const char *key_path, struct error *error)
{
    struct doc *paths = doc_new_list();
    DOC_EACH (path, doc_get(task->message, "hide")) {
        if (text_starts(doc_as_text(path), "/")) {
            doc_add(paths, path);
        }
    }
    add_if_key(paths, doc_text(task->environment, "CULPRIT_LAB"));
    char *real = files_real_path(key_path);
    char *slash = real ? strrchr(real, '/') : NULL;
    if (slash) {
        doc_add_text(paths, real);
        slash[slash == real] = '\0';
        files_each(real, add_neighbour, paths, error);
    }
    bool ok = platform_hide(paths, error);
    free(real);
    doc_free(paths);
    return ok;
}

struct agent {
    const struct options *options;
    struct key_file key;
    struct cache *cache;
    struct link *link;
    struct doc *environment;
    struct doc *greeting; /* The body of `next`. */
    int64_t traits_ms;
    int64_t deadline_ms; /* Of the wait under way, or 0. */
    bool leaving;
    bool warned_of_keys;
};

static bool is_past(int64_t deadline_ms)
{
    return deadline_ms && clock_steady_ms() >= deadline_ms;
}

static int64_t deadline_in(double seconds)
{
    return seconds > 0 ? clock_steady_ms() + (int64_t)(seconds * 1000) : 0;
}

static bool stop_waiting(void *context)
{
    const struct agent *agent = context;
    return is_past(agent->deadline_ms) || (!agent->leaving && lease_interrupted());
}

static void note_reachable(void *context, bool reachable)
{
    const struct agent *agent = context;
    log_line(reachable ? "info" : "warning", reachable ? "lab-reached" : "lab-unreachable",
             "address=%s", agent->key.address);
}

static void refresh_traits(struct agent *agent)
{
    if (agent->traits_ms && clock_steady_ms() - agent->traits_ms < TRAITS_LIFE_MS) {
        return;
    }
    agent->traits_ms = clock_steady_ms();
    char host[UV_MAXHOSTNAMESIZE] = "unknown";
    uv_os_gethostname(host, &(size_t){sizeof host});
    struct doc *traits = doc_set_map(agent->greeting, "traits");
    doc_set_text(traits, "version", CULPRIT_VERSION);
    doc_set_text(traits, "os", SYSTEM_NAME);
    doc_set_text(traits, "arch", SYSTEM_ARCH);
    doc_set_text(traits, "host", agent->options->host ? agent->options->host : host);
    platform_describe_cpu(traits);
    struct doc *abilities = doc_set_list(traits, "abilities");
    doc_add_text(abilities, "filters");
    doc_add_text(abilities, "profiles");
    doc_add_text(abilities, "steps");
    struct doc *tools = toolchain_tools(agent->environment);
    doc_set_text(traits, "toolchain", toolchain_fingerprint(tools).hex);
    doc_set_take(traits, "tools", tools);
}

static bool perform(struct task *task, struct error *error)
{
    static const struct {
        const char *kind;
        bool (*perform)(struct task *task, struct error *error);
    } KINDS[] = {
        {"build", build_perform},     {"fetch", fetch_perform},      {"list", list_perform},
        {"measure", measure_perform}, {"diagnose", measure_perform}, {"profile", measure_perform},
    };
    const char *kind = doc_text_or(task->message, "kind", "");
    for (size_t at = 0; at < COUNT_OF(KINDS); at++) {
        if (text_equal(kind, KINDS[at].kind)) {
            return harness_prepare(task, error) &&
                   (doc_get(task->result, "outcome") || KINDS[at].perform(task, error));
        }
    }
    return error_set(error, ERROR_MACHINE, "agent " CULPRIT_VERSION " is too old for '%s' tasks",
                     kind);
}

static void declare_fault(struct task *task, const struct error *error)
{
    doc_free(task->result);
    task->result = doc_new_map();
    buffer_clear(&task->data);
    task_end(task, "fault", error->message);
    if (task->killed) {
        doc_set_flag(task->result, "killed", true);
    }
}

static bool send_result(struct task *task, double seconds, struct error *error)
{
    doc_update_only(task->result, task->message, (const char *[]){"task", "attempt", NULL});
    doc_set_number(task->result, "seconds", seconds);
    struct doc *answer = link_call(task->link, "done", task->result, &task->data, error);
    bool counted = answer != NULL;
    doc_free(answer);
    return counted;
}

/* A refused result is reported as a fault. If it were dropped, the task would be repeated for ever.
 */
static bool report(struct task *task, double seconds, struct error *error)
{
    if (send_result(task, seconds, error)) {
        return true;
    }
    if (error->kind != ERROR_INPUT) {
        return false;
    }
    error_prefix(error, "the lab does not take the task's result");
    declare_fault(task, error);
    return send_result(task, seconds, error);
}

static void hide_secrets(struct agent *agent, const struct task *task)
{
    const struct options *options = agent->options;
    struct error error;
    if (options->platform.hides && !secrets_hide(task, options->key_path, &error) &&
        !agent->warned_of_keys) {
        agent->warned_of_keys = true;
        log_warning("keys-exposed", "reason=%s", error.message);
    }
}

/* Fails only if the agent must stop. */
static bool work_on(struct agent *agent, const struct doc *message, struct error *error)
{
    struct task task = {
        .message = message,
        .link = agent->link,
        .cache = agent->cache,
        .environment = agent->environment,
        .preemptible = agent->options->idle_seconds > 0 || agent->options->lifetime_seconds > 0,
        .result = doc_new_map(),
    };
    double start = clock_steady_seconds();
    lease_begin(message);
    platform_stay_awake(true);
    hide_secrets(agent, &task);
    bool ok = perform(&task, error);
    if (!ok && error->kind != ERROR_STALE && error->kind != ERROR_REFUSED) {
        declare_fault(&task, error);
        ok = true;
    }
    /* Before the report, after which another agent of this host may be measuring. */
    cache_trim(agent->cache);
    double seconds = clock_steady_seconds() - start - task.waited_seconds;
    ok = ok && report(&task, seconds, error);
    lease_end();
    platform_stay_awake(false);

    const char *outcome = ok ? doc_text(task.result, "outcome") : "dropped";
    const char *reason = ok ? doc_text_or(task.result, "reason", "") : error->message;
    log_line(text_equal(outcome, "fault") ? "warning" : "info", "task-ended",
             "task=%" PRId64 " job=%" PRId64 " kind=%s outcome=%s seconds=%.3f%s%s",
             doc_integer(message, "task", 0), doc_integer(message, "job", 0),
             doc_text_or(message, "kind", ""), outcome, seconds, *reason ? " reason=" : "", reason);
    task_clear(&task);
    if (platform_is_broken()) {
        return error_set(error, ERROR_MACHINE, "its launcher process was killed; start it again");
    }
    return ok || error->kind != ERROR_REFUSED;
}

/* A coordinator in trouble, as with a full disk, is worth waiting for. */
static bool outwait(struct agent *agent, const struct error *error)
{
    if (error->kind == ERROR_REFUSED || error->kind == ERROR_DENIED) {
        return false;
    }
    if (!stop_waiting(agent)) {
        log_warning("lab-failing", "reason=%s", error->message);
    }
    for (int waited = 0; waited < RETRY_MS && !stop_waiting(agent); waited += NAP_MS) {
        clock_sleep_ms(NAP_MS);
    }
    return true;
}

static bool take_tasks(struct agent *agent, struct error *error)
{
    bool ok = true;
    bool dismissed = false;
    agent->deadline_ms = deadline_in(agent->options->idle_seconds);
    while (ok && !dismissed && !stop_waiting(agent)) {
        refresh_traits(agent);
        doc_set_integer(agent->greeting, "cache_bytes", cache_bytes(agent->cache));
        struct doc *answer = link_call(agent->link, "next", agent->greeting, NULL, error);
        const struct doc *message = doc_get(answer, "task");
        if (message) {
            agent->deadline_ms = 0;
            ok = work_on(agent, message, error);
            agent->deadline_ms = deadline_in(agent->options->idle_seconds);
        } else if (!answer) {
            ok = outwait(agent, error);
        }
        dismissed = doc_flag(answer, "leave");
        doc_free(answer);
    }
    if (ok) {
        log_info("agent-stopping", "reason=%s",
                 dismissed                     ? "dismissed"
                 : platform_stop_requested()   ? "asked"
                 : is_past(agent->deadline_ms) ? "idle"
                                               : "lifetime");
    }
    return ok;
}

/* So that a task under way goes elsewhere now, and not when its lease runs out. */
static void say_farewell(struct agent *agent)
{
    agent->leaving = true;
    agent->deadline_ms = clock_steady_ms() + FAREWELL_MS;
    doc_remove(agent->greeting, "traits");
    doc_free(link_call(agent->link, "leave", agent->greeting, NULL, &(struct error){0}));
}

static bool check_isolation(const struct agent *agent, struct error *error)
{
    const char *account = agent->options->platform.run_as;
    char *key_path = files_real_path(agent->options->key_path);
    bool ok = true;
    if (command_passes_test("-r", key_path)) {
        ok = error_set(error, ERROR_INPUT, "the account %s can read the key; run: chmod 600 %s",
                       account, key_path);
    } else if (command_passes_test("-w", cache_root(agent->cache)) ||
               !command_passes_test("-x", cache_root(agent->cache))) {
        ok = error_set(error, ERROR_INPUT,
                       "the account %s must be able to enter %s, but not to write there", account,
                       cache_root(agent->cache));
    }
    free(key_path);
    return ok;
}

static bool join_lab(struct agent *agent, struct error *error)
{
    const struct options *options = agent->options;
    if (!lease_start(&agent->key, deadline_in(options->lifetime_seconds), error)) {
        return false;
    }
    agent->environment = environment_current();
    agent->greeting = doc_new_map();
    doc_set_text(agent->greeting, "session", hash_random().hex);
    agent->link = link_new(&agent->key, (struct link_options){.interrupted = stop_waiting,
                                                              .on_reachable = note_reachable,
                                                              .context = agent});
    log_info("agent-started", "name=%s version=" CULPRIT_VERSION " address=%s work=%s",
             agent->key.name, agent->key.address, cache_root(agent->cache));
    bool ok = take_tasks(agent, error);
    /* A parent process needs no farewell: it sees the agent end, and may be waiting for that. */
    if (!options->platform.parent && (ok || error->kind == ERROR_MACHINE)) {
        say_farewell(agent);
    }
    lease_finish();
    link_free(agent->link);
    doc_free(agent->greeting);
    doc_free(agent->environment);
    return ok;
}

bool serve(const struct options *options, struct error *error)
{
    struct agent agent = {.options = options};
    if (!key_file_read(options->key_path, &agent.key, error)) {
        return false;
    }
    if (text_equal(agent.key.kind, "user")) {
        return error_set(error, ERROR_INPUT,
                         "%s is a user's key; an agent's comes from `culprit lab enroll DIR agent`",
                         options->key_path);
    }
    /* In this order: the launcher inherits the folder's lock, and holds it while it tidies up. */
    agent.cache = cache_open(options->work, options->cache_bytes, error);
    bool ok = agent.cache && platform_start(&options->platform, error) &&
              platform_make_private(cache_root(agent.cache), error) &&
              cache_prepare(agent.cache, error) &&
              (!options->platform.run_as || check_isolation(&agent, error)) &&
              join_lab(&agent, error);
    platform_finish();
    cache_close(agent.cache);
    return ok;
}
