/* What a job's plan is told each time that it is asked what to do next, and what it answers. */
#ifndef COORDINATOR_MODEL_PLAN_H
#define COORDINATOR_MODEL_PLAN_H

#include "coordinator/model/task.h"

/* A plan runs on a worker, so this owns what it points to. */
struct plan_input {
    struct task_spec **pending; /* Asked for earlier, and not yet answered. */
    size_t pending_count;
    size_t width;          /* How many machines to use at once; 0 counts as 1. */
    size_t builders;       /* Machines that could build now. */
    struct doc *hosts;     /* For each pool, by name: a list of up to 12 that could measure now. */
    bool mixed_hosts;      /* Those of the first pool are known to differ. */
    double spent_seconds;  /* Of machine time. */
    double budget_seconds; /* If above 0, it replaces the request's. */
    bool stop;             /* Report what is known. */
};

void plan_input_clear(struct plan_input *input);

struct job_progress {
    const char *stage; /* A few words, in static storage. NULL if the plan has no news. */
    size_t candidates, candidates_left; /* Both are 0 unless a search is under way. */
    double seconds_left, fraction;      /* NaN if the kind of job has no estimate. */
};

/* The `progress` of docs/json.md. The caller frees it. */
struct doc *job_progress_encode(const struct job_progress *progress);

/* Unless there is a report, there is always a task that is new or pending. */
struct plan_output {
    struct task_spec **tasks; /* New ones. To keep one, set its place to NULL. */
    size_t task_count, task_capacity;
    const struct task_spec **cancelled; /* Among the input's pending. */
    size_t cancelled_count, cancelled_capacity;
    struct job_progress progress;
    /* The part of docs/json.md that does not come from the store. A failure is a report too. */
    struct doc *report;
    struct error error; /* Of a report that says `failed`; otherwise its kind is ERROR_NONE. */
};

void plan_output_clear(struct plan_output *output);

#endif
