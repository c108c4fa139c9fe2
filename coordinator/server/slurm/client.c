#include "coordinator/server/slurm/client.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    TIME_LIMIT_MS = 60 * 1000,
    TURN_MS = 10,
    ORPHAN_SECONDS = 10 * 60,
    STREAMS = 3,
    MAX_OUTPUT_BYTES = 64 << 20,
};

/* Its arguments are the folder to work under, then the agent and its options. The key is in the
 * script, which only its owner and Slurm's admins can read, and never in an argument. Slurm signals
 * the agent itself; the shell stays to clean up. A job that is suspended or runs out of memory is
 * killed outright, so each first removes this node's folders whose agent is gone. */
static const char SCRIPT_START[] =
    "#!/bin/sh\n"
    "set -eu\n"
    /* Else an srun in a build or a launch would inherit --export=NONE, and lose its variables. */
    "export SLURM_EXPORT_ENV=ALL\n"
    "remove() { chmod -R u+rwX \"$1\" || :; rm -rf \"$1\" || :; }\n"
    "stem=${1:-${TMPDIR:-/tmp}}/culprit.$(uname -n)\n"
    "for old in \"$stem\".??????; do\n"
    "    lock=$old/work/culprit-agent.lock\n"
    "    if [ ! -L \"$old\" ] && [ -O \"$old\" ] && [ -f \"$lock\" ] && flock -n \"$lock\" true\n"
    "    then remove \"$old\"; fi\n"
    "done\n"
    "folder=$(mktemp -d \"$stem.XXXXXX\")\n"
    "trap 'remove \"$folder\"' EXIT\n"
    "trap : INT TERM\n"
    "chmod 711 \"$folder\"\n"
    "(umask 077 && cat >\"$folder/agent.key\") <<'END_OF_KEY'\n";
static const char SCRIPT_END[] = "END_OF_KEY\n"
                                 "shift\n"
                                 "\"$@\" \"$folder/agent.key\" --work \"$folder/work\"\n";

/* Among a person's defaults, a filter would hide our jobs, which would be taken for ended; and
 * sbatch must submit one job, and return. */
static const char *const DROPPED[] = {"SQUEUE_",      "SCANCEL_",          "SLURM_TIME_FORMAT=",
                                      "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS="};

static const char **environment_for_slurm(void)
{
    const char **kept = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (char **entry = environ; *entry; entry++) {
        if (!text_starts_with_any(*entry, DROPPED, COUNT_OF(DROPPED))) {
            *MEMORY_APPEND(kept, count, capacity) = *entry;
        }
    }
    *MEMORY_APPEND(kept, count, capacity) = "SLURM_TIME_FORMAT=%s";
    *MEMORY_APPEND(kept, count, capacity) = NULL;
    return kept;
}

static bool start(const char *const *words, const int streams[STREAMS], pid_t *child,
                  struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAMS; i++) {
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    }
    const char **environment = environment_for_slurm();
    int failure = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words,
                               (char *const *)environment);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    return failure == 0 || error_set(error, ERROR_MACHINE,
                                     "cannot start %s: %s; the coordinator needs it on its PATH",
                                     words[0], strerror(failure));
}

static bool await(const char *program, pid_t child, int *status, struct error *error)
{
    int64_t deadline_ms = clock_steady_ms() + TIME_LIMIT_MS;
    pid_t ended = 0;
    while ((ended = waitpid(child, status, WNOHANG)) == 0) {
        if (clock_steady_ms() > deadline_ms) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return error_set(error, ERROR_UNREACHABLE, "%s did not answer within %d seconds",
                             program, TIME_LIMIT_MS / 1000);
        }
        clock_sleep_ms(TURN_MS);
    }
    /* A failed squeue must never pass for an empty queue, which would revoke every key. */
    return ended == child || error_set(error, ERROR_MACHINE, "cannot learn how %s ended: %s",
                                       program, strerror(errno));
}

static bool read_back(int stream, struct buffer *out, struct error *error)
{
    char *path = text_format("/dev/fd/%d", stream);
    bool ok = files_read(path, MAX_OUTPUT_BYTES, out, error);
    free(path);
    return ok;
}

static bool pass_on_complaint(const char *program, int stream, struct error *error)
{
    struct buffer said = {0};
    read_back(stream, &said, error);
    for (size_t i = 0; i < said.size; i++) {
        if (said.bytes[i] == '\n') {
            said.bytes[i] = i + 1 < said.size ? ' ' : '\0';
        }
    }
    error_fill(error, ERROR_FAILED, "%s failed: %.600s", program,
               said.size ? said.bytes : "it gave no reason");
    buffer_clear(&said);
    return false;
}

/* The streams are files in memory, so no pipe can fill and no key reaches this machine's disk. */
static bool run(const char *const *words, const struct buffer *input, struct buffer *out,
                struct error *error)
{
    int streams[STREAMS];
    bool ok = true;
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = memfd_create(words[0], MFD_CLOEXEC);
        ok &= streams[i] >= 0;
    }
    ok = ok && (!input || pwrite(streams[0], input->bytes, input->size, 0) == (ssize_t)input->size);
    ok = ok || error_set(error, ERROR_MACHINE, "cannot start %s: %s", words[0], strerror(errno));
    pid_t child = 0;
    int status = 0;
    ok = ok && start(words, streams, &child, error) && await(words[0], child, &status, error) &&
         (status == 0 || pass_on_complaint(words[0], streams[STDERR_FILENO], error)) &&
         (!out || read_back(streams[STDOUT_FILENO], out, error));
    for (int i = 0; i < STREAMS; i++) {
        close(streams[i]);
    }
    return ok;
}

static void add_texts(struct doc *list, const char *const *texts)
{
    for (; *texts; texts++) {
        doc_add_text(list, *texts);
    }
}

static void add_all(struct doc *list, const struct doc *more)
{
    DOC_EACH (item, more) {
        doc_add(list, item);
    }
}

/* The last of an option counts, so the admin's come after our defaults and before what we rely on.
 * By default a job would inherit the coordinator's environment, secrets and all. */
static struct doc *sbatch_words(const struct doc *settings, const char *name)
{
    struct doc *words = doc_new_list();
    add_texts(words,
              (const char *[]){"sbatch", "--export=NONE", "--chdir=/", "--output=/dev/null", NULL});
    if (doc_text(settings, "partition")) {
        add_texts(words, (const char *[]){"--partition", doc_text(settings, "partition"), NULL});
    }
    add_all(words, doc_get(settings, "options"));
    char *minutes = text_format("%.0f", ceil(doc_number(settings, "time_limit", 0) / 60));
    /* The coordinator dismisses idle agents; this is for when it is gone. */
    char *patience = text_format("%.0fs", doc_number(settings, "idle", 0) + ORPHAN_SECONDS);
    add_texts(words,
              (const char *[]){"--exclusive", "--nodes=1", "--no-requeue", "--time", minutes,
                               "--job-name", name, "/dev/stdin", doc_text_or(settings, "work", ""),
                               doc_text(settings, "agent"), "--idle-exit", patience, NULL});
    add_all(words, doc_get(settings, "agent_options"));
    free(patience);
    free(minutes);
    return words;
}

bool client_submit(const struct doc *settings, const struct key_file *key, struct error *error)
{
    struct buffer script = {0};
    buffer_add_text(&script, SCRIPT_START);
    key_file_format(key, &script);
    buffer_add_text(&script, SCRIPT_END);
    struct doc *list = sbatch_words(settings, key->name);
    const char **words = memory_array(doc_count(list) + 1, sizeof(*words));
    DOC_EACH (word, list) {
        words[word_index] = doc_as_text(word);
    }
    bool ok = run(words, &script, NULL, error);
    free(words);
    doc_free(list);
    buffer_clear(&script);
    return ok;
}

/* squeue prints a passing flag, such as SIGNALING, in place of the state that bears it, and
 * `--states=RUNNING` leaves such a job out. So all unfinished jobs are listed, and a state that is
 * not named here counts as waiting. */
static const char *const ENDED_STATES[] = {"COMPLETING", "STAGE_OUT"};
static const char *const RUNNING_STATES[] = {"RUNNING", "RESIZING", "SIGNALING"};
static const char *const SUSPENDED_STATES[] = {"SUSPENDED", "STOPPED"};

static bool is_one_of(const char *state, const char *const *states, size_t count)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= text_equal(state, states[i]);
    }
    return found;
}

static void add_job(char *line, const char *prefix, struct doc *jobs)
{
    const char *name = strsep(&line, "|");
    const char *id = strsep(&line, "|");
    const char *state = strsep(&line, "|");
    const char *end = strsep(&line, "|");
    if (!line || !text_starts(name, prefix) ||
        is_one_of(state, ENDED_STATES, COUNT_OF(ENDED_STATES))) {
        return;
    }
    struct doc *job = doc_set_map(jobs, name);
    doc_set_integer(job, "id", strtoll(id, NULL, 10));
    doc_set_flag(job, "running", is_one_of(state, RUNNING_STATES, COUNT_OF(RUNNING_STATES)));
    doc_set_flag(job, "suspended", is_one_of(state, SUSPENDED_STATES, COUNT_OF(SUSPENDED_STATES)));
    doc_set_integer(job, "ends_ms", strtoll(end, NULL, 10) * 1000);
    doc_set_text(job, "reason", line);
}

struct doc *client_list(const char *prefix, struct error *error)
{
    static const char *const words[] = {
        "squeue", "--me", "--all", "--noheader", "--format=%j|%i|%T|%e|%r", NULL};
    struct buffer out = {0};
    struct doc *jobs = run(words, NULL, &out, error) ? doc_new_map() : NULL;
    for (char *rest = out.bytes; jobs && rest;) {
        add_job(strsep(&rest, "\n"), prefix, jobs);
    }
    buffer_clear(&out);
    return jobs;
}

bool client_cancel(int64_t id, struct error *error)
{
    char *number = text_format("%" PRId64, id);
    bool ok = run((const char *[]){"scancel", "--quiet", number, NULL}, NULL, NULL, error);
    free(number);
    return ok;
}
