#include "coordinator/engine/workers.h"

#include <pthread.h>
#include <uv.h>

#include "common/clock.h"
#include "common/memory.h"

enum {
    THREADS_PER_QUEUE = 4,
    STACK_BYTES = 16 << 20,
    SHUTDOWN_PATIENCE_MS = 5000
};

struct item {
    struct work work;
    struct item *next;
};

struct items {
    struct item *first;
    struct item *last;
    int count;
};

struct queue {
    struct workers *workers;
    struct items waiting;
    uv_cond_t wake;
    uv_thread_t threads[THREADS_PER_QUEUE];
    int thread_count;
    int idle_count;
};

struct workers {
    void (*add)(void *context, struct work work); /* In place of all the rest, if it is set. */
    void *add_context;

    uv_async_t signal;
    uv_mutex_t mutex;
    uv_cond_t quiet;
    struct queue queues[WORK_QUEUES];
    struct items finished;
    int running;
    bool closing;
};

static void push(struct items *items, struct item *item)
{
    item->next = NULL;
    *(items->first ? &items->last->next : &items->first) = item;
    items->last = item;
    items->count++;
}

static struct item *pop(struct items *items)
{
    struct item *item = items->first;
    if (item) {
        items->first = item->next;
        items->count--;
    }
    return item;
}

static void serve_queue(void *context)
{
    struct queue *queue = context;
    struct workers *workers = queue->workers;
    uv_mutex_lock(&workers->mutex);
    while (!workers->closing) {
        struct item *item = pop(&queue->waiting);
        if (!item) {
            queue->idle_count++;
            uv_cond_wait(&queue->wake, &workers->mutex);
            queue->idle_count--;
            continue;
        }
        workers->running++;
        uv_mutex_unlock(&workers->mutex);
        item->work.run(item->work.context);
        uv_mutex_lock(&workers->mutex);
        workers->running--;
        push(&workers->finished, item);
        if (workers->closing) {
            uv_cond_signal(&workers->quiet);
        } else {
            uv_async_send(&workers->signal);
        }
    }
    uv_mutex_unlock(&workers->mutex);
}

static void conclude(struct workers *workers, struct items *shared, bool live)
{
    uv_mutex_lock(&workers->mutex);
    struct items items = *shared;
    *shared = (struct items){0};
    uv_mutex_unlock(&workers->mutex);
    for (struct item *item; (item = pop(&items));) {
        item->work.done(item->work.context, live);
        free(item);
    }
}

static void on_signal(uv_async_t *signal)
{
    struct workers *workers = signal->data;
    conclude(workers, &workers->finished, true);
}

struct workers *workers_new(struct uv_loop_s *loop)
{
    struct workers *workers = memory_new(sizeof *workers);
    uv_async_init(loop, &workers->signal, on_signal);
    workers->signal.data = workers;
    uv_mutex_init(&workers->mutex);
    uv_cond_init(&workers->quiet);
    for (size_t at = 0; at < WORK_QUEUES; at++) {
        workers->queues[at].workers = workers;
        uv_cond_init(&workers->queues[at].wake);
    }
    return workers;
}

struct workers *workers_new_driven(void (*add)(void *context, struct work work), void *context)
{
    struct workers *workers = memory_new(sizeof *workers);
    workers->add = add;
    workers->add_context = context;
    return workers;
}

static void add_thread(struct queue *queue)
{
    uv_thread_options_t options = {.flags = UV_THREAD_HAS_STACK_SIZE, .stack_size = STACK_BYTES};
    if (uv_thread_create_ex(&queue->threads[queue->thread_count], &options, serve_queue, queue) ==
        0) {
        queue->thread_count++;
    } else if (queue->thread_count == 0) {
        abort(); /* As for any other small allocation. */
    }
}

void workers_add(struct workers *workers, struct work work)
{
    if (workers->add) {
        workers->add(workers->add_context, work);
        return;
    }
    struct item *item = memory_new(sizeof *item);
    item->work = work;
    struct queue *queue = &workers->queues[work.queue];
    uv_mutex_lock(&workers->mutex);
    push(&queue->waiting, item);
    if (queue->waiting.count > queue->idle_count && queue->thread_count < THREADS_PER_QUEUE &&
        !workers->closing) {
        add_thread(queue);
    }
    uv_cond_signal(&queue->wake);
    uv_mutex_unlock(&workers->mutex);
}

/* False if a thread is still at work. */
static bool stop_threads(struct workers *workers)
{
    uv_mutex_lock(&workers->mutex);
    workers->closing = true;
    for (size_t at = 0; at < WORK_QUEUES; at++) {
        uv_cond_broadcast(&workers->queues[at].wake);
    }
    int64_t deadline_ms = clock_steady_ms() + SHUTDOWN_PATIENCE_MS;
    for (int64_t left_ms;
         workers->running > 0 && (left_ms = deadline_ms - clock_steady_ms()) > 0;) {
        uv_cond_timedwait(&workers->quiet, &workers->mutex, (uint64_t)left_ms * 1000000);
    }
    bool stopped = workers->running == 0;
    uv_mutex_unlock(&workers->mutex);
    return stopped;
}

static void on_closed(uv_handle_t *signal)
{
    free(signal->data);
}

void workers_free(struct workers *workers)
{
    if (workers->add) {
        free(workers);
        return;
    }
    bool stopped = stop_threads(workers);
    conclude(workers, &workers->finished, false);
    for (size_t at = 0; at < WORK_QUEUES; at++) {
        struct queue *queue = &workers->queues[at];
        conclude(workers, &queue->waiting, false);
        for (int thread = 0; thread < queue->thread_count; thread++) {
            if (stopped) {
                uv_thread_join(&queue->threads[thread]);
            } else {
                pthread_detach(queue->threads[thread]);
            }
        }
    }
    /* An abandoned thread still needs the mutex. */
    uv_close((uv_handle_t *)&workers->signal, stopped ? on_closed : NULL);
}
