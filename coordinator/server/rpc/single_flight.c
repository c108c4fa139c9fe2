#include "coordinator/server/rpc/single_flight.h"

#include "common/memory.h"
#include "common/text.h"

struct flight {
    struct service *service;
    char *name;
    struct flight_steps steps;
    struct doc *input;
    struct doc *answer;
    struct error error;

    struct call **calls;
    size_t count;
    size_t capacity;
};

bool single_flight_join(struct call *call, const char *name)
{
    struct flight *flight = table_get(&call->service->flights, name);
    if (flight) {
        buffer_clear(&call->data);
        *MEMORY_APPEND(flight->calls, flight->count, flight->capacity) = call;
    }
    return flight != NULL;
}

static void run(void *context)
{
    struct flight *flight = context;
    flight->answer = flight->steps.run(flight->input, &flight->error);
}

static void finish(void *context, bool live)
{
    struct flight *flight = context;
    table_remove(&flight->service->flights, flight->name);
    for (size_t at = 0; at < flight->count; at++) {
        if (live) {
            flight->steps.finish(flight->calls[at], flight->answer, &flight->error);
        } else {
            call_defer(flight->calls[at]);
        }
    }
    free((void *)flight->calls);
    doc_free(flight->answer);
    doc_free(flight->input);
    free(flight->name);
    free(flight);
}

void single_flight_start(struct call *call, const char *name, struct flight_steps steps,
                         struct doc *input)
{
    struct flight *flight = memory_new(sizeof *flight);
    *flight = (struct flight){
        .service = call->service, .name = text_copy(name), .steps = steps, .input = input};
    table_put(&call->service->flights, name, flight);
    single_flight_join(call, name);
    workers_add(call->engine->workers,
                (struct work){steps.fetches ? WORK_NETWORK : WORK_DISK, run, finish, flight});
}
