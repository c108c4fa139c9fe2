/* Starts the programs that the coordinator needs: git, Slurm's clients, local agents and itself. No
 * shell is involved, and every signal starts unblocked and with its default action. An agent's
 * commands need more than this, and are started by agent/platform. */
#ifndef COMMON_SPAWN_POSIX_H
#define COMMON_SPAWN_POSIX_H

#include <stdint.h>
#include <sys/types.h>

#include "common/buffer.h"
#include "common/error.h"

enum spawn_mode {
    SPAWN_CHILD,    /* In our process group. */
    SPAWN_ISOLATED, /* Without a terminal. It gets SIGTERM when the thread that started it ends. */
    SPAWN_DAEMON,   /* Without a terminal or our other descriptors, since it may outlive us. */
};

/* Lists end with NULL. Only `words` is required. */
struct spawn {
    const char *const *words; /* The first is the program, which is looked for on PATH. */
    enum spawn_mode mode;
    const char *folder;
    const int *streams;           /* Its stdin, stdout and stderr, in place of ours. */
    const char *const *dropped;   /* It does not inherit the variables that begin with these. */
    const char *const *variables; /* NAME=VALUE, in place of ours of that name. */
};

/* Gives the process's id, or -1 with errno set. */
pid_t spawn_start(struct spawn spawn);

/* Waits for the process to end, and kills it if it has not by the steady time `deadline_ms`. */
void spawn_reap(pid_t process, int64_t deadline_ms);

struct spawn_capture {
    const struct buffer *input; /* It reaches no disk. May be NULL. */
    /* Asked several times a second. On false the program is ended, with all that it has started. */
    bool (*within_limits)(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                          struct error *error);
    struct buffer *out; /* Its stdout is added to this. May be NULL. */
    struct buffer err;  /* The end of its stderr, for the caller to clear. */
    int status;         /* As from waitpid. */
};

/* Runs a program to its end, as SPAWN_ISOLATED. False if it could not be started, passed a limit or
 * left no status; a status other than 0 is for the caller to judge. */
bool spawn_run(struct spawn spawn, struct spawn_capture *capture, struct error *error);

/* For main: occupies each of stdin, stdout and stderr that is closed. A file would otherwise get
 * its number and receive the log, and libuv aborts on closing such a one. Writing to them still
 * fails. */
void spawn_occupy_closed_streams(void);

#endif
