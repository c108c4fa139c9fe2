#include "coordinator/server/local/local.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/spawn_posix.h"
#include "common/text.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/engine/agents.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/server/daemon/daemon.h"
#include "coordinator/server/daemon/listener.h"
#include "coordinator/server/local/folder.h"

/* The agents that a local coordinator starts, each with a fresh key and a work folder that lasts.
 */

struct local_agents;

#define AGENT_PROGRAM "culprit-agent"

enum {
    /* An agent may find its folder locked by a forerunner that is still on its way out. */
    MOST_FALSE_STARTS = 12,
    STOP_PATIENCE_MS = 10000
};

struct local_agent {
    char name[MEMBER_NAME_BYTES];
    pid_t process; /* 0 while it does not run. */
    bool connected;
    int false_starts;
    int64_t started_ms;
};

struct local_agents {
    struct engine *engine;
    struct key_file lab;
    struct local_agent items[LOCAL_MAX_AGENTS];
    size_t count;
};

/* `lab` has the address and the lab's public key. */
static struct local_agents *local_agents_new(struct engine *engine, const struct key_file *lab)
{
    struct local_agents *agents = memory_new(sizeof *agents);
    agents->engine = engine;
    agents->lab = *lab;
    return agents;
}

static char *key_path(const struct local_agents *agents, const struct local_agent *local)
{
    return text_format("%s/agents/%s.key", agents->engine->folder, local->name);
}

static bool enroll(struct local_agents *agents, struct error *error)
{
    struct local_agent *local = &agents->items[agents->count];
    snprintf(local->name, sizeof local->name, "local-%zu", agents->count + 1);
    struct key_file key = agents->lab;
    key.secret = key_new_secret();
    snprintf(key.kind, sizeof key.kind, "agent");
    snprintf(key.name, sizeof key.name, "%s", local->name);
    char *folder = text_format("%s/agents", agents->engine->folder);
    char *path = key_path(agents, local);
    bool ok = files_make_folder(folder, error) && key_file_write(path, &key, error);
    free(path);
    free(folder);
    if (ok) {
        struct member member = {.kind = MEMBER_AGENT,
                                .key = key_public(&key.secret),
                                .pool = ENGINE_LOCAL_POOL,
                                .builds = true,
                                .benches = true};
        memcpy(member.name, local->name, sizeof member.name);
        members_add(&agents->engine->members, &member);
        agents_follow_members(agents->engine);
        agents->count++;
    }
    return ok;
}

/* The one beside this program, or else the one on PATH. The caller frees it. */
static char *agent_program(void)
{
    char *own = files_own_program();
    const char *slash = own ? strrchr(own, '/') : NULL;
    char *beside = slash ? text_format("%.*s/" AGENT_PROGRAM, (int)(slash - own), own) : NULL;
    free(own);
    if (beside && files_exist(beside)) {
        return beside;
    }
    free(beside);
    return text_copy(AGENT_PROGRAM);
}

static bool start(struct local_agents *agents, struct local_agent *local, struct error *error)
{
    char *program = agent_program();
    char *key = key_path(agents, local);
    char *work = text_format("%s/agents/%s", agents->engine->folder, local->name);
    struct number_key parent = engine_key(getpid());
    struct quantity cache_size = quantity_size(
        doc_integer(agents->engine->settings, "cache_size", 0) / (int64_t)agents->count);
    /* The commands are the user's own, and keep all the user's rights. */
    const char *words[] = {program,         key,      "--work",    work,           "--parent",
                           parent.text,     "--host", local->name, "--unconfined", "--cache-size",
                           cache_size.text, NULL};
    pid_t process = spawn_start((struct spawn){.words = words});
    if (process < 0) {
        error_fill(error, ERROR_MACHINE, "cannot start %s: %s; install it beside `culprit`",
                   program, strerror(errno));
    }
    local->process = process < 0 ? 0 : process;
    local->connected = false;
    local->started_ms = clock_steady_ms();
    free(work);
    free(key);
    free(program);
    return process > 0;
}

static void check_on(struct local_agents *agents, struct local_agent *local, struct agent *agent)
{
    int status = 0;
    local->connected |= local->process && agent->seen_ms != 0;
    if (local->process && waitpid(local->process, &status, WNOHANG) == local->process) {
        log_warning("agent-ended", "agent=%s status=%d", local->name, status);
        local->process = 0;
        local->false_starts = local->connected ? 0 : local->false_starts + 1;
        /* A task is left with it, so that its return counts as a fault. */
        if (!agent->task) {
            agents_note_gone(agents->engine, agent);
        }
    }
}

static bool keep_running(struct local_agents *agents, struct local_agent *local,
                         struct error *error)
{
    if (local->false_starts >= MOST_FALSE_STARTS) {
        local->false_starts = 0;
        return error_set(error, ERROR_MACHINE, "the local agent keeps ending; see %s/" LOCAL_LOG,
                         agents->engine->folder);
    }
    bool too_soon = local->started_ms && clock_steady_ms() - local->started_ms < ENGINE_TICK_MS;
    return local->process || too_soon || start(agents, local, error);
}

/* Makes this many agents take tasks, starting those that are missing. False if one cannot be kept
 * running. */
static bool local_agents_provide(struct local_agents *agents, size_t count, struct error *error)
{
    bool ok = true;
    while (ok && agents->count < count && agents->count < LOCAL_MAX_AGENTS) {
        ok = enroll(agents, error);
    }
    for (size_t at = 0; ok && at < agents->count; at++) {
        struct local_agent *local = &agents->items[at];
        struct agent *agent = agents_find(agents->engine, local->name);
        check_on(agents, local, agent);
        if (count > 0 && agent->drained != (at >= count)) {
            agents_drain(agents->engine, agent, at >= count);
        }
        ok = at >= count || keep_running(agents, local, error);
    }
    return ok;
}

/* Stops the agents and waits for them. */
static void local_agents_free(struct local_agents *agents)
{
    for (size_t at = 0; at < agents->count; at++) {
        if (agents->items[at].process) {
            kill(agents->items[at].process, SIGTERM);
        }
    }
    int64_t deadline_ms = clock_steady_ms() + STOP_PATIENCE_MS;
    for (size_t at = 0; at < agents->count; at++) {
        if (agents->items[at].process) {
            spawn_reap(agents->items[at].process, deadline_ms);
        }
    }
    free(agents);
}

struct local_server {
    struct daemon *daemon;
    struct local_agents *local_agents;
    struct lock *clients_lock; /* The lock LOCAL_CLIENTS, once it has decided to stop. */
};

static bool is_abandoned(const struct job *job)
{
    pid_t owner = (pid_t)doc_integer(job->local, "owner", 0);
    return owner > 0 && !job->stopping && kill(owner, 0) != 0 && errno == ESRCH;
}

static void provide_agents(struct local_server *server)
{
    struct engine *engine = server->daemon->engine;
    int64_t wanted = 0;
    TABLE_EACH (entry, &engine->jobs) {
        int64_t agents = doc_integer(((struct job *)entry->value)->local, "agents", 1);
        wanted = agents > wanted ? agents : wanted > 0 ? wanted : 1;
    }
    struct error error;
    if (!local_agents_provide(server->local_agents, (size_t)wanted, &error)) {
        TABLE_EACH (entry, &engine->jobs) {
            lifecycle_fail(entry->value, &error);
        }
    }
}

static bool leave_if_unneeded(void *context)
{
    struct local_server *server = context;
    struct engine *engine = server->daemon->engine;
    if (!server->clients_lock && engine->jobs.count == 0) {
        server->clients_lock =
            local_lock(engine->folder, LOCAL_CLIENTS, LOCK_EXCLUSIVE, false, &(struct error){0});
    }
    if (server->clients_lock) {
        daemon_stop(server->daemon);
    }
    return server->clients_lock != NULL;
}

static void on_job_changed(void *context, const struct doc *head)
{
    if (doc_text_is(head, "status", "queued")) {
        provide_agents(context);
    }
}

static void on_tick(void *context)
{
    struct local_server *server = context;
    struct engine *engine = server->daemon->engine;
    TABLE_EACH (entry, &engine->jobs) {
        if (is_abandoned(entry->value)) {
            job_signal(entry->value, JOB_SIGNAL_PAUSE);
        }
    }
    provide_agents(server);
    /* If the state folder has been deleted, no result could be kept. */
    if (!leave_if_unneeded(server) && !files_exist(engine->folder)) {
        daemon_stop(server->daemon);
    }
}

static bool admit_user(struct engine *engine, struct key_file *key, struct error *error)
{
    const struct passwd *account = getpwuid(getuid());
    bool named = account && member_name_check("a user", account->pw_name, error);
    struct member user = {.kind = MEMBER_USER, .team = "local", .admin = true};
    snprintf(user.name, sizeof user.name, "%s", named ? account->pw_name : "me");
    key->secret = key_new_secret();
    user.key = key_public(&key->secret);
    members_add(&engine->members, &user);

    snprintf(key->kind, sizeof key->kind, "user");
    snprintf(key->name, sizeof key->name, "%s", user.name);
    char *path = text_format("%s/" LOCAL_KEY, engine->folder);
    bool ok = key_file_write(path, key, error);
    free(path);
    return ok;
}

/* Closing the pipe is what lets the command that started this go on. */
static void report(const struct error *error)
{
    if (error) {
        printf("%s %s", error_kind_name(error->kind), error->message);
    } else {
        printf("ready");
    }
    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static bool run(struct daemon *daemon, const struct key_file *key, struct lock *running)
{
    struct local_server server = {.daemon = daemon,
                                  .local_agents = local_agents_new(daemon->engine, key)};
    daemon->service->release = leave_if_unneeded;
    daemon->service->release_context = &server;
    engine_observe(daemon->engine, (struct engine_observer){.job_changed = on_job_changed,
                                                            .tick = on_tick,
                                                            .context = &server});
    bool healthy = daemon_run(daemon);
    if (!healthy) {
        log_error("store-failed", "%s", daemon->failure.message);
    }
    local_agents_free(server.local_agents);
    daemon_free(daemon);
    lock_release(running);
    lock_release(server.clients_lock);
    return healthy;
}

int local_serve(const char *state_folder)
{
    struct error error;
    struct doc *settings = settings_default();
    struct daemon_options options = {.folder = state_folder,
                                     .settings = settings,
                                     .address = "tcp://127.0.0.1:*",
                                     .secret = key_new_secret(),
                                     .local = true};
    struct lock *running = local_lock(state_folder, LOCAL_RUNNING, LOCK_EXCLUSIVE, true, &error);
    int64_t cache_bytes = 0;
    bool sized = running && local_cache_bytes(&cache_bytes, &error);
    doc_set_integer(settings, "cache_size", cache_bytes / 2); /* The agents have the other half. */
    struct daemon *daemon = sized ? daemon_new(&options, &error) : NULL;
    doc_free(settings);
    struct key_file key = {.lab = key_public(&options.secret)};
    if (daemon) {
        snprintf(key.address, sizeof key.address, "%s", listener_address(daemon->listener));
    }
    if (!daemon || !admit_user(daemon->engine, &key, &error)) {
        report(&error);
        if (daemon) {
            daemon_free(daemon);
        }
        lock_release(running);
        return error_exit_code(&error);
    }
    report(NULL);
    return run(daemon, &key, running) ? 0 : error_exit_code(&(struct error){.kind = ERROR_MACHINE});
}
