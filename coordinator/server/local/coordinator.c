#include "coordinator/server/local/local.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/engine/lifecycle.h"
#include "coordinator/server/daemon/daemon.h"
#include "coordinator/server/daemon/listener.h"
#include "coordinator/server/local/folder.h"
#include "coordinator/server/local/local_agents.h"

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
