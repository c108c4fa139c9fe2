#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/spawn_posix.h"
#include "tests/support/test.h"

#define SHELL(script) ((const char *const[]){"sh", "-c", script, NULL})

static bool within_a_megabyte(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                              struct error *error)
{
    (void)taken_ms;
    (void)silent_ms;
    return output_bytes <= 1 << 20 || error_set(error, ERROR_INPUT, "too much");
}

static struct error error;
static struct buffer out;
static struct spawn_capture capture = {.within_limits = within_a_megabyte, .out = &out};

TEST(a_program_gets_its_input_and_variables_and_gives_its_streams_and_status)
{
    setenv("DROP_ME", "1", 1);
    setenv("REPLACED", "old", 1);
    struct spawn spawn = {.words = SHELL("cat; echo \"$DROP_ME,$REPLACED\" >&2; exit 3"),
                          .dropped = (const char *const[]){"DROP_", NULL},
                          .variables = (const char *const[]){"REPLACED=new", NULL}};
    capture.input = &(struct buffer){.bytes = "text", .size = 4};
    ASSERT_OK(spawn_run(spawn, &capture, &error));
    ck_assert_str_eq(buffer_text(&out), "text");
    ck_assert_str_eq(buffer_text(&capture.err), ",new\n");
    ck_assert_int_eq(WEXITSTATUS(capture.status), 3);
}

TEST(a_missing_program_is_named)
{
    struct spawn spawn = {.words = (const char *const[]){"no-such-program", NULL}};
    ck_assert(!spawn_run(spawn, &capture, &error));
    ASSERT_CONTAINS(error.message, "cannot start no-such-program");
}

TEST(a_program_that_passes_a_limit_is_ended)
{
    ck_assert(!spawn_run((struct spawn){.words = SHELL("yes")}, &capture, &error));
    ck_assert_str_eq(error.message, "too much");
    ck_assert(wait(NULL) < 0 && errno == ECHILD);
}

TEST(a_descendant_that_keeps_the_pipes_open_is_not_waited_for)
{
    ASSERT_OK(spawn_run((struct spawn){.words = SHELL("sleep 900 & echo $!")}, &capture, &error));
    pid_t descendant = (pid_t)strtol(buffer_text(&out), NULL, 10);
    ck_assert(descendant > 1 && kill(descendant, SIGKILL) == 0);
}

TEST(a_daemon_inherits_no_descriptor_and_no_ignored_signal)
{
    signal(SIGTERM, SIG_IGN);
    dup2(STDIN_FILENO, 9);
    pid_t process = spawn_start(
        (struct spawn){.words = SHELL("test -e /dev/fd/9 || kill -TERM $$"), .mode = SPAWN_DAEMON});
    int status = 0;
    ck_assert_int_eq(waitpid(process, &status, 0), process);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}
