#include "coordinator/cli/interrupt.h"

#include <signal.h>
#include <stddef.h>
#include <time.h>

static volatile sig_atomic_t first_signal;
static volatile sig_atomic_t first_second;

static void on_signal(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (!first_signal) {
        first_signal = number;
        first_second = (sig_atomic_t)now.tv_sec;
    } else if (now.tv_sec > first_second + 1) {
        /* A quicker repeat is ignored: timeout(1) signals both its child and the group. */
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void on_broken_pipe(int number)
{
    (void)number;
}

void interrupt_catch(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    struct sigaction inherited;
    if (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN) {
        sigaction(SIGHUP, &action, NULL); /* Unless under nohup. */
    }
    /* A handler, since SIG_IGN would be handed down to every benchmark. */
    action.sa_handler = on_broken_pipe;
    sigaction(SIGPIPE, &action, NULL);
}

bool interrupt_wanted(void)
{
    return first_signal != 0;
}

int interrupt_exit_code(void)
{
    return 128 + first_signal;
}
