#include "coordinator/server/local/local_agents.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/agents.h"
#include "coordinator/server/local/folder.h"
#include "coordinator/server/local/local.h"

#define AGENT_PROGRAM "culprit-agent"

enum {
    /* An agent may find its folder locked by a forerunner that is still on its way out. */
    MOST_FALSE_STARTS = 12,
    STOP_PATIENCE_MS = 10000
};

struct hand {
    char name[MEMBER_NAME_BYTES];
    pid_t process; /* 0 while it does not run. */
    bool connected;
    int false_starts;
    int64_t started_ms;
};

struct local_agents {
    struct engine *engine;
    struct key_file lab;
    struct hand hands[LOCAL_MAX_AGENTS];
    size_t count;
};

struct local_agents *local_agents_new(struct engine *engine, const struct key_file *lab)
{
    struct local_agents *local_agents = memory_new(sizeof *local_agents);
    local_agents->engine = engine;
    local_agents->lab = *lab;
    return local_agents;
}

static char *key_path(const struct local_agents *local_agents, const struct hand *hand)
{
    return text_format("%s/agents/%s.key", local_agents->engine->folder, hand->name);
}

static bool enroll(struct local_agents *local_agents, struct error *error)
{
    struct hand *hand = &local_agents->hands[local_agents->count];
    snprintf(hand->name, sizeof hand->name, "local-%zu", local_agents->count + 1);
    struct key_file key = local_agents->lab;
    key.secret = key_new_secret();
    snprintf(key.kind, sizeof key.kind, "agent");
    snprintf(key.name, sizeof key.name, "%s", hand->name);
    char *folder = text_format("%s/agents", local_agents->engine->folder);
    char *path = key_path(local_agents, hand);
    bool ok = files_make_folder(folder, error) && key_file_write(path, &key, error);
    free(path);
    free(folder);
    if (ok) {
        struct member member = {.kind = MEMBER_AGENT,
                                .key = key_public(&key.secret),
                                .pool = ENGINE_LOCAL_POOL,
                                .builds = true,
                                .benches = true};
        memcpy(member.name, hand->name, sizeof member.name);
        members_add(&local_agents->engine->members, &member);
        agents_follow_members(local_agents->engine);
        local_agents->count++;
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

static bool start(struct local_agents *local_agents, struct hand *hand, struct error *error)
{
    char *program = agent_program();
    char *key = key_path(local_agents, hand);
    char *work = text_format("%s/agents/%s", local_agents->engine->folder, hand->name);
    struct number_key parent = engine_key(getpid());
    /* The commands are the user's own, and keep all the user's rights. */
    char *arguments[] = {program,     key,      "--work",   work,           "--parent",
                         parent.text, "--host", hand->name, "--unconfined", NULL};
    /* What the coordinator ignores, benchmarks would inherit. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int result = posix_spawnp(&hand->process, program, NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    if (result != 0) {
        hand->process = 0;
        error_fill(error, ERROR_MACHINE, "cannot start %s: %s; install it beside `culprit`",
                   program, strerror(result));
    }
    hand->connected = false;
    hand->started_ms = clock_steady_ms();
    free(work);
    free(key);
    free(program);
    return result == 0;
}

static void check_on(struct local_agents *local_agents, struct hand *hand, struct agent *agent)
{
    int status = 0;
    hand->connected |= hand->process && agent->seen_ms != 0;
    if (hand->process && waitpid(hand->process, &status, WNOHANG) == hand->process) {
        log_warning("agent-ended", "agent=%s status=%d", hand->name, status);
        hand->process = 0;
        hand->false_starts = hand->connected ? 0 : hand->false_starts + 1;
        /* A task is left with it, so that its return counts as a fault. */
        if (!agent->task) {
            agents_note_gone(local_agents->engine, agent);
        }
    }
}

static bool keep_running(struct local_agents *local_agents, struct hand *hand, struct error *error)
{
    if (hand->false_starts >= MOST_FALSE_STARTS) {
        hand->false_starts = 0;
        return error_set(error, ERROR_MACHINE, "the local agent keeps ending; see %s/" LOCAL_LOG,
                         local_agents->engine->folder);
    }
    bool too_soon = hand->started_ms && clock_steady_ms() - hand->started_ms < ENGINE_TICK_MS;
    return hand->process || too_soon || start(local_agents, hand, error);
}

bool local_agents_provide(struct local_agents *local_agents, size_t count, struct error *error)
{
    bool ok = true;
    while (ok && local_agents->count < count && local_agents->count < LOCAL_MAX_AGENTS) {
        ok = enroll(local_agents, error);
    }
    for (size_t at = 0; ok && at < local_agents->count; at++) {
        struct hand *hand = &local_agents->hands[at];
        struct agent *agent = agents_find(local_agents->engine, hand->name);
        check_on(local_agents, hand, agent);
        if (count > 0 && agent->drained != (at >= count)) {
            agents_drain(local_agents->engine, agent, at >= count);
        }
        ok = at >= count || keep_running(local_agents, hand, error);
    }
    return ok;
}

void local_agents_free(struct local_agents *local_agents)
{
    for (size_t at = 0; at < local_agents->count; at++) {
        if (local_agents->hands[at].process) {
            kill(local_agents->hands[at].process, SIGTERM);
        }
    }
    int64_t deadline_ms = clock_steady_ms() + STOP_PATIENCE_MS;
    for (size_t at = 0; at < local_agents->count; at++) {
        pid_t process = local_agents->hands[at].process;
        while (process && waitpid(process, NULL, WNOHANG) == 0) {
            if (clock_steady_ms() > deadline_ms) {
                kill(process, SIGKILL);
            }
            clock_sleep_ms(1);
        }
    }
    free(local_agents);
}
