/* Sees a command's system calls through a seccomp filter that holds each chosen call until the
 * agent lets it go on (Linux 5.5). It needs no privilege, sees no other process, and unlike ptrace
 * leaves debuggers and sanitizers working. Only for agent/platform/. */
#ifndef AGENT_PLATFORM_WATCH_H
#define AGENT_PLATFORM_WATCH_H

#include <limits.h>
#include <sys/types.h>

#include "agent/platform/platform.h"

/* In the command's process, before it starts its program. Sends the descriptor on which the calls
 * arrive over `socket`, or nothing where the system cannot watch. Allocates no memory. */
void watch_install(enum watch watch, int socket);

/* The descriptor that watch_install sent, or -1. */
int watch_accept(int socket);

struct watched_call {
    uint64_t id;
    pid_t thread;
    bool exits;
    enum access access;
    char path[PATH_MAX]; /* Absolute, but not resolved. Empty if there is none to be read. */
};

/* Takes the next call, which then waits for watch_resume. Fails if its process has gone. */
bool watch_next(int listener, struct watched_call *call);
void watch_resume(int listener, const struct watched_call *call);

/* Whether a program would gain rights, as sudo does, were it not watched. */
bool watch_denies_rights(const char *program);

#endif
