#include "agent/lease.h"

#include <stdatomic.h>
#include <string.h>
#include <uv.h>

#include "agent/platform/platform.h"
#include "common/clock.h"
#include "common/link.h"

enum {
    LOG_BYTES = 4096,
    DEFAULT_RENEW_MS = 2000,
    SHORTEST_RENEW_MS = 10,
};

static struct {
    uv_thread_t thread;
    struct link *link;
    int64_t end_ms;
    atomic_bool lost;
    atomic_uint_fast64_t turn; /* Grows at each change, which voids a renewal under way. */
    uint64_t renewing_turn;    /* The thread's own. */

    uv_mutex_t mutex; /* Over the rest. */
    uv_cond_t changed;
    bool finished;
    struct doc *request; /* NULL between tasks. */
    int64_t renew_ms;
    int64_t due_ms;
    int64_t wake_ms; /* When the thread will look again by itself; INT64_MAX for never. */
    struct tail log;
} lease;

static bool is_void(void *context)
{
    (void)context;
    return lease.turn != lease.renewing_turn;
}

/* Called with the mutex held, which it lets go meanwhile. */
static void renew(void)
{
    struct doc *request = doc_copy(lease.request);
    doc_set_take(request, "log", tail_text(&lease.log));
    lease.renewing_turn = lease.turn;
    lease.due_ms = clock_steady_ms() + lease.renew_ms;
    uv_mutex_unlock(&lease.mutex);

    struct error error = {0};
    doc_free(link_call(lease.link, "renew", request, NULL, &error));
    doc_free(request);

    uv_mutex_lock(&lease.mutex);
    if (!is_void(NULL) && (error.kind == ERROR_STALE || error.kind == ERROR_REFUSED)) {
        lease.lost = true;
    }
}

static void keep_renewing(void *context)
{
    (void)context;
    uv_mutex_lock(&lease.mutex);
    while (!lease.finished) {
        int64_t wait_ms = lease.due_ms - clock_steady_ms();
        if (!lease.request || lease.lost) {
            lease.wake_ms = INT64_MAX;
            uv_cond_wait(&lease.changed, &lease.mutex);
        } else if (wait_ms > 0) {
            lease.wake_ms = lease.due_ms;
            uv_cond_timedwait(&lease.changed, &lease.mutex, (uint64_t)wait_ms * 1000000);
        } else {
            renew();
        }
    }
    uv_mutex_unlock(&lease.mutex);
}

bool lease_start(const struct key_file *key, int64_t end_ms, struct error *error)
{
    lease.end_ms = end_ms;
    lease.log.limit_bytes = LOG_BYTES;
    lease.link = link_new(key, (struct link_options){.interrupted = is_void});
    return (uv_mutex_init(&lease.mutex) == 0 && uv_cond_init(&lease.changed) == 0 &&
            uv_thread_create(&lease.thread, keep_renewing, NULL) == 0) ||
           error_set(error, ERROR_MACHINE, "cannot start a thread");
}

void lease_finish(void)
{
    uv_mutex_lock(&lease.mutex);
    lease.finished = true;
    uv_cond_signal(&lease.changed);
    uv_mutex_unlock(&lease.mutex);
    uv_thread_join(&lease.thread);
    link_free(lease.link);
}

void lease_begin(const struct doc *message)
{
    int64_t renew_ms = doc_integer(message, "renew_ms", DEFAULT_RENEW_MS);
    uv_mutex_lock(&lease.mutex);
    lease.request = doc_new_map();
    doc_update_only(lease.request, message, (const char *[]){"task", "attempt", NULL});
    lease.renew_ms = renew_ms > SHORTEST_RENEW_MS ? renew_ms : SHORTEST_RENEW_MS;
    lease.due_ms = clock_steady_ms() + lease.renew_ms;
    if (lease.due_ms < lease.wake_ms) {
        uv_cond_signal(&lease.changed);
    }
    uv_mutex_unlock(&lease.mutex);
}

void lease_end(void)
{
    uv_mutex_lock(&lease.mutex);
    lease.turn++;
    lease.lost = false;
    doc_free(lease.request);
    lease.request = NULL;
    tail_clear(&lease.log);
    uv_mutex_unlock(&lease.mutex);
}

void lease_add_log(const char *bytes, size_t size)
{
    uv_mutex_lock(&lease.mutex);
    tail_add(&lease.log, bytes, size);
    uv_mutex_unlock(&lease.mutex);
}

void lease_set_step(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    uv_mutex_lock(&lease.mutex);
    if (lease.request) {
        doc_set_text(lease.request, "step", buffer_text(&text));
    }
    uv_mutex_unlock(&lease.mutex);
    buffer_clear(&text);
}

bool lease_interrupted(void)
{
    return lease.lost || platform_stop_requested() ||
           (lease.end_ms && clock_steady_ms() >= lease.end_ms);
}

void tail_add(struct tail *tail, const char *bytes, size_t size)
{
    struct buffer *kept = &tail->kept;
    buffer_add(kept, bytes, size);
    if (kept->size > 2 * tail->limit_bytes) {
        /* One extra byte tells tail_text that the start was cut. */
        size_t keep = tail->limit_bytes + 1;
        memmove(kept->bytes, kept->bytes + kept->size - keep, keep);
        buffer_truncate(kept, keep);
    }
}

struct doc *tail_text(const struct tail *tail)
{
    const char *start = buffer_text(&tail->kept);
    const char *end = start + tail->kept.size;
    if (tail->kept.size > tail->limit_bytes) {
        start = end - tail->limit_bytes;
        const char *newline = memchr(start - 1, '\n', tail->limit_bytes / 2);
        start = newline ? newline + 1 : start;
    }
    return doc_new_text_part(start, (size_t)(end - start));
}

void tail_clear(struct tail *tail)
{
    buffer_clear(&tail->kept);
}
