#include "coordinator/service/errand.h"

#include "common/memory.h"
#include "common/text.h"

struct errand {
    struct service *service;
    char *name;
    struct errand_steps steps;
    struct doc *order;
    struct doc *answer;
    struct error error;

    struct call **calls;
    size_t count;
    size_t capacity;
};

bool errand_join(struct call *call, const char *name)
{
    struct errand *errand = table_get(&call->service->errands, name);
    if (errand) {
        buffer_clear(&call->data);
        *MEMORY_APPEND(errand->calls, errand->count, errand->capacity) = call;
    }
    return errand != NULL;
}

static void run(void *context)
{
    struct errand *errand = context;
    errand->answer = errand->steps.run(errand->order, &errand->error);
}

static void finish(void *context, bool live)
{
    struct errand *errand = context;
    table_remove(&errand->service->errands, errand->name);
    for (size_t at = 0; at < errand->count; at++) {
        if (live) {
            errand->steps.finish(errand->calls[at], errand->answer, &errand->error);
        } else {
            call_defer(errand->calls[at]);
        }
    }
    free((void *)errand->calls);
    doc_free(errand->answer);
    doc_free(errand->order);
    free(errand->name);
    free(errand);
}

void errand_start(struct call *call, const char *name, struct errand_steps steps, struct doc *order)
{
    struct errand *errand = memory_new(sizeof *errand);
    *errand = (struct errand){
        .service = call->service, .name = text_copy(name), .steps = steps, .order = order};
    table_put(&call->service->errands, name, errand);
    errand_join(call, name);
    workers_add(call->engine->workers, (struct work){WORK_DISK, run, finish, errand});
}
