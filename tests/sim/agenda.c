#include "tests/sim/agenda.h"

#include "common/memory.h"

void agenda_add(struct agenda *agenda, struct event event)
{
    size_t at = agenda->count;
    *MEMORY_APPEND(agenda->heap, agenda->count, agenda->capacity) = event;
    for (; at > 0 && agenda->heap[(at - 1) / 2].at_ms > event.at_ms; at = (at - 1) / 2) {
        agenda->heap[at] = agenda->heap[(at - 1) / 2];
    }
    agenda->heap[at] = event;
}

bool agenda_next(struct agenda *agenda, int64_t until_ms, struct event *event)
{
    struct event *heap = agenda->heap;
    if (agenda->count == 0 || heap[0].at_ms > until_ms) {
        return false;
    }
    *event = heap[0];
    struct event last = heap[--agenda->count];
    size_t at = 0;
    for (size_t child = 1; child < agenda->count; at = child, child = 2 * at + 1) {
        child += child + 1 < agenda->count && heap[child + 1].at_ms < heap[child].at_ms;
        if (heap[child].at_ms >= last.at_ms) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = last;
    return true;
}

void agenda_clear(struct agenda *agenda)
{
    free(agenda->heap);
    *agenda = (struct agenda){0};
}
