/* The launcher is a small process that starts every command for the agent on Linux. It outlives a
 * killed agent just long enough to end the command's whole tree. Being small matters too: a
 * child's peak memory starts at its parent's. Only for agent/platform/. */
#ifndef AGENT_PLATFORM_LAUNCHER_H
#define AGENT_PLATFORM_LAUNCHER_H

#include <sched.h>
#include <sys/socket.h>
#include <sys/types.h>

#include "agent/platform/platform.h"

enum {
    LAUNCHER_MAX_GROUPS = 256
};

struct account {
    bool chosen;
    uid_t user;
    gid_t group;
    gid_t groups[LAUNCHER_MAX_GROUPS];
    int group_count;
};

struct launcher_settings {
    struct account account;
    bool pinned;
    cpu_set_t cpus;
    int niceness; /* 0 leaves it as it is. */
};

/* Sent with a request. The command is ended when the lifeline's other end closes. The lifeline is a
 * socket, which also brings the agent the descriptor of a watch. */
enum launcher_descriptor {
    LAUNCHER_OUT,
    LAUNCHER_ERR,
    LAUNCHER_LIFELINE,
    LAUNCHER_DESCRIPTORS
};

union launcher_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(LAUNCHER_DESCRIPTORS * sizeof(int))];
};

/* Followed by NUL-ended texts: the folder, the arguments, the variables. */
struct launcher_request {
    size_t text_bytes;
    size_t argument_count;
    size_t variable_count;
    double timeout_seconds;
    bool measured;
    bool count_instructions;
    enum watch watch;
    bool lingers;
};

struct launcher_report {
    int setup_errno; /* The machine could not make the process. */
    int exec_errno;  /* The program could not be run. */
    int status;
    bool timed_out;
    double seconds;
    int64_t cpu_ns;
    int64_t peak_bytes;
    int64_t instructions; /* -1 if the counter did not run all the time. */
    struct background background;
};

/* Answers each request with a report, until the socket closes. */
void launcher_serve(int socket, const struct launcher_settings *settings);

/* Kills and reaps every child of this process, and the orphans that it inherits meanwhile. */
void launcher_end_children(void);

/* Prepares for platform_hide, before any thread or the launcher exists. Tells whether it could. */
bool hiding_start(void);

/* A counter that this process's next children inherit and start; -1 if there is none. */
int launcher_open_counter(void);

/* Fails with ERROR_INPUT if the account does not exist or this process cannot become it. */
bool account_choose(const char *name, struct account *account, struct error *error);

#endif
