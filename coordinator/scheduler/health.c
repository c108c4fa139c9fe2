#include "coordinator/scheduler/health.h"

#include <math.h>

#include "common/memory.h"
#include "common/sample.h"
#include "common/table.h"
#include "common/text.h"

enum {
    FAULTS_IN_A_ROW = 3,
    FAULT_REST_MS = 30 * 1000, /* Doubles each time, until a task succeeds. */
    LAUNCH_REST_MS = 5 * 60 * 1000,
    NOISE_REST_MS = 30 * 60 * 1000,
    LONGEST_REST_MS = 4 * 3600 * 1000,
    /* An agent is judged on its latest so many blocks that others' can be compared with, */
    JUDGED_BLOCKS = 12,
    /* and is set aside if this many of them were far noisier. */
    NOISY_BLOCKS = 10,
    LEAST_PEER_BLOCKS = 6,
    /* So that a commit which makes its benchmark noisy is not held against the agent that met it.
     */
    JUDGED_BLOCKS_OF_A_JOB = 3,
    REMEMBERED_BLOCKS = 48,   /* For each subject. */
    REMEMBERED_SUBJECTS = 256 /* At least, and at most twice that. */
};

static const double FAR_NOISIER = 4;
static const double HARMLESS_NOISE = 0.005; /* No agent is noisy for being below 4 times this. */

struct record {
    int faults;
    int fault_rests;
    int noise_rests;
    bool has_launched;
    int lone_failures; /* Since a launch last passed. */
    int launch_rests;
    const char *cause;
    int64_t rest_until_ms;
    char *reason;
    double ratios[JUDGED_BLOCKS]; /* A ring: its noise over its peers'. */
    int64_t jobs[JUDGED_BLOCKS];  /* Of those blocks. */
    size_t ratio_count;
};

struct subject {
    struct {
        const struct record *agent; /* NULL once it is forgotten. */
        double variance;
    } blocks[REMEMBERED_BLOCKS]; /* A ring. */
    size_t count;
};

struct health {
    struct table records;
    struct table subjects;
    struct table older_subjects;
};

struct health *health_new(void)
{
    return memory_new(sizeof(struct health));
}

static void free_record(void *value)
{
    struct record *record = value;
    free(record->reason);
    free(record);
}

void health_free(struct health *health)
{
    if (health) {
        table_clear(&health->records, free_record);
        table_clear(&health->subjects, free);
        table_clear(&health->older_subjects, free);
        free(health);
    }
}

static struct record *record_of(struct health *health, const char *agent)
{
    struct record *record = table_get(&health->records, agent);
    if (!record) {
        record = memory_new(sizeof(*record));
        table_put(&health->records, agent, record);
    }
    return record;
}

static void set_aside_take(struct record *record, const char *cause, char *reason,
                           int first_rest_ms, int earlier_rests, int64_t now_ms)
{
    free(record->reason);
    record->reason = reason;
    record->cause = cause;
    record->rest_until_ms =
        now_ms + (int64_t)fmin(ldexp(first_rest_ms, earlier_rests), LONGEST_REST_MS);
}

void health_note_success(struct health *health, const char *agent)
{
    struct record *record = table_get(&health->records, agent);
    if (record) {
        record->faults = 0;
        record->fault_rests = 0;
    }
}

bool health_note_fault(struct health *health, const char *agent, const char *reason, int64_t now_ms)
{
    struct record *record = record_of(health, agent);
    if (++record->faults < FAULTS_IN_A_ROW) {
        return false;
    }
    char *text = text_format("%d tasks in a row failed on it; the last: %s", record->faults,
                             reason ? reason : "no reason given");
    set_aside_take(record, "faults", text, FAULT_REST_MS, record->fault_rests++, now_ms);
    return true;
}

void health_note_launch(struct health *health, const char *agent)
{
    struct record *record = record_of(health, agent);
    record->has_launched = true;
    record->lone_failures = record->launch_rests = 0;
}

bool health_note_lone_failure(struct health *health, const char *agent, const char *reason,
                              int64_t now_ms)
{
    struct record *record = record_of(health, agent);
    /* One that has never passed a launch is likelier to lack something than to be unlucky. */
    if (++record->lone_failures < (record->has_launched ? FAULTS_IN_A_ROW : 1) ||
        now_ms < record->rest_until_ms) {
        return false;
    }
    char *text =
        text_format("it fails the launches that other machines pass; the last: %s", reason);
    set_aside_take(record, "launches", text, LAUNCH_REST_MS, record->launch_rests++, now_ms);
    return true;
}

/* Half the mean square of the steps between launches of one build, which slow drift leaves alone.
 * NaN if no build was launched twice. */
static double variance_of(const struct health_block *block)
{
    double sum = 0;
    size_t steps = 0;
    for (size_t i = 0; i < block->launch_count; i++) {
        size_t next = i + 1;
        while (next < block->launch_count &&
               block->launches[next].build != block->launches[i].build) {
            next++;
        }
        if (next < block->launch_count) {
            double step = block->launches[next].log_value - block->launches[i].log_value;
            sum += step * step / 2;
            steps++;
        }
    }
    return steps > 0 ? sum / (double)steps : NAN;
}

static struct subject *subject_of(struct health *health, const struct health_block *block)
{
    char *key = text_format("%s\n%s", block->pool, block->subject);
    struct subject *subject = table_get(&health->subjects, key);
    if (!subject) {
        subject = table_remove(&health->older_subjects, key);
        subject = subject ? subject : memory_new(sizeof(*subject));
        if (health->subjects.count >= REMEMBERED_SUBJECTS) {
            table_clear(&health->older_subjects, free);
            health->older_subjects = health->subjects;
            health->subjects = (struct table){0};
        }
        table_put(&health->subjects, key, subject);
    }
    free(key);
    return subject;
}

/* The upper quartile of the others' blocks: where launches spike or have two modes, many short
 * blocks miss that by luck, and a median would make an ordinary agent look noisy. */
static double peer_variance(const struct subject *subject, const struct record *agent)
{
    double variances[REMEMBERED_BLOCKS];
    size_t count = 0;
    for (size_t i = 0; i < subject->count && i < REMEMBERED_BLOCKS; i++) {
        if (subject->blocks[i].agent && subject->blocks[i].agent != agent) {
            variances[count++] = subject->blocks[i].variance;
        }
    }
    if (count < LEAST_PEER_BLOCKS) {
        return NAN;
    }
    sample_sort(variances, count);
    return fmax(variances[count * 3 / 4], HARMLESS_NOISE * HARMLESS_NOISE);
}

static int count_judged(const struct record *record, int64_t job)
{
    int count = 0;
    for (size_t i = 0; i < record->ratio_count && i < JUDGED_BLOCKS; i++) {
        count += record->jobs[i] == job;
    }
    return count;
}

static bool is_noisy(const struct record *record)
{
    int noisy = 0;
    for (size_t i = 0; i < record->ratio_count && i < JUDGED_BLOCKS; i++) {
        noisy += record->ratios[i] > FAR_NOISIER;
    }
    return record->ratio_count >= JUDGED_BLOCKS && noisy >= NOISY_BLOCKS;
}

bool health_note_block(struct health *health, const struct health_block *block, int64_t now_ms)
{
    double variance = variance_of(block);
    if (!isfinite(variance)) {
        return false;
    }
    struct record *record = record_of(health, block->agent);
    struct subject *subject = subject_of(health, block);
    double usual = peer_variance(subject, record);
    size_t slot = subject->count++ % REMEMBERED_BLOCKS;
    subject->blocks[slot].agent = record;
    subject->blocks[slot].variance = variance;
    if (isnan(usual) || count_judged(record, block->job) >= JUDGED_BLOCKS_OF_A_JOB) {
        return false;
    }
    record->jobs[record->ratio_count % JUDGED_BLOCKS] = block->job;
    record->ratios[record->ratio_count++ % JUDGED_BLOCKS] = sqrt(variance / usual);
    if (block->ready_agents <= 1 || !is_noisy(record)) {
        return false;
    }
    char *text = text_format("its launches vary %.0f times as much as those of the rest of pool "
                             "%s; try `culprit-agent doctor` on it",
                             sample_median(record->ratios, JUDGED_BLOCKS), block->pool);
    set_aside_take(record, "noise", text, NOISE_REST_MS, record->noise_rests++, now_ms);
    record->ratio_count = 0;
    return true;
}

const char *health_reason(const struct health *health, const char *agent, int64_t now_ms)
{
    const struct record *record = table_get(&health->records, agent);
    return record && now_ms < record->rest_until_ms ? record->reason : NULL;
}

const char *health_cause(const struct health *health, const char *agent)
{
    const struct record *record = table_get(&health->records, agent);
    return record ? record->cause : NULL;
}

static void forget_blocks(const struct table *subjects, const struct record *agent)
{
    TABLE_EACH (entry, subjects) {
        struct subject *subject = entry->value;
        for (size_t i = 0; i < REMEMBERED_BLOCKS; i++) {
            if (subject->blocks[i].agent == agent) {
                subject->blocks[i].agent = NULL;
            }
        }
    }
}

void health_forget(struct health *health, const char *agent)
{
    struct record *record = table_remove(&health->records, agent);
    if (record) {
        forget_blocks(&health->subjects, record);
        forget_blocks(&health->older_subjects, record);
        free_record(record);
    }
}
