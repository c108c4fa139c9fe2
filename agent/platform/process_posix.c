#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "agent/platform/launcher.h"
#include "agent/platform/tree.h"
#include "agent/platform/watch.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/spawn_posix.h"
#include "common/text.h"

enum {
    POLL_MS = 100,
    PIPE_BYTES = 1 << 20,
    READ_BYTES = 64 << 10,
    LOW_NICENESS = 19,
    HIGH_NICENESS = -15,
    SHELL_SIGNAL_BASE = 128,
    SAMPLE_MS = 5,
    /* Sampling memory may take this long at once, and then a share of the command's time. */
    FREE_SAMPLING_MS = 50,
    SAMPLING_PERCENT = 20,
    /* Each exit of a process this large is worth a sample, whatever that costs. */
    LARGE_PROCESS_BYTES = 16 << 20,
    /* The kernel's counts of a process's pages lag by up to about this much. */
    LAUNCHER_SLACK_BYTES = 1 << 20,
};

/* A request under way. */
struct attendance {
    const struct process *process;
    int ours[LAUNCHER_DESCRIPTORS];
    int listener; /* Of its watch, or -1. */
    bool watched;
    bool needs_rights;
    int64_t peak_bytes;
    double start;
    double sampling_seconds;
    struct launcher_report report;
};

static struct launcher_settings chosen;
static pid_t launcher_id;
static int launcher_socket = -1;
static pid_t watched_parent;
static bool parent_is_ours;
static bool counter_failed;
static bool confined;
static atomic_bool signalled;

int platform_main(int count, char **arguments, int (*run)(int count, char **arguments))
{
    spawn_occupy_closed_streams();
    return run(count, arguments);
}

static void note_signal(int number)
{
    (void)number;
    signalled = true;
}

bool platform_stop_requested(void)
{
    /* A parent that nobody has reaped still answers kill(). */
    return signalled ||
           (watched_parent && (parent_is_ours ? getppid() != watched_parent
                                              : kill(watched_parent, 0) != 0 && errno == ESRCH));
}

bool platform_is_broken(void)
{
    return launcher_socket < 0;
}

static bool choose_cpus(const bool *cpus, cpu_set_t *others, struct error *error)
{
    sched_getaffinity(0, sizeof *others, others);
    for (int cpu = 0; cpu < PLATFORM_MAX_CPUS; cpu++) {
        if (cpus[cpu]) {
            CPU_SET(cpu, &chosen.cpus);
            CPU_CLR(cpu, others);
        }
    }
    /* Trying is the only test: isolated CPUs can be had, yet are not in our own set. */
    cpu_set_t before;
    cpu_set_t granted;
    sched_getaffinity(0, sizeof before, &before);
    chosen.pinned = sched_setaffinity(0, sizeof chosen.cpus, &chosen.cpus) == 0 &&
                    sched_getaffinity(0, sizeof granted, &granted) == 0 &&
                    CPU_EQUAL(&granted, &chosen.cpus);
    sched_setaffinity(0, sizeof before, &before);
    return chosen.pinned ||
           error_set(error, ERROR_INPUT,
                     "--pin-cpus names a CPU that this process cannot use; they count from 0");
}

static bool choose_priority(enum priority priority, struct error *error)
{
    chosen.niceness = priority == PRIORITY_HIGH  ? HIGH_NICENESS
                      : priority == PRIORITY_LOW ? LOW_NICENESS
                                                 : 0;
    int before = getpriority(PRIO_PROCESS, 0);
    return priority != PRIORITY_HIGH ||
           (setpriority(PRIO_PROCESS, 0, HIGH_NICENESS) == 0 &&
            setpriority(PRIO_PROCESS, 0, before) == 0) ||
           error_set(error, ERROR_INPUT, "--priority high needs root, or CAP_SYS_NICE");
}

static bool start_launcher(struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (launcher_id = fork()) < 0) {
        return error_set(error, ERROR_MACHINE, "cannot start a process: %s", strerror(errno));
    }
    if (launcher_id == 0) {
        close(ends[0]);
        launcher_serve(ends[1], &chosen);
        _exit(0);
    }
    close(ends[1]);
    launcher_socket = ends[0];
    /* Should the launcher be killed, its command's tree falls to us. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
}

bool platform_start(const struct platform_settings *settings, struct error *error)
{
    cpu_set_t others;
    CPU_ZERO(&others);
    chosen = (struct launcher_settings){0};
    signal(SIGCHLD, SIG_DFL);
    if ((settings->run_as && !account_choose(settings->run_as, &chosen.account, error)) ||
        (settings->pinned && !choose_cpus(settings->cpus, &others, error)) ||
        !choose_priority(settings->priority, error)) {
        return false;
    }
    confined = settings->hides && hiding_start();
    if (!start_launcher(error)) {
        return false;
    }
    if (CPU_COUNT(&others) > 0) {
        sched_setaffinity(0, sizeof others, &others);
    }
    watched_parent = (pid_t)settings->parent;
    parent_is_ours = getppid() == watched_parent;
    struct sigaction stop = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    sigaction(SIGTERM, &stop, NULL);
    sigaction(SIGINT, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaction(SIGHUP, &stop, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

void platform_finish(void)
{
    if (launcher_socket >= 0) {
        close(launcher_socket);
        launcher_socket = -1;
        waitpid(launcher_id, NULL, 0);
    }
}

bool platform_counts_instructions(void)
{
    /* With two kinds of core, one counter sees only one kind. */
    int counter =
        counter_failed || files_exist("/sys/devices/cpu_atom") ? -1 : launcher_open_counter();
    return counter >= 0 && close(counter) == 0;
}

/* As make does, spares the shell where it would only split words: its start would be measured. */
static bool needs_no_shell(const char *text, const char *folder)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                " /._-+,:=@";
    int size = (int)strcspn(text, " =");
    if (text[strspn(text, PLAIN)] || text[size] == '=' || !memchr(text, '/', (size_t)size)) {
        return false;
    }
    char *program = text_format("%s/%.*s", *text == '/' ? "" : folder, size, text);
    struct file_status status = files_status(program);
    free(program);
    return status.kind == FILE_REGULAR && status.executable;
}

struct doc *platform_arguments(const struct doc *command, const char *folder)
{
    const char *text = doc_as_text(command);
    if (!text) {
        return doc_share(command);
    }
    struct doc *arguments = doc_new_list();
    if (!needs_no_shell(text, folder)) {
        doc_add_text(arguments, "/bin/sh");
        doc_add_text(arguments, "-c");
        doc_add_text(arguments, text);
        return arguments;
    }
    while (*(text += strspn(text, " "))) {
        size_t size = strcspn(text, " ");
        doc_add_take(arguments, doc_new_text_part(text, size));
        text += size;
    }
    return arguments;
}

static bool send_request(const struct process *process, const struct doc *arguments,
                         const int *descriptors)
{
    struct launcher_request request = {
        .argument_count = doc_count(arguments),
        .variable_count = doc_count(process->environment),
        .timeout_seconds = process->timeout_seconds,
        .measured = process->measured,
        .count_instructions = process->count_instructions,
        .watch = process->watch,
        .lingers = process->lingers,
    };
    struct buffer texts = {0};
    buffer_add(&texts, process->folder, strlen(process->folder) + 1);
    DOC_EACH (argument, arguments) {
        buffer_add_text(&texts, doc_as_text(argument));
        buffer_add_char(&texts, '\0');
    }
    DOC_EACH_MEMBER (variable, process->environment) {
        buffer_format(&texts, "%s=%s", variable.key, doc_as_text(variable.value));
        buffer_add_char(&texts, '\0');
    }
    request.text_bytes = texts.size;

    union launcher_control control = {0};
    control.header.cmsg_len = CMSG_LEN(LAUNCHER_DESCRIPTORS * sizeof(int));
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), descriptors, LAUNCHER_DESCRIPTORS * sizeof(int));
    struct msghdr message = {
        .msg_iov = (struct iovec[]){{&request, sizeof request}, {texts.bytes, texts.size}},
        .msg_iovlen = 2,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    bool sent = sendmsg(launcher_socket, &message, 0) == (ssize_t)(sizeof request + texts.size);
    buffer_clear(&texts);
    return sent;
}

static void close_once(int *descriptor)
{
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}

/* Gives whether there may be more at once. */
static bool relay(const struct process *process, const int *pipes)
{
    bool more = false;
    for (enum stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        char bytes[READ_BYTES];
        ssize_t size = read(pipes[stream], bytes, sizeof bytes);
        if (size > 0 && process->on_output) {
            process->on_output(process->context, stream, bytes, (size_t)size);
        }
        more |= size == READ_BYTES;
    }
    return more;
}

static void note_memory(struct attendance *attendance, int64_t bytes)
{
    attendance->peak_bytes = bytes > attendance->peak_bytes ? bytes : attendance->peak_bytes;
}

/* No account of a tree's memory is kept for a process without privilege, so it is sampled. */
static void sample_memory(struct attendance *attendance, double free_seconds)
{
    double elapsed_seconds = clock_steady_seconds() - attendance->start;
    if (attendance->sampling_seconds <= free_seconds + elapsed_seconds * SAMPLING_PERCENT / 100) {
        /* In CPU time, or a busy machine would get fewer samples. */
        clock_t before = clock();
        note_memory(attendance, tree_resident_bytes(launcher_id));
        attendance->sampling_seconds += (double)(clock() - before) / CLOCKS_PER_SEC;
    }
}

static void answer_call(struct attendance *attendance)
{
    const struct process *process = attendance->process;
    struct watched_call call;
    if (!watch_next(attendance->listener, &call)) {
        return;
    }
    attendance->watched |= call.exits || *call.path;
    if (call.exits) {
        int64_t bytes = tree_peak_bytes(call.thread);
        note_memory(attendance, bytes);
        sample_memory(attendance,
                      bytes >= LARGE_PROCESS_BYTES ? INFINITY : FREE_SAMPLING_MS / 1000.0);
    } else if (call.access == ACCESS_RUN && !confined && watch_denies_rights(call.path)) {
        /* Killed from here, since the launcher stands still until its child has a program. */
        kill(call.thread, SIGKILL);
        attendance->needs_rights = true;
        close_once(&attendance->ours[LAUNCHER_LIFELINE]);
        return;
    }
    watch_resume(attendance->listener, &call);
    if (*call.path && process->on_access) {
        process->on_access(process->context, call.access, call.path);
    }
}

/* Until the launcher reports. Closes the lifeline to interrupt. */
static void attend(struct attendance *attendance)
{
    const struct process *process = attendance->process;
    int *ours = attendance->ours;
    bool samples = process->watch == WATCH_MEMORY;
    struct pollfd watched[] = {
        {.fd = launcher_socket, .events = POLLIN},
        {.fd = process->watch ? ours[LAUNCHER_LIFELINE] : -1, .events = POLLIN},
        {.fd = ours[LAUNCHER_OUT], .events = POLLIN},
        {.fd = ours[LAUNCHER_ERR], .events = POLLIN},
    };
    struct pollfd *calls = &watched[1];
    while (!watched[0].revents) {
        poll(watched, COUNT_OF(watched), samples ? SAMPLE_MS : POLL_MS);
        if (calls->revents && attendance->listener < 0) {
            calls->fd = attendance->listener = watch_accept(ours[LAUNCHER_LIFELINE]);
        } else if (calls->revents & POLLIN) {
            answer_call(attendance);
        } else if (calls->revents) {
            calls->fd = -1;
        } else if (samples) {
            sample_memory(attendance, 0);
        }
        if ((watched[2].revents || watched[3].revents) && !watched[0].revents &&
            !relay(process, ours)) {
            /* Lets output gather, so that a chatty command does not wake us for every line. */
            poll(watched, 2, 1);
        }
        if (process->interrupted && process->interrupted(process->context)) {
            close_once(&ours[LAUNCHER_LIFELINE]);
        }
    }
    for (int round = 0; round <= PIPE_BYTES / READ_BYTES && relay(process, ours); round++) {
    }
}

static bool open_pipes(int *ours, int *theirs)
{
    for (int i = 0; i < LAUNCHER_DESCRIPTORS; i++) {
        int ends[2];
        if (i == LAUNCHER_LIFELINE ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0
                                   : pipe2(ends, O_CLOEXEC) != 0) {
            return false;
        }
        ours[i] = ends[i == LAUNCHER_LIFELINE];
        theirs[i] = ends[i != LAUNCHER_LIFELINE];
        fcntl(ours[i], F_SETFL, O_NONBLOCK);
        /* Or the account could not open /dev/stdout. */
        if (chosen.account.chosen && fchown(theirs[i], chosen.account.user, (gid_t)-1) != 0) {
            return false;
        }
    }
    fcntl(ours[LAUNCHER_OUT], F_SETPIPE_SZ, PIPE_BYTES);
    return true;
}

static void read_ending(const struct launcher_report *report, const char *program,
                        struct ending *ending)
{
    *ending = (struct ending){
        .seconds = report->seconds,
        .cpu_ns = report->cpu_ns,
        .peak_bytes = report->peak_bytes,
        .instructions = report->instructions,
        .background = report->background,
    };
    char *words = ending->description;
    size_t room = sizeof ending->description;
    int code = WIFEXITED(report->status) ? WEXITSTATUS(report->status) : 0;
    int number = WIFSIGNALED(report->status) ? WTERMSIG(report->status) : code - SHELL_SIGNAL_BASE;
    if (report->timed_out) {
        ending->kind = ENDING_TIMED_OUT;
    } else if (report->exec_errno) {
        ending->kind = ENDING_NOT_STARTED;
        snprintf(words, room, "could not start '%.150s': %s", program,
                 strerror(report->exec_errno));
    } else if (number == SIGKILL || number == SIGTERM) {
        ending->kind = ENDING_KILLED;
        snprintf(words, room, "was killed by SIG%s", sigabbrev_np(number));
    } else if (WIFSIGNALED(report->status)) {
        ending->kind = ENDING_CRASHED;
        snprintf(words, room, "was ended by signal %d (%s)", number, strsignal(number));
    } else {
        ending->code = code;
        snprintf(words, room, "exited with code %d", code);
    }
}

static bool hand_over(struct attendance *attendance, const struct doc *arguments,
                      struct error *error)
{
    int *ours = attendance->ours;
    int theirs[LAUNCHER_DESCRIPTORS] = {-1, -1, -1};
    memcpy(ours, theirs, sizeof theirs);
    attendance->listener = -1;
    attendance->start = clock_steady_seconds();
    bool ok = open_pipes(ours, theirs) ||
              error_set(error, ERROR_MACHINE, "cannot make a pipe: %s", strerror(errno));
    if (ok) {
        int err = theirs[attendance->process->one_stream ? LAUNCHER_OUT : LAUNCHER_ERR];
        ok = send_request(attendance->process, arguments,
                          (int[]){theirs[LAUNCHER_OUT], err, theirs[LAUNCHER_LIFELINE]});
        if (ok) {
            attend(attendance);
        }
        struct launcher_report *report = &attendance->report;
        if (!ok || recv(launcher_socket, report, sizeof *report, MSG_WAITALL) != sizeof *report) {
            close_once(&launcher_socket);
            launcher_end_children();
            ok = error_set(error, ERROR_MACHINE, "the agent's launcher process was killed");
        } else if (ours[LAUNCHER_LIFELINE] < 0 && !attendance->needs_rights) {
            ok = error_set(error, ERROR_STALE, "interrupted");
        }
    }
    for (int i = 0; i < LAUNCHER_DESCRIPTORS; i++) {
        close_once(&ours[i]);
        close_once(&theirs[i]);
    }
    close_once(&attendance->listener);
    return ok;
}

/* The kernel's figure for the largest process is never below the launcher's own size, which the
 * command had before it started its program. Near that floor only the watch's figure is true. */
static int64_t peak_of(const struct attendance *attendance)
{
    int64_t largest_bytes = attendance->report.peak_bytes;
    bool is_floor = attendance->watched && attendance->peak_bytes > 0 &&
                    largest_bytes < tree_peak_bytes(launcher_id) + LAUNCHER_SLACK_BYTES;
    return is_floor || attendance->peak_bytes > largest_bytes ? attendance->peak_bytes
                                                              : largest_bytes;
}

bool platform_run(const struct process *process, struct ending *ending, struct error *error)
{
    struct doc *arguments = platform_arguments(process->command, process->folder);
    struct attendance attendance = {.process = process};
    const struct launcher_report *report = &attendance.report;
    bool ok = hand_over(&attendance, arguments, error);
    int cause = report->exec_errno;
    if (ok && (report->setup_errno || cause == ENOMEM || cause == EAGAIN || cause == EIO)) {
        ok = error_set(error, ERROR_MACHINE, "cannot start a process in %s: %s", process->folder,
                       strerror(report->setup_errno ? report->setup_errno : cause));
    }
    if (ok && process->count_instructions && !cause && !attendance.needs_rights &&
        report->instructions < 0) {
        counter_failed = true;
        ok = error_set(error, ERROR_MACHINE,
                       "the instruction counter is shared or idle; cachegrind counts from now on");
    }
    if (ok) {
        read_ending(report, doc_as_text(doc_at(arguments, 0)), ending);
        ending->watched = attendance.watched;
        ending->needs_rights = attendance.needs_rights;
        if (process->watch == WATCH_MEMORY) {
            ending->peak_bytes = peak_of(&attendance);
        }
    }
    doc_free(arguments);
    return ok;
}

void platform_stay_awake(bool awake)
{
    (void)awake; /* On Linux it is a desktop session that suspends a machine, not the system. */
}
