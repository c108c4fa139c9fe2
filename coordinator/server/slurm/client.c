#include "coordinator/server/slurm/client.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/spawn_posix.h"
#include "common/text.h"

enum {
    TIME_LIMIT_MS = 60 * 1000,
    ORPHAN_SECONDS = 10 * 60,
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
static const char *const DROPPED[] = {
    "SQUEUE_", "SCANCEL_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=", NULL};

static bool within_limits(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                          struct error *error)
{
    (void)silent_ms;
    if (output_bytes > MAX_OUTPUT_BYTES) {
        return error_set(error, ERROR_INPUT, "Slurm printed more than the limit of %d MiB",
                         MAX_OUTPUT_BYTES >> 20);
    }
    return taken_ms <= TIME_LIMIT_MS ||
           error_set(error, ERROR_UNREACHABLE, "Slurm did not answer within %d seconds",
                     TIME_LIMIT_MS / 1000);
}

/* A failed squeue must never pass for an empty queue, which would revoke every key. */
static bool run(const char *const *words, const struct buffer *input, struct buffer *out,
                struct error *error)
{
    struct spawn program = {.words = words,
                            .dropped = DROPPED,
                            .variables = (const char *const[]){"SLURM_TIME_FORMAT=%s", NULL}};
    struct spawn_capture capture = {.input = input, .within_limits = within_limits, .out = out};
    bool ok = spawn_run(program, &capture, error);
    struct buffer *said = &capture.err;
    if (ok && capture.status != 0) {
        for (size_t i = 0; i < said->size; i++) {
            if (said->bytes[i] == '\n') {
                said->bytes[i] = i + 1 < said->size ? ' ' : '\0';
            }
        }
        ok = error_set(error, ERROR_FAILED, "%s failed: %.600s", words[0],
                       said->size ? said->bytes : "it gave no reason");
    }
    buffer_clear(said);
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
