#include "agent/platform/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/platform/tree.h"
#include "agent/platform/watch.h"
#include "common/clock.h"
#include "common/memory.h"

enum {
    STACK_BYTES = 4 << 20, /* execvp may copy the arguments' addresses onto it. */
    LONGEST_POLL_MS = 3600 * 1000,
    NAMING_ROUND = 20,
};

struct launcher {
    const struct launcher_settings *settings;
    int child_signals;
    char *stack;
    /* In shared memory, since an emulator gives the child a copy of the rest. */
    struct launcher_report *report;

    struct launcher_request request;
    int descriptors[LAUNCHER_DESCRIPTORS];
    char *texts;
    char **words; /* The arguments, NULL, the variables, NULL. */
};

int launcher_open_counter(void)
{
    struct perf_event_attr event = {
        .type = PERF_TYPE_HARDWARE,
        .size = sizeof event,
        .config = PERF_COUNT_HW_INSTRUCTIONS,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int64_t read_counter(int counter)
{
    struct {
        uint64_t count;
        uint64_t enabled_ns;
        uint64_t running_ns;
    } reading = {0};
    bool whole = read(counter, &reading, sizeof reading) == sizeof reading && reading.count > 0 &&
                 reading.running_ns >= reading.enabled_ns;
    return whole ? (int64_t)reading.count : -1;
}

static bool kill_children(void)
{
    bool killed = false;
    size_t count = 0;
    struct tree_process *processes = tree_list(getpid(), &count);
    /* Only our own children are killed by id: any other id could be reused before the signal. */
    for (size_t at = 0; at < count && processes[at].parent == getpid(); at++) {
        killed |= kill(processes[at].id, SIGKILL) == 0;
    }
    free(processes);
    return killed;
}

void launcher_end_children(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped == 0) {
            /* A process that became root through sudo cannot be killed. */
            if (!kill_children()) {
                return;
            }
            waitpid(-1, NULL, 0);
        }
    }
}

static bool become(const struct account *account)
{
    return setgroups((size_t)account->group_count, account->groups) == 0 &&
           setgid(account->group) == 0 && setuid(account->user) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static bool quieten(const struct launcher_settings *settings)
{
    return (!settings->pinned ||
            sched_setaffinity(0, sizeof settings->cpus, &settings->cpus) == 0) &&
           (!settings->niceness || setpriority(PRIO_PROCESS, 0, settings->niceness) == 0);
}

/* Runs in the child, on the launcher's memory, while the launcher stands still. */
static int enter_command(void *context)
{
    const struct launcher *launcher = context;
    const struct launcher_settings *settings = launcher->settings;
    sigset_t none;
    sigemptyset(&none);
    /* A group, not a session: with autogroup scheduling a session would escape `nice`. */
    bool ready =
        setpgid(0, 0) == 0 && dup2(launcher->descriptors[LAUNCHER_OUT], STDOUT_FILENO) >= 0 &&
        dup2(launcher->descriptors[LAUNCHER_ERR], STDERR_FILENO) >= 0 &&
        (!launcher->request.measured || quieten(settings)) &&
        (!settings->account.chosen || become(&settings->account)) && chdir(launcher->texts) == 0 &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0;
    if (ready && launcher->request.watch) {
        watch_install(launcher->request.watch, launcher->descriptors[LAUNCHER_LIFELINE]);
    }
    if (ready) {
        execvp(launcher->words[0], launcher->words);
    }
    *(ready ? &launcher->report->exec_errno : &launcher->report->setup_errno) = errno;
    return 127;
}

/* Reaps orphans on the way, and gives whether the command's own process was among the ended. */
static bool reap(const struct launcher *launcher, pid_t child)
{
    struct launcher_report *report = launcher->report;
    struct rusage usage;
    for (pid_t reaped; (reaped = wait4(-1, &report->status, WNOHANG, &usage)) > 0;) {
        if (reaped == child) {
            report->cpu_ns = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
                             (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
            report->peak_bytes = usage.ru_maxrss * 1024LL;
            return true;
        }
    }
    return false;
}

static void await(const struct launcher *launcher, pid_t child, double deadline)
{
    struct pollfd watched[] = {
        {.fd = launcher->child_signals, .events = POLLIN},
        {.fd = launcher->descriptors[LAUNCHER_LIFELINE], .events = POLLIN},
    };
    while (!watched[1].revents && !reap(launcher, child)) {
        double left_ms = (deadline - clock_steady_seconds()) * 1000;
        if (left_ms <= 0) {
            launcher->report->timed_out = true;
            return;
        }
        struct signalfd_siginfo ignored;
        if (watched[0].revents && read(launcher->child_signals, &ignored, sizeof ignored) > 0) {
            watched[0].revents = 0;
        } else {
            poll(watched, 2, left_ms < LONGEST_POLL_MS ? (int)left_ms + 1 : LONGEST_POLL_MS);
        }
    }
}

/* Names a living descendant if none is named yet, and gives the CPU time of them all. */
static double survey(struct background *background, bool *runnable)
{
    size_t count = 0;
    double cpu_seconds = 0;
    struct tree_process *processes = tree_list(getpid(), &count);
    for (size_t at = count; at-- > 0;) {
        cpu_seconds += processes[at].cpu_seconds;
        *runnable |= processes[at].runnable;
        if (!processes[at].ended && !*background->name) {
            memcpy(background->name, processes[at].name, sizeof background->name);
        }
    }
    free(processes);
    return cpu_seconds;
}

static bool has_living_children(void)
{
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0) {
    }
    return reaped == 0;
}

/* Tells work that was left in the background from a server that only waits. */
static void linger(const struct launcher *launcher)
{
    struct background *background = &launcher->report->background;
    struct pollfd lifeline = {.fd = launcher->descriptors[LAUNCHER_LIFELINE], .events = POLLIN};
    double start = clock_steady_seconds();
    bool runnable = false;
    if (!has_living_children()) {
        return;
    }
    double cpu_seconds = survey(background, &(bool){false});
    /* It may not have started its program yet, and so still have the shell's name. */
    struct background later = {0};
    for (int round = 1; !background->ended && background->seconds * 1000 < PLATFORM_LINGER_MS &&
                        poll(&lifeline, 1, 1) == 0;
         round++) {
        background->seconds = clock_steady_seconds() - start;
        background->ended = !has_living_children();
        if (round == NAMING_ROUND) {
            survey(&later, &(bool){false});
        }
    }
    cpu_seconds = survey(&later, &runnable) - cpu_seconds;
    background->busy =
        !background->ended && cpu_seconds > background->seconds / (runnable ? 20 : 4);
    if (*later.name) {
        memcpy(background->name, later.name, sizeof later.name);
    }
}

static void run_request(struct launcher *launcher)
{
    struct launcher_report *report = launcher->report;
    *report = (struct launcher_report){.instructions = -1};
    int counter = launcher->request.count_instructions ? launcher_open_counter() : -1;
    environ = launcher->words + launcher->request.argument_count + 1;
    double start = clock_steady_seconds();
    pid_t child = clone(enter_command, launcher->stack + STACK_BYTES,
                        CLONE_VM | CLONE_VFORK | SIGCHLD, launcher);
    if (child < 0) {
        report->setup_errno = errno;
    } else {
        await(launcher, child, start + launcher->request.timeout_seconds);
        report->seconds = clock_steady_seconds() - start;
        if (launcher->request.lingers && !report->timed_out && report->status == 0) {
            linger(launcher);
        }
        kill(-child, SIGKILL);
        launcher_end_children();
    }
    environ = NULL;
    if (counter >= 0) {
        report->instructions = read_counter(counter);
        close(counter);
    }
}

static bool receive_request(int socket, struct launcher *launcher)
{
    struct launcher_request *request = &launcher->request;
    union launcher_control control = {0};
    struct msghdr message = {
        .msg_iov = &(struct iovec){request, sizeof *request},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    if (recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof *request ||
        control.header.cmsg_len != CMSG_LEN(sizeof launcher->descriptors)) {
        return false;
    }
    memcpy(launcher->descriptors, CMSG_DATA(&control.header), sizeof launcher->descriptors);
    size_t count = request->argument_count + request->variable_count;
    launcher->texts = memory_new(request->text_bytes);
    launcher->words = memory_array(count + 2, sizeof *launcher->words);
    if (recv(socket, launcher->texts, request->text_bytes, MSG_WAITALL) !=
        (ssize_t)request->text_bytes) {
        return false;
    }
    char *text = launcher->texts;
    for (size_t i = 0; i < count; i++) {
        text += strlen(text) + 1;
        launcher->words[i + (i >= request->argument_count)] = text;
    }
    return true;
}

/* Away from the terminal, from signals meant for the agent, and from what the agent inherited. */
static void withdraw(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < SIGRTMIN; number++) {
        signal(number, SIG_DFL);
    }
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
    setpgid(0, 0);
    prctl(PR_SET_NAME, "culprit-launch");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int standard = 0; nothing >= 0 && standard <= STDERR_FILENO; standard++) {
        dup2(nothing, standard);
    }
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
}

void launcher_serve(int socket, const struct launcher_settings *settings)
{
    withdraw();
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    int access = PROT_READ | PROT_WRITE;
    struct launcher launcher = {
        .settings = settings,
        .child_signals = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK),
        .stack = mmap(NULL, STACK_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
        .report = mmap(NULL, sizeof *launcher.report, access, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
    };
    bool ok = launcher.child_signals >= 0 && launcher.stack != MAP_FAILED &&
              launcher.report != MAP_FAILED;
    while (ok) {
        ok = receive_request(socket, &launcher);
        if (ok) {
            run_request(&launcher);
            ok = send(socket, launcher.report, sizeof *launcher.report, MSG_NOSIGNAL) > 0;
            for (int i = 0; i < LAUNCHER_DESCRIPTORS; i++) {
                close(launcher.descriptors[i]);
            }
        }
        free(launcher.texts);
        free(launcher.words);
        launcher.texts = NULL;
        launcher.words = NULL;
    }
}
