#include "coordinator/engine/outcomes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/blobs.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/engine/builds.h"
#include "coordinator/engine/housekeeping.h"
#include "coordinator/engine/leases.h"
#include "coordinator/engine/stages.h"
#include "coordinator/results/results.h"

enum {
    OBSERVATION_LOG_BYTES = 4 << 10,
    GOOD_LOG_BYTES = 8 << 10,
    BAD_LOG_BYTES = 64 << 10,
    LIVE_LOG_BYTES = 4 << 10,
    /* An agent keeps 64 KiB, less the rest of a line that it has cut. */
    CUT_LOG_BYTES = 63 << 10,
    MAX_KILLS = 3,
    MAX_STEP_BYTES = 100,
};

/* Logs. The caller frees what these give. */

static char *mask_end(const struct job *job, const char *bytes, size_t size, size_t limit_bytes)
{
    size_t skipped = size > limit_bytes ? size - limit_bytes : 0;
    struct doc *text = doc_new_text_part(bytes + skipped, size - skipped);
    char *masked = secrets_mask(&job->secrets, doc_as_text(text), SECRETS_OUTPUT);
    doc_free(text);
    return masked;
}

static char *tail_of(const char *log, size_t limit_bytes)
{
    size_t size = strlen(log);
    size_t skipped = size > limit_bytes ? size - limit_bytes : 0;
    bool cut = skipped || size >= CUT_LOG_BYTES;
    return text_format("%s%s", cut ? "[The start of this log was not kept.]\n" : "", log + skipped);
}

void outcomes_note_log(struct task *task, const char *latest, const char *step)
{
    if (step && !text_equal(step, task->step) && strlen(step) <= MAX_STEP_BYTES) {
        free(task->step);
        task->step = text_copy(step);
        job_touch(task->job, false);
    }
    char *log = mask_end(task->job, latest, strlen(latest), LIVE_LOG_BYTES);
    if (*log && !text_equal(log, task->log)) {
        free(task->log);
        task->log = log;
        job_touch(task->job, false);
    } else {
        free(log);
    }
}

/* Builds */

static void log_build(const struct task *task, const struct task_result *result, const char *log)
{
    const struct build_ref *build = &task->spec->build;
    bool built = result->outcome == OUTCOME_BUILT;
    const char *reason = built || !result->reason ? "" : result->reason;
    char *tail = tail_of(log, built ? GOOD_LOG_BYTES : BAD_LOG_BYTES);
    char *text = text_format("%s%s%.1000s", tail,
                             *reason && *log && !text_ends(tail, "\n") ? "\n" : "", reason);
    job_log(task->job, (struct job_log_entry){"build", build->shown ? build->shown : build->commit,
                                              task->agent->member.name,
                                              task_outcome_name(result->outcome), text});
    free(text);
    free(tail);
}

static void take_build(struct task *task, const struct task_result *result, const char *log,
                       bool lasting)
{
    bool built = result->outcome == OUTCOME_BUILT;
    char *tail = built ? NULL : tail_of(log, OBSERVATION_LOG_BYTES);
    struct observation outcome = {
        .agent = task->agent->member.name,
        .seconds = result->seconds,
        .reason = result->reason,
        .log = tail,
        .build = {.outcome = result->outcome,
                  .content = result->content,
                  .installed = result->installed},
    };
    /* The plan is told where it was made, to tell a change of builder from a change of commit. */
    struct hash environment = binding_environment(task->job);
    if (doc_get(task_binding(task)->recipe, "build") && !task->spec->build.prebuilt) {
        outcome.build.builder =
            task->job->engine->policy.user_environment ? environment.hex : task->agent->traits.host;
    }
    leases_finish(task);
    builds_conclude(task, outcome, built ? result->artifact : NULL, lasting);
    free(tail);
}

/* Gives whether the task is to be tried on another machine before its failure is believed. */
static bool begin_recheck(struct task *task)
{
    bool begins =
        task->job->engine->policy.judges_agents && !task->rechecked && task_machines(task) > 1;
    task->rechecked |= begins;
    return begins;
}

static void report_build(struct task *task, const struct task_result *result, const char *log)
{
    struct job *job = task->job;
    if (result->outcome == OUTCOME_BUILT && (blobs_size(job->engine->blobs, result->artifact) < 0 ||
                                             !text_is_hex(result->content, HASH_DIGITS))) {
        leases_fault(task->agent, "the artifact did not arrive");
        return;
    }
    log_build(task, result, log);
    bool prebuilt = task->spec->build.prebuilt;
    job->record.builds += !prebuilt;
    job->record.machine_seconds += result->seconds;
    job_touch(job, true);
    /* A machine that lacks a library breaks every commit, so a failure needs a second opinion
     * unless that machine has built for this job before. */
    if (result->outcome == OUTCOME_BROKEN && !prebuilt &&
        !doc_has_text(job->builders, task->agent->member.name) && begin_recheck(task)) {
        leases_pass_on(task->agent);
    } else {
        /* What has no prebuilt build now may have one in a minute. */
        take_build(task, result, log,
                   prebuilt ? result->outcome == OUTCOME_BUILT
                            : result->outcome != OUTCOME_TIMEOUT);
    }
}

/* For this job only: another may find the commit buildable. */
static void skip_commit(struct task *task, const char *reason)
{
    struct task_result result = {.outcome = OUTCOME_BROKEN, .reason = reason};
    log_build(task, &result, "");
    take_build(task, &result, "", false);
}

/* Failures */

/* Only a task's first observation names it, so that a repeated result is recognised once. */
static void take_observations(struct task *task, const struct doc *observations, bool failure)
{
    struct job *job = task->job;
    struct observation_origin origin = {
        .task = task->id, .attempt = task->attempt, .failure = failure};
    DOC_EACH (observation, observations) {
        store_add_observation(job->engine->store, job->id, observation, origin);
        job_tell(job, observation);
        origin.task = 0;
    }
    leases_finish(task);
    task_remove(task);
}

static void report_harness(struct task *task, const char *reason, const char *log)
{
    char *long_tail = tail_of(log, BAD_LOG_BYTES);
    char *short_tail = tail_of(log, OBSERVATION_LOG_BYTES);
    job_log(task->job,
            (struct job_log_entry){"harness", NULL, task->agent->member.name, "failed", long_tail});
    struct observation fatal = {.kind = OBSERVATION_FATAL, .reason = reason, .log = short_tail};
    struct doc *observations = doc_new_list();
    doc_add_take(observations, observation_encode(&fatal));
    take_observations(task, observations, true);
    doc_free(observations);
    free(short_tail);
    free(long_tail);
}

void outcomes_lack_source(struct task *task, bool harness, const char *reason)
{
    char *masked = secrets_mask(&task->job->secrets, reason, SECRETS_MESSAGE);
    if (harness) {
        report_harness(task, masked, "");
    } else {
        skip_commit(task, masked);
    }
    free(masked);
}

static void report_fault(struct task *task, bool killed, const char *reason)
{
    /* Where other commits build, one that no machine has the memory for should not stop the job. */
    task->kills += task->spec->kind == TASK_BUILD && killed;
    if (task->kills >= MAX_KILLS && task->kills > task->faults &&
        doc_count(task->job->builders) > 0 &&
        !builds_is_endpoint(task->job, task->spec->build.commit) &&
        leases_tried_widely(task, task->agent)) {
        char *why =
            text_format("the build was killed each of the %d times; it may need more memory "
                        "than the machines have",
                        task->kills);
        skip_commit(task, why);
        free(why);
        return;
    }
    /* No machine could do a task whose blob the coordinator's disk has damaged. */
    if (task->faults == 0) {
        housekeeping_inspect_blobs(task->job->engine, task->blobs);
    }
    leases_fault(task->agent, reason);
}

/* Blocks of launches */

/* Gives whether a launch failed. */
static bool log_failed_launches(struct task *task, const struct block_observation *block)
{
    struct job *job = task->job;
    const char *agent = task->agent->member.name;
    bool failed = false;
    for (size_t at = 0; at < block->launch_count; at++) {
        const struct observed_launch *launch = &block->launches[at];
        if (launch->status == LAUNCH_OK) {
            continue;
        }
        failed = true;
        free(table_remove(&job->failed_on, launch->build.commit));
        /* A launch that hangs only sometimes says little about its machine. */
        struct failed_launch *note = memory_new(sizeof *note);
        note->judged = launch->status == LAUNCH_TIMEOUT || launch->status == LAUNCH_SKIPPED;
        snprintf(note->agent, sizeof note->agent, "%s", agent);
        snprintf(note->reason, sizeof note->reason, "%s",
                 launch->reason ? launch->reason : "no reason given");
        table_put(&job->failed_on, launch->build.commit, note);
        char *text = text_format("%s\n%s", launch->log ? launch->log : "",
                                 launch->reason ? launch->reason : "");
        job_log(job, (struct job_log_entry){"launch", launch->build.commit, agent,
                                            launch_status_name(launch->status), text});
        free(text);
    }
    return failed;
}

/* A launch that passes here is held against the agent on which that commit's last one failed. */
static void judge_failures(struct task *task, const struct block_observation *block)
{
    struct job *job = task->job;
    struct engine *engine = job->engine;
    for (size_t at = 0; engine->policy.judges_agents && at < block->launch_count; at++) {
        const struct observed_launch *launch = &block->launches[at];
        if (launch->status != LAUNCH_OK) {
            continue;
        }
        health_note_launch(engine->health, task->agent->member.name);
        struct failed_launch *failed = table_get(&job->failed_on, launch->build.commit);
        struct agent *other = failed && !failed->judged ? agents_find(engine, failed->agent) : NULL;
        if (other && other != task->agent &&
            health_note_lone_failure(engine->health, failed->agent, failed->reason,
                                     engine_now_ms(engine))) {
            agents_review(engine, other);
        }
        if (failed) {
            failed->judged = true;
        }
    }
}

/* Weighs the noise of the block's first series against that of the pool's other agents. */
static bool sets_agent_aside(const struct task *task, const struct block_observation *block)
{
    const struct task_spec *spec = task->spec;
    struct engine *engine = task->job->engine;
    if (!engine->policy.judges_agents || block->series_count == 0) {
        return false;
    }
    struct health_launch *readings = memory_array(block->launch_count, sizeof *readings);
    size_t count = 0;
    for (size_t at = 0; at < block->launch_count; at++) {
        const struct observed_launch *launch = &block->launches[at];
        size_t build = 0;
        while (build < spec->build_count &&
               !(text_equal(spec->builds[build].commit, launch->build.commit) &&
                 spec->builds[build].copy == launch->build.copy)) {
            build++;
        }
        if (launch->values[0] > 0 && !launch->warmup) {
            readings[count++] = (struct health_launch){build, log(launch->values[0])};
        }
    }
    char *subject = text_format("%s %s %s", hash_doc(task_binding(task)->recipe).hex,
                                block->series[0].benchmark, block->series[0].metric);
    struct health_block noise = {
        .agent = task->agent->member.name,
        .pool = task->agent->member.pool,
        .job = task->job->id,
        .subject = subject,
        .launches = readings,
        .launch_count = count,
        .ready_agents = task_machines(task),
    };
    bool set_aside = count > 0 && health_note_block(engine->health, &noise, engine_now_ms(engine));
    free(subject);
    free(readings);
    return set_aside;
}

static void take_launches(struct task *task, const struct doc *unmasked, double seconds)
{
    struct job *job = task->job;
    struct agent *agent = task->agent;
    struct doc *observations = secrets_mask_output(&job->secrets, unmasked);
    /* Any other kind has an empty block. */
    struct observation *first = observation_decode(doc_at(observations, 0));
    judge_failures(task, &first->block);
    bool failed = log_failed_launches(task, &first->block);
    bool set_aside = sets_agent_aside(task, &first->block);
    if (first->kind == OBSERVATION_PROFILE && first->reason) {
        char *text = text_format("%s\n%s", first->log ? first->log : "", first->reason);
        job_log(job, (struct job_log_entry){"profile", first->profile.commits[1],
                                            agent->member.name, "failed", text});
        free(text);
    }
    job->record.runs += (int64_t)first->block.launch_count;
    job->record.machine_seconds += seconds;
    job_touch(job, true);
    take_observations(task, observations, failed);
    observation_free(first);
    doc_free(observations);
    if (set_aside) {
        agents_review(job->engine, agent);
    }
}

/* Launches are read on a worker. It owns all that its report points to. */
struct reading {
    struct engine *engine;
    struct callback callback;
    struct doc *message;
    struct results_report report;
    struct doc *observations;
    struct error error;
};

static void answer_unheld(struct engine *engine, const struct task_result *result,
                          struct callback callback, const struct error *stale)
{
    bool counted = store_has_result(engine->store, result->task, result->attempt);
    callback.answer(callback.context, NULL, counted ? NULL : stale);
}

static void read_launches(void *context)
{
    struct reading *reading = context;
    reading->observations = results_observe(&reading->report, &reading->error);
}

static void after_reading(void *context, bool live)
{
    struct reading *reading = context;
    struct results_report *report = &reading->report;
    struct error error = {.kind = ERROR_UNREACHABLE};
    struct task *task =
        live ? leases_renew(reading->engine, report->agent, reading->message, &error) : NULL;
    if (task && reading->observations) {
        take_launches(task, reading->observations, report->result.seconds);
    } else if (task) {
        leases_fault(task->agent, reading->error.message);
    }
    if (live && !task) {
        answer_unheld(reading->engine, &report->result, reading->callback, &error);
    } else {
        reading->callback.answer(reading->callback.context, NULL, live ? NULL : &error);
    }
    task_spec_free(report->task);
    doc_free(report->recipe);
    buffer_clear(&report->data);
    free(report->bundle_path);
    free(report->host);
    free(report->agent);
    doc_free(reading->observations);
    doc_free(reading->message);
    free(reading);
}

void outcomes_report(struct engine *engine, const char *agent, const struct doc *message,
                     struct buffer *data, struct callback callback)
{
    struct error error;
    struct task_result result = task_result_decode(message);
    struct task *task = leases_renew(engine, agent, message, &error);
    if (!task) {
        answer_unheld(engine, &result, callback, &error);
        return;
    }
    bool builds = task->spec->kind == TASK_BUILD;
    if (!builds && result.outcome == OUTCOME_MEASURED) {
        struct reading reading = {
            .engine = engine,
            .callback = callback,
            .message = doc_share(message),
            .report = {.task = task_spec_decode(task->spec->stored),
                       .recipe = doc_share(task_binding(task)->recipe),
                       .agent = text_copy(agent),
                       /* Local agents have host names of their own only so as to run at once. */
                       .host =
                           engine->policy.one_machine ? NULL : text_copy(task->agent->traits.host),
                       .result = result,
                       .data = *data,
                       .bundle_path = blobs_path(engine->blobs, result.bundle)},
        };
        *data = (struct buffer){0};
        workers_add(engine->workers, (struct work){WORK_QUICK, read_launches, after_reading,
                                                   memory_copy(&reading, sizeof reading)});
        return;
    }

    struct doc *masked = secrets_mask_output(&task->job->secrets, message);
    result = task_result_decode(masked);
    const char *reason = result.reason ? result.reason : "the agent's result makes no sense";
    char *log = mask_end(task->job, buffer_text(data), data->size, BAD_LOG_BYTES);
    if (builds && (result.outcome == OUTCOME_BUILT || result.outcome == OUTCOME_BROKEN ||
                   result.outcome == OUTCOME_TIMEOUT)) {
        report_build(task, &result, log);
    } else if (result.outcome != OUTCOME_HARNESS_FAILED) {
        report_fault(task, result.killed, reason);
    } else if (begin_recheck(task)) {
        /* The harness may work on another machine, so this one is blamed first. */
        leases_fault(task->agent, reason);
    } else {
        report_harness(task, reason, log);
    }
    free(log);
    doc_free(masked);
    callback.answer(callback.context, NULL, NULL);
}
