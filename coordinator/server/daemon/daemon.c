#include "coordinator/server/daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <uv.h>

#include "common/lock.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/server/daemon/listener.h"

static const int SIGNALS[] = {SIGTERM, SIGINT, SIGHUP};

enum {
    MOST_DESCRIPTORS = 1 << 16,
    HEAP_ARENAS = 2
};

struct daemon_loop {
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(SIGNALS)];
    struct lock *lock;
    bool engine_stopped;
};

static void prepare_process(bool local)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each worker would otherwise keep a heap of its own at its largest. */
    mallopt(M_ARENA_MAX, HEAP_ARENAS);
    /* Documents are many small blocks, for which consolidating malloc's fast bins costs more
     * time than the bins save. */
    mallopt(M_MXFAST, 0);
    /* Each peer costs a descriptor. Local agents would hand a raised limit on to benchmarks. */
    struct rlimit limit;
    if (!local && getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < MOST_DESCRIPTORS) {
        limit.rlim_cur = limit.rlim_max < MOST_DESCRIPTORS ? limit.rlim_max : MOST_DESCRIPTORS;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (number != SIGHUP) {
        daemon_stop(daemon);
    } else if (daemon->on_hangup) {
        daemon->on_hangup(daemon);
    }
}

static void on_halted(void *context, const struct error *error)
{
    struct daemon *daemon = context;
    daemon->failure = *error;
    daemon_stop(daemon);
}

static struct lock *lock_folder(const struct daemon_options *options, struct error *error)
{
    char *path = text_format("%s/coordinator.lock", options->folder);
    /* The previous local coordinator may still be stopping. */
    struct lock *lock = lock_take(path, LOCK_EXCLUSIVE, options->local, error);
    if (!lock && error->kind == ERROR_DENIED) {
        error_fill(error, ERROR_FAILED, "another coordinator is serving %s", options->folder);
    }
    free(path);
    return lock;
}

struct daemon *daemon_new(const struct daemon_options *options, struct error *error)
{
    struct lock *lock = lock_folder(options, error);
    if (!lock) {
        return NULL;
    }
    members_close_folder(options->folder);
    prepare_process(options->local);
    struct daemon *daemon = memory_new(sizeof *daemon);
    struct daemon_loop *loop = daemon->loop = memory_new(sizeof *loop);
    loop->lock = lock;
    uv_loop_init(&loop->loop);
    for (size_t at = 0; at < COUNT_OF(SIGNALS); at++) {
        uv_signal_init(&loop->loop, &loop->signals[at]);
        loop->signals[at].data = daemon;
        uv_signal_start(&loop->signals[at], on_signal, SIGNALS[at]);
    }
    daemon->engine =
        engine_new(&loop->loop, options->folder, options->settings, options->local, error);
    if (daemon->engine) {
        engine_observe(daemon->engine,
                       (struct engine_observer){.halted = on_halted, .context = daemon});
        daemon->service = service_new(daemon->engine);
        daemon->listener = listener_new(daemon->service, options->address, &options->secret, error);
    }
    if (!daemon->listener) {
        daemon_free(daemon);
        return NULL;
    }
    return daemon;
}

static void stop_engine(struct daemon *daemon)
{
    if (daemon->engine && !daemon->loop->engine_stopped) {
        daemon->loop->engine_stopped = true;
        engine_stop(daemon->engine);
        service_hang_up(daemon->service);
    }
}

bool daemon_run(struct daemon *daemon)
{
    uv_run(&daemon->loop->loop, UV_RUN_DEFAULT);
    bool healthy = daemon->failure.kind == ERROR_NONE;
    stop_engine(daemon);
    return healthy;
}

void daemon_stop(struct daemon *daemon)
{
    if (!daemon->loop->engine_stopped) {
        uv_stop(&daemon->loop->loop);
    }
}

void daemon_free(struct daemon *daemon)
{
    struct daemon_loop *loop = daemon->loop;
    stop_engine(daemon);
    listener_free(daemon->listener);
    if (daemon->engine) {
        service_free(daemon->service);
        engine_free(daemon->engine);
    }
    for (size_t at = 0; at < COUNT_OF(SIGNALS); at++) {
        uv_close((uv_handle_t *)&loop->signals[at], NULL);
    }
    uv_run(&loop->loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop->loop);
    lock_release(loop->lock);
    free(loop);
    free(daemon);
}
