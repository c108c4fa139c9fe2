#include "coordinator/model/plan.h"

#include <math.h>
#include <stdlib.h>

static void free_specs(struct task_spec **specs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        task_spec_free(specs[i]);
    }
    free(specs);
}

void plan_input_clear(struct plan_input *input)
{
    free_specs(input->pending, input->pending_count);
    doc_free(input->hosts);
    *input = (struct plan_input){0};
}

struct doc *job_progress_encode(const struct job_progress *progress)
{
    struct doc *map = doc_new_map();
    doc_set_text(map, "stage", progress->stage);
    if (progress->candidates > 0) {
        doc_set_integer(map, "candidates", (int64_t)progress->candidates);
        doc_set_integer(map, "candidates_left", (int64_t)progress->candidates_left);
    }
    if (!isnan(progress->fraction)) {
        doc_set_number(map, "seconds_left", progress->seconds_left);
        doc_set_number(map, "fraction", progress->fraction);
    }
    return map;
}

void plan_output_clear(struct plan_output *output)
{
    free((void *)output->cancelled);
    free_specs(output->tasks, output->task_count);
    doc_free(output->report);
    *output = (struct plan_output){0};
}
