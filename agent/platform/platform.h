/* All that the agent asks of the operating system, beside files (common/files.h) and threads. */
#ifndef AGENT_PLATFORM_PLATFORM_H
#define AGENT_PLATFORM_PLATFORM_H

#include <stdint.h>

#include "common/doc.h"

enum {
    PLATFORM_MAX_CPUS = 1024,
    PLATFORM_DESCRIPTION_BYTES = 256,
    PLATFORM_LINGER_MS = 1000,
};

enum priority {
    PRIORITY_NORMAL,
    PRIORITY_LOW,
    PRIORITY_HIGH
};

struct platform_settings {
    const char *run_as; /* The account for every command, or NULL. */
    int64_t parent;     /* A process whose end is a request to stop, or 0. */
    enum priority priority;
    bool hides; /* platform_hide will be called. Commands then cannot gain rights. */
    bool pinned;
    bool cpus[PLATFORM_MAX_CPUS];
};

/* Calls `run` with UTF-8 arguments and gives its exit code; as a service, if started as one. */
int platform_main(int count, char **arguments, int (*run)(int count, char **arguments));

/* Once, before any thread exists. Fails if a setting cannot be had on this machine. */
bool platform_start(const struct platform_settings *settings, struct error *error);
void platform_finish(void);

/* Whether a signal, the service manager or the parent's end has asked the agent to stop. */
bool platform_stop_requested(void);
/* Whether commands can no longer be run until the agent is started again. */
bool platform_is_broken(void);

enum stream {
    STREAM_OUT,
    STREAM_ERR
};

/* Watching slows a command, so a launch that is timed is never watched. */
enum watch {
    WATCH_NOTHING,
    WATCH_WRITES, /* The files that it opens for writing, and the programs that it starts. */
    WATCH_FILES,  /* Those that it reads, too. */
    WATCH_MEMORY, /* What its processes hold together. */
};

enum access {
    ACCESS_READ = 1,
    ACCESS_WRITE = 2,
    ACCESS_UPDATE = ACCESS_READ | ACCESS_WRITE,
    ACCESS_RUN = 4,
};

struct process {
    const struct doc *command; /* Text for the system's shell, or a list of arguments. */
    const char *folder;
    const struct doc *environment;
    double timeout_seconds;
    bool one_stream; /* Everything arrives as STREAM_OUT, in the order written. */
    bool measured;   /* Pinning and priority apply. */
    bool count_instructions;
    enum watch watch;
    bool lingers; /* What it leaves running gets PLATFORM_LINGER_MS to show whether it works. */
    /* Any of these may be NULL. The last is asked several times a second. An access is only an
     * attempt, and its path is absolute but not resolved. */
    void (*on_access)(void *context, enum access access, const char *path);
    void (*on_output)(void *context, enum stream stream, const char *bytes, size_t size);
    bool (*interrupted)(void *context);
    void *context;
};

enum ending_kind {
    ENDING_EXITED,
    ENDING_CRASHED,
    ENDING_KILLED, /* From outside: by a person, a shutdown or a lack of memory. */
    ENDING_TIMED_OUT,
    ENDING_NOT_STARTED,
};

/* What was still running when a command that lingers had ended. */
struct background {
    char name[32];  /* Of one such process; empty if there was none. */
    double seconds; /* For which it went on. */
    bool ended;     /* By itself. */
    bool busy;      /* It did not end, and kept a CPU at work. */
};

struct ending {
    enum ending_kind kind;
    int code;                                     /* Only for ENDING_EXITED. */
    char description[PLATFORM_DESCRIPTION_BYTES]; /* Such as "exited with code 2". */
    double seconds;
    int64_t cpu_ns;
    int64_t peak_bytes; /* Of all its processes with WATCH_MEMORY; else of the largest at least. */
    int64_t instructions;
    bool watched;      /* As was asked. Not every system can. */
    bool needs_rights; /* It was ended as it started a program, like sudo, that a watch disarms. */
    struct background background;
};

/* Runs a command. Nothing that it started outlives the call, or the agent. Fails with ERROR_STALE
 * if interrupted and ERROR_MACHINE if the machine is at fault; the command's own failure is an
 * ending. */
bool platform_run(const struct process *process, struct ending *ending, struct error *error);

/* The list of arguments that runs a command, for handing to another program. The caller frees it.
 */
struct doc *platform_arguments(const struct doc *command, const char *folder);

bool platform_counts_instructions(void);

/* Keeps all later commands from reading these files and folders, of which any may be absent. Fails
 * where the system has no way to. */
bool platform_hide(const struct doc *paths, struct error *error);

/* While this is set, the machine does not go to sleep for being idle. */
void platform_stay_awake(bool awake);

/* Shuts other accounts out of the work folder, except the one that commands run as. */
bool platform_make_private(const char *folder, struct error *error);

bool platform_has_account(void);

/* These do nothing without `run_as`. Lending makes a tree the account's own. Admitting lets the
 * account into one of the agent's folders, or shuts it out. */
bool platform_lend(const char *tree, struct error *error);
bool platform_admit(const char *folder, bool admitted, struct error *error);
void platform_set_account_variables(struct doc *environment);

/* Like files_rename and files_remove, but outwaits a scanner that holds a file open. */
bool platform_move(const char *from, const char *to, struct error *error);
bool platform_remove(const char *path, struct error *error);

/* Adds to a list of artifacts the checkout's libraries that they find by an rpath. */
bool platform_add_libraries(const char *checkout, struct doc *artifacts, struct error *error);

/* In unpacked artifacts, turns each rpath into a checkout, known by how its path ends, into one
 * that leads to the same place in `folder`. */
bool platform_redirect_libraries(const char *folder, const char *checkout_name,
                                 struct error *error);

/* Sets `cpu` (the model's name), `features` and `cores`. */
void platform_describe_cpu(struct doc *traits);

/* Adds what may disturb measuring here to a list, as agent/platform/noise.h says. */
void platform_find_noise(struct doc *checks);

#endif
