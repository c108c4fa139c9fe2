#include "tests/support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "tests/support/scratch.h"

enum {
    OUTPUT_LIMIT_BYTES = 1 << 30,
    PATIENCE_MS = 240 * 1000,
    POLL_MS = 50
};

#define FORMATTED(text, format)                  \
    va_list arguments;                           \
    va_start(arguments, format);                 \
    char *(text) = formatted(format, arguments); \
    va_end(arguments)

static char *formatted(const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_format_list(&text, format, arguments);
    return scratch_keep(buffer_release(&text));
}

/* Not a Check assertion, since benchmarks use this too. */
static _Noreturn void give_up(const char *command, const char *why)
{
    fprintf(stderr, "failed: %s\n%s\n", command, why);
    exit(1);
}

static void redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags | O_CLOEXEC, 0644);
    if (opened < 0 || dup2(opened, descriptor) < 0) {
        _exit(127);
    }
}

static struct child start(const char *command)
{
    static int started;
    started++;
    const char *folder = scratch_folder();
    struct child child = {.out_path = scratch_path(".%d.out", started),
                          .err_path = scratch_path(".%d.err", started)};
    child.id = fork();
    if (child.id < 0) {
        give_up(command, "cannot fork");
    }
    if (child.id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM); /* A benchmark that gives up leaves no server behind. */
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
        redirect(STDOUT_FILENO, child.out_path, O_WRONLY | O_CREAT | O_TRUNC);
        redirect(STDERR_FILENO, child.err_path, O_WRONLY | O_CREAT | O_TRUNC);
        if (chdir(folder) == 0) {
            execl("/bin/sh", "sh", "-c", command, NULL);
        }
        _exit(127);
    }
    return child;
}

static char *contents(const char *path)
{
    struct buffer text = {0};
    files_read(path, OUTPUT_LIMIT_BYTES, &text, &(struct error){0});
    return scratch_keep(buffer_release(&text));
}

struct outcome shell_wait(struct child child)
{
    int status = 0;
    waitpid(child.id, &status, 0);
    struct outcome outcome = {
        .code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = contents(child.out_path),
        .err = contents(child.err_path),
    };
    outcome.json =
        scratch_keep(doc_parse_json(outcome.out, strlen(outcome.out), false, &(struct error){0}));
    return outcome;
}

struct outcome shell_stop(struct child child, int signal)
{
    kill(child.id, signal);
    return shell_wait(child);
}

struct child shell_start(const char *format, ...)
{
    FORMATTED(command, format);
    return start(command);
}

struct outcome shell_run(const char *format, ...)
{
    FORMATTED(command, format);
    return shell_wait(start(command));
}

const char *shell_must(const char *format, ...)
{
    FORMATTED(command, format);
    struct outcome outcome = shell_wait(start(command));
    if (outcome.code != 0) {
        give_up(command, outcome.err);
    }
    char *out = (char *)outcome.out;
    size_t size = strlen(out);
    if (size > 0 && out[size - 1] == '\n') {
        out[size - 1] = '\0';
    }
    return out;
}

void shell_until(const char *format, ...)
{
    FORMATTED(command, format);
    int64_t deadline_ms = clock_steady_ms() + PATIENCE_MS;
    while (shell_wait(start(command)).code != 0) {
        if (clock_steady_ms() > deadline_ms) {
            give_up(command, "it never succeeded");
        }
        clock_sleep_ms(POLL_MS);
    }
}

struct doc *json_of(const char *format, ...)
{
    FORMATTED(text, format);
    for (char *quote = text; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    struct error error;
    struct doc *doc = doc_parse_json(text, strlen(text), false, &error);
    if (!doc) {
        give_up(text, error.message);
    }
    return scratch_keep(doc);
}
