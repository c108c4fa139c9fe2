#include "coordinator/scheduler/health.h"

#include <inttypes.h>
#include <math.h>

#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/stats/sample.h"

enum {
    FAULTS_IN_A_ROW = 3,
    FAULT_REST_MS = 30 * 1000, /* Doubles each time, until a task succeeds. */
    NOISE_REST_MS = 30 * 60 * 1000,
    LONGEST_REST_MS = 4 * 3600 * 1000,
    /* An agent is judged on its latest so many blocks that others' can be compared with, */
    JUDGED_BLOCKS = 12,
    /* and is set aside if this many of them were far noisier. */
    NOISY_BLOCKS = 10,
    LEAST_PEER_BLOCKS = 6,
    REMEMBERED_BLOCKS = 48, /* For each subject. */
};

static const double FAR_NOISIER = 4;
static const double HARMLESS_NOISE = 0.005; /* No agent is noisy for being below 4 times this. */

struct record {
    int faults;
    int fault_rests;
    int noise_rests;
    int64_t rest_until_ms;
    char *reason;
    double ratios[JUDGED_BLOCKS]; /* A ring: its noise over its peers'. */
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
    struct table jobs; /* Each a table of its subjects. */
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

static void free_subjects(void *subjects)
{
    if (subjects) {
        table_clear(subjects, free);
        free(subjects);
    }
}

void health_free(struct health *health)
{
    if (health) {
        table_clear(&health->records, free_record);
        table_clear(&health->jobs, free_subjects);
        free(health);
    }
}

/* The key's value, which starts as so many zero bytes. */
static void *find_or_add(struct table *table, const char *key, size_t size_bytes)
{
    void *value = table_get(table, key);
    if (!value) {
        value = memory_new(size_bytes);
        table_put(table, key, value);
    }
    return value;
}

static struct record *record_of(struct health *health, const char *agent)
{
    return find_or_add(&health->records, agent, sizeof(struct record));
}

static void set_aside_take(struct record *record, char *reason, int first_rest_ms,
                           int earlier_rests, int64_t now_ms)
{
    free(record->reason);
    record->reason = reason;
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
    set_aside_take(record, text, FAULT_REST_MS, record->fault_rests++, now_ms);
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
    char *job = text_format("%" PRId64, block->job);
    char *key = text_format("%s\n%s", block->pool, block->subject);
    struct table *subjects = find_or_add(&health->jobs, job, sizeof(*subjects));
    struct subject *subject = find_or_add(subjects, key, sizeof(*subject));
    free(job);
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
    if (isnan(usual)) {
        return false;
    }
    record->ratios[record->ratio_count++ % JUDGED_BLOCKS] = sqrt(variance / usual);
    if (block->ready_agents <= 1 || !is_noisy(record)) {
        return false;
    }
    char *text = text_format("its launches vary %.0f times as much as those of the rest of pool "
                             "%s; try `culprit-agent doctor` on it",
                             sample_median(record->ratios, JUDGED_BLOCKS), block->pool);
    set_aside_take(record, text, NOISE_REST_MS, record->noise_rests++, now_ms);
    record->ratio_count = 0;
    return true;
}

const char *health_reason(const struct health *health, const char *agent, int64_t now_ms)
{
    const struct record *record = table_get(&health->records, agent);
    return record && now_ms < record->rest_until_ms ? record->reason : NULL;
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
        TABLE_EACH (job, &health->jobs) {
            forget_blocks(job->value, record);
        }
        free_record(record);
    }
}

void health_forget_job(struct health *health, int64_t job)
{
    char *key = text_format("%" PRId64, job);
    free_subjects(table_remove(&health->jobs, key));
    free(key);
}
