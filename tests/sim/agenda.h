/* The future of a simulation: events in the order of a virtual clock. Start from {0}. */
#ifndef TESTS_SIM_AGENDA_H
#define TESTS_SIM_AGENDA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event {
    int64_t at_ms;
    int kind;
    int subject;
    int64_t details[3];
};

struct agenda {
    struct event *heap;
    size_t count;
    size_t capacity;
};

void agenda_add(struct agenda *agenda, struct event event);
/* Takes the earliest event, unless it comes after `until_ms`. */
bool agenda_next(struct agenda *agenda, int64_t until_ms, struct event *event);
void agenda_clear(struct agenda *agenda);

#endif
