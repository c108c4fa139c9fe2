#include "common/spawn_posix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    STREAMS = 3,
    POLL_MS = 200,
    STOP_PATIENCE_MS = 10000,
    KEPT_STDERR_BYTES = 1 << 20 /* Progress may go on for hours; an error comes last. */
};

/* The caller frees the list, but not its texts. */
static const char **make_environment(struct spawn spawn)
{
    const char **kept = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (char **entry = environ; *entry; entry++) {
        bool dropped = false;
        for (const char *const *start = spawn.dropped; start && *start; start++) {
            dropped |= text_starts(*entry, *start);
        }
        for (const char *const *own = spawn.variables; own && *own; own++) {
            dropped |= strncmp(*entry, *own, strcspn(*own, "=") + 1) == 0;
        }
        if (!dropped) {
            *MEMORY_APPEND(kept, count, capacity) = *entry;
        }
    }
    for (const char *const *own = spawn.variables; own && *own; own++) {
        *MEMORY_APPEND(kept, count, capacity) = *own;
    }
    *MEMORY_APPEND(kept, count, capacity) = NULL;
    return kept;
}

/* Runs after fork in a process that had threads, so it must not allocate. If the program does not
 * start, errno is written to `report`; otherwise exec closes it. */
static _Noreturn void become(struct spawn spawn, const char **environment, int report)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
    if (spawn.mode != SPAWN_CHILD) {
        setsid();
    }
    if (spawn.mode == SPAWN_ISOLATED) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    for (int stream = 0; spawn.streams && stream < STREAMS; stream++) {
        dup2(spawn.streams[stream], stream);
    }
    if (spawn.mode == SPAWN_DAEMON) {
        report = report == STREAMS ? report : dup3(report, STREAMS, O_CLOEXEC);
        closefrom(STREAMS + 1);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (!spawn.folder || chdir(spawn.folder) == 0) {
        execvpe(spawn.words[0], (char *const *)spawn.words, (char *const *)environment);
    }
    int failure = errno;
    _exit(write(report, &failure, sizeof failure) < 0 ? 126 : 127);
}

pid_t spawn_start(struct spawn spawn)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0) {
        return -1;
    }
    const char **environment = make_environment(spawn);
    /* Or one of our signal handlers could run in the child. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t process = fork();
    if (process == 0) {
        become(spawn, environment, report[1]);
    }
    int failure = errno;
    close(report[1]);
    if (process > 0 && read(report[0], &failure, sizeof failure) > 0) {
        waitpid(process, NULL, 0);
        process = -1;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(report[0]);
    free(environment);
    errno = failure;
    return process;
}

void spawn_reap(pid_t process, int64_t deadline_ms)
{
    while (waitpid(process, NULL, WNOHANG) == 0) {
        if (clock_steady_ms() > deadline_ms) {
            kill(process, SIGKILL);
        }
        clock_sleep_ms(1);
    }
}

/* Reads what is ready, and tells whether there was anything. */
static bool drain(struct pollfd *stream, struct buffer *into)
{
    if (stream->fd < 0 || !stream->revents) {
        return false;
    }
    char bytes[64 << 10];
    ssize_t got = read(stream->fd, bytes, sizeof bytes);
    if (got > 0) {
        buffer_add(into, bytes, (size_t)got);
    } else if (got == 0 || errno != EINTR) {
        stream->fd = -1;
    }
    return got > 0;
}

/* The end of the pipes is not the end of the program, nor the reverse: git's credential cache, for
 * one, keeps them open. So this goes on until the program has ended and nothing more is ready. */
static bool follow(pid_t process, const char *program, struct pollfd streams[2], struct buffer *out,
                   struct spawn_capture *capture, struct error *error)
{
    int64_t started_ms = clock_steady_ms();
    int64_t heard_ms = started_ms;
    struct buffer *err = &capture->err;
    for (;;) {
        pid_t ended = waitpid(process, &capture->status, WNOHANG);
        if (ended < 0) {
            return error_set(error, ERROR_MACHINE, "cannot learn how %s ended: %s", program,
                             strerror(errno));
        }
        for (bool more = true; more;) {
            bool open = streams[0].fd >= 0 || streams[1].fd >= 0;
            int ready = poll(streams, 2, ended ? 0 : open ? POLL_MS : 1);
            bool printed = ready > 0 && drain(&streams[0], out);
            bool spoke = ready > 0 && drain(&streams[1], err);
            if (err->size > KEPT_STDERR_BYTES) {
                size_t kept = err->size / 2;
                memmove(err->bytes, err->bytes + err->size - kept, kept);
                buffer_truncate(err, kept);
            }
            int64_t now_ms = clock_steady_ms();
            heard_ms = printed || spoke ? now_ms : heard_ms;
            if (!capture->within_limits(out->size, now_ms - started_ms, now_ms - heard_ms, error)) {
                kill(-process, SIGTERM); /* Unlike SIGKILL, this lets git remove its lock files. */
                spawn_reap(process, now_ms + STOP_PATIENCE_MS);
                return false;
            }
            more = ready != 0;
        }
        if (ended) {
            return true;
        }
    }
}

bool spawn_run(struct spawn spawn, struct spawn_capture *capture, struct error *error)
{
    /* The input is a file in memory, so that no pipe can fill while the program waits to be read.
     */
    const struct buffer *input = capture->input;
    int in = memfd_create("input", MFD_CLOEXEC);
    int out[2] = {-1, -1};
    int err[2] = {-1, -1};
    bool ready = in >= 0 && pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0 &&
                 (!input || pwrite(in, buffer_text(input), input->size, 0) == (ssize_t)input->size);
    spawn.mode = SPAWN_ISOLATED;
    spawn.streams = (const int[]){in, out[1], err[1]};
    pid_t process = ready ? spawn_start(spawn) : -1;
    bool ok = process > 0 ||
              error_set(error, ERROR_MACHINE, "cannot start %s: %s%s", spawn.words[0],
                        strerror(errno), errno == ENOENT ? "; install it, or add it to PATH" : "");
    close(in);
    close(out[1]);
    close(err[1]);
    struct pollfd streams[] = {{out[0], POLLIN, 0}, {err[0], POLLIN, 0}};
    struct buffer unwanted = {0};
    ok = ok && follow(process, spawn.words[0], streams, capture->out ? capture->out : &unwanted,
                      capture, error);
    buffer_clear(&unwanted);
    close(out[0]);
    close(err[0]);
    return ok;
}

void spawn_occupy_closed_streams(void)
{
    int lowest = 0;
    while ((lowest = open("/dev/null", O_RDONLY)) >= 0 && lowest <= STDERR_FILENO) {
    }
    close(lowest);
}
