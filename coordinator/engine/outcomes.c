#include "coordinator/engine/outcomes.h"

#include <math.h>

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/blocks.h"
#include "coordinator/engine/builder.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/cache.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/planning.h"
#include "coordinator/store/evidence.h"

enum {
    OBSERVATION_LOG_BYTES = 4 << 10,
    GOOD_LOG_BYTES = 8 << 10,
    BAD_LOG_BYTES = 64 << 10,
    LIVE_LOG_BYTES = 4 << 10,
    /* An agent keeps 64 KiB, less the rest of a line that it has cut. */
    CUT_LOG_BYTES = 63 << 10,
    MAX_TASK_SECONDS = 100 * 24 * 3600,
    MAX_KILLS = 3,
};

struct reading {
    struct engine *engine;
    char *agent;
    struct callback callback;
    struct block_report report;
    struct doc *observations;
    struct error error;
};

static struct doc *tail_of(const struct buffer *log, size_t limit_bytes)
{
    size_t skipped = log->size > limit_bytes ? log->size - limit_bytes : 0;
    struct buffer text = {0};
    if (skipped || log->size >= CUT_LOG_BYTES) {
        buffer_add_text(&text, "[The start of this log was not kept.]\n");
    }
    buffer_add(&text, buffer_text(log) + skipped, log->size - skipped);
    struct doc *tail = doc_new_text_part(buffer_text(&text), text.size);
    buffer_clear(&text);
    return tail;
}

/* Leaves the last `limit_bytes`, masked. */
static void mask_log(const struct job *job, struct buffer *log, size_t limit_bytes)
{
    size_t skipped = log->size > limit_bytes ? log->size - limit_bytes : 0;
    struct doc *text = doc_new_text_part(buffer_text(log) + skipped, log->size - skipped);
    char *masked = secrets_mask(&job->secrets, doc_as_text(text), SECRETS_OUTPUT);
    buffer_truncate(log, 0);
    buffer_add_text(log, masked);
    free(masked);
    doc_free(text);
}

void outcomes_note_log(struct task *task, const char *latest)
{
    struct buffer log = {0};
    buffer_add_text(&log, latest);
    mask_log(task->job, &log, LIVE_LOG_BYTES);
    if (log.size > 0 && !text_equal(buffer_text(&log), task->log)) {
        free(task->log);
        task->log = buffer_release(&log);
        job_touch(task->job, false);
    }
    buffer_clear(&log);
}

static double seconds_of(const struct doc *result)
{
    return fmin(fmax(doc_number(result, "seconds", 0), 0), MAX_TASK_SECONDS);
}

static void bill(struct job *job, const char *what, size_t count, double seconds)
{
    struct doc *cost = doc_get(job->head, "cost");
    doc_set_integer(cost, what, doc_integer(cost, what, 0) + (int64_t)count);
    doc_set_number(cost, "machine_seconds", doc_number(cost, "machine_seconds", 0) + seconds);
    job_touch(job, true);
}

static void log_build(const struct task *task, const struct doc *result, const struct buffer *log)
{
    bool built = doc_text_is(result, "outcome", "built");
    struct doc *entry = doc_new_map();
    doc_set_text(entry, "kind", "build");
    doc_set_text(entry, "commit", doc_text_or(task->task_spec, "shown", doc_text(task->task_spec, "commit")));
    doc_set_text(entry, "agent", task->agent->member.name);
    doc_set(entry, "outcome", doc_get(result, "outcome"));
    struct doc *tail = tail_of(log, built ? GOOD_LOG_BYTES : BAD_LOG_BYTES);
    const char *reason = built ? "" : doc_text_or(result, "reason", "");
    doc_set_format(entry, "text", "%s%s%.1000s", doc_as_text(tail),
                   *reason && log->size && !text_ends(doc_as_text(tail), "\n") ? "\n" : "", reason);
    doc_free(tail);
    job_log_take(task->job, entry);
}

/* A machine that lacks a library breaks every commit, so a failure needs a second opinion unless
 * that machine has built for this job before. */
static bool deserves_recheck(const struct task *task)
{
    const struct job *job = task->job;
    return !job->engine->local && !task->rechecked &&
           !doc_has_text(job->builders, task->agent->member.name) && task_machines(task) > 1;
}

static void take_build(struct task *task, const struct doc *result, const struct buffer *log,
                       bool lasting)
{
    bool built = doc_text_is(result, "outcome", "built");
    struct doc *observation = doc_new_map();
    doc_update_only(observation, result,
                    (const char *const[]){"outcome", "content", "reason", "installed", NULL});
    doc_set_number(observation, "seconds", seconds_of(result));
    doc_set_text(observation, "agent", task->agent->member.name);
    builder_note(task, observation);
    if (!built) {
        doc_set_take(observation, "log", tail_of(log, OBSERVATION_LOG_BYTES));
    }
    leases_finish(task);
    builds_conclude(task, observation, built ? doc_text(result, "artifact") : NULL, lasting);
    doc_free(observation);
}

static void report_build(struct task *task, const struct doc *result, const struct buffer *log)
{
    struct engine *engine = task->job->engine;
    bool built = doc_text_is(result, "outcome", "built");
    bool broken = doc_text_is(result, "outcome", "broken");
    if (built && (blobs_size(engine->blobs, doc_text(result, "artifact")) < 0 ||
                  !text_is_hex(doc_text(result, "content"), HASH_DIGITS))) {
        leases_fault(engine, task->agent, "the artifact did not arrive");
        return;
    }
    log_build(task, result, log);
    bill(task->job, "builds", 1, seconds_of(result));
    if (broken && deserves_recheck(task)) {
        task->rechecked = true;
        leases_pass_on(engine, task->agent);
    } else {
        take_build(task, result, log, built || broken);
    }
}

static void take_observations(struct task *task, const struct doc *observations, bool failure)
{
    struct job *job = task->job;
    struct observation_origin origin = {.task = task->id, .attempt = task->attempt, .failure = failure};
    DOC_EACH (observation, observations) {
        store_add_observation(job->engine->store, job->id, observation, origin);
        planning_tell_take(job, doc_share(observation));
        origin.task = 0;
    }
    leases_finish(task);
    task_remove(task);
    job_advance(job);
}

static void report_harness(struct task *task, const char *reason, const struct buffer *log)
{
    struct doc *entry = doc_new_map();
    doc_set_text(entry, "kind", "harness");
    doc_set_text(entry, "agent", task->agent->member.name);
    doc_set_text(entry, "outcome", "failed");
    doc_set_take(entry, "text", tail_of(log, BAD_LOG_BYTES));
    job_log_take(task->job, entry);

    struct doc *observations = doc_new_list();
    struct doc *observation = doc_add_map(observations);
    doc_set_text(observation, "kind", "fatal");
    doc_set_text(observation, "reason", reason);
    doc_set_take(observation, "log", tail_of(log, OBSERVATION_LOG_BYTES));
    take_observations(task, observations, true);
    doc_free(observations);
}

/* Where the harness has worked for this job, or may on another machine, this one is to blame. */
static void recheck_harness(struct task *task, const char *reason, const struct buffer *log)
{
    struct job *job = task->job;
    if (!job->engine->local && !task->rechecked && task_machines(task) > 1) {
        task->rechecked = true;
        leases_fault(job->engine, task->agent, reason);
    } else {
        report_harness(task, reason, log);
    }
}

/* For this job only: another may find the commit buildable. */
static void step_around(struct task *task, const char *reason)
{
    struct buffer no_log = {0};
    struct doc *result = doc_new_map();
    doc_set_text(result, "outcome", "broken");
    doc_set_text(result, "reason", reason);
    log_build(task, result, &no_log);
    take_build(task, result, &no_log, false);
    doc_free(result);
}

void outcomes_lack_source(struct task *task, bool harness, const char *reason)
{
    char *masked = secrets_mask(&task->job->secrets, reason, SECRETS_MESSAGE);
    if (harness) {
        report_harness(task, masked, &(struct buffer){0});
    } else {
        step_around(task, masked);
    }
    free(masked);
}

/* Where other commits build, one that no machine has the memory for should not stop the job. */
static bool is_killed_everywhere(const struct task *task)
{
    const struct job *job = task->job;
    return task->kills >= MAX_KILLS && task->kills > task->faults && doc_count(job->builders) > 0 &&
           !builds_is_endpoint(job, doc_text(task->task_spec, "commit")) && leases_tried_widely(task);
}

static void report_fault(struct task *task, const struct doc *result, const char *reason)
{
    struct engine *engine = task->job->engine;
    task->kills += task_builds(task) && doc_flag(result, "killed");
    if (is_killed_everywhere(task)) {
        char *why =
            text_format("the build was killed each of the %d times; it may need more memory "
                        "than the machines have",
                        task->kills);
        step_around(task, why);
        free(why);
        return;
    }
    /* No machine could do a task whose blob has rotted here. */
    if (task->faults == 0) {
        cache_inspect(engine, task->blobs);
    }
    leases_fault(engine, task->agent, reason);
}

/* Gives whether a launch failed. */
static bool note_launches(struct task *task, const struct doc *block)
{
    struct job *job = task->job;
    const char *agent = task->agent->member.name;
    bool failed = false;
    DOC_EACH (launch, doc_get(block, "launches")) {
        if (doc_text_is(launch, "status", "ok")) {
            continue;
        }
        failed = true;
        doc_set_text(job->failed_on, doc_text(launch, "commit"), agent);
        struct doc *entry = doc_new_map();
        doc_set_text(entry, "kind", "launch");
        doc_set(entry, "commit", doc_get(launch, "commit"));
        doc_set_text(entry, "agent", agent);
        doc_set(entry, "outcome", doc_get(launch, "status"));
        doc_set_format(entry, "text", "%s\n%s", doc_text_or(launch, "log", ""),
                       doc_text_or(launch, "reason", ""));
        job_log_take(job, entry);
    }
    return failed;
}

static void take_block(struct task *task, const struct reading *reading)
{
    struct engine *engine = reading->engine;
    struct agent *agent = task->agent;
    struct doc *observations = secrets_mask_output(&task->job->secrets, reading->observations);
    struct doc *first = doc_at(observations, 0);
    if (doc_text_is(first, "kind", "block")) {
        doc_update_only(first, agent->traits, (const char *const[]){"host", NULL});
    }
    bool failed = note_launches(task, first);
    bill(task->job, "runs", doc_count(doc_get(first, "launches")),
         seconds_of(reading->report.result));
    bool set_aside = !engine->local && blocks_judge_agent(task, first);
    take_observations(task, observations, failed);
    doc_free(observations);
    if (set_aside) {
        agents_review(engine, agent);
    }
}

static void answer_unheld(struct engine *engine, const struct doc *result, struct callback callback,
                          const struct error *stale)
{
    bool counted = store_has_result(engine->store, doc_integer(result, "task", 0),
                                    doc_integer(result, "attempt", 0));
    callback.answer(callback.context, NULL, counted ? NULL : stale);
}

static void read_block(void *context)
{
    struct reading *reading = context;
    reading->observations = blocks_read(&reading->report, &reading->error);
}

static void after_reading(void *context, bool live)
{
    struct reading *reading = context;
    struct callback callback = reading->callback;
    struct error error = {.kind = ERROR_UNREACHABLE};
    struct task *task =
        live ? leases_renew(reading->engine, reading->agent, reading->report.result, &error) : NULL;
    if (task && reading->observations) {
        take_block(task, reading);
    } else if (task) {
        leases_fault(reading->engine, task->agent, reading->error.message);
    }
    if (live && !task) {
        answer_unheld(reading->engine, reading->report.result, callback, &error);
    } else {
        callback.answer(callback.context, NULL, live ? NULL : &error);
    }
    blocks_clear_report(&reading->report);
    doc_free(reading->observations);
    free(reading->agent);
    free(reading);
}

static void start_reading(struct task *task, const struct doc *result, struct buffer *data,
                          struct callback callback)
{
    struct engine *engine = task->job->engine;
    struct reading *reading = memory_new(sizeof *reading);
    *reading = (struct reading){
        .engine = engine,
        .agent = text_copy(task->agent->member.name),
        .callback = callback,
    };
    reading->report = (struct block_report){
        .agent = reading->agent,
        .task_spec = doc_share(task->task_spec),
        .recipe = doc_share(job_recipe(task->job, task_pool(task))),
        .result = doc_share(result),
        .seconds = seconds_of(result),
        .data = *data,
        .bundle_path = blobs_path(engine->blobs, doc_text(result, "bundle")),
    };
    *data = (struct buffer){0};
    workers_add(engine->workers, (struct work){WORK_QUICK, read_block, after_reading, reading});
}

static bool is_build_outcome(const char *outcome)
{
    return text_equal(outcome, "built") || text_equal(outcome, "broken") ||
           text_equal(outcome, "timeout");
}

void outcomes_report(struct engine *engine, const char *agent, const struct doc *result,
                     struct buffer *data, struct callback callback)
{
    struct error error;
    struct task *task = leases_renew(engine, agent, result, &error);
    if (!task) {
        answer_unheld(engine, result, callback, &error);
        return;
    }
    const char *outcome = doc_text(result, "outcome");
    if (!task_builds(task) && text_equal(outcome, "measured")) {
        start_reading(task, result, data, callback);
        return;
    }
    struct doc *masked = secrets_mask_output(&task->job->secrets, result);
    const char *reason = doc_text_or(masked, "reason", "the agent's result makes no sense");
    mask_log(task->job, data, BAD_LOG_BYTES);
    if (task_builds(task) && is_build_outcome(outcome)) {
        report_build(task, masked, data);
    } else if (text_equal(outcome, "harness-failed")) {
        recheck_harness(task, reason, data);
    } else {
        report_fault(task, masked, reason);
    }
    doc_free(masked);
    callback.answer(callback.context, NULL, NULL);
}
