#include "coordinator/history/git_program.h"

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
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/history/url.h"

enum {
    TIME_LIMIT_MS = 2 * 3600 * 1000, /* A first fetch of a huge project over a slow link. */
    SILENCE_LIMIT_MS = 10 * 60 * 1000,
    TURN_MS = 200,
    MAX_OUTPUT_BYTES = 16 << 20,
    KEPT_MESSAGE_BYTES = 1 << 20, /* Progress goes on for hours; the complaint comes last. */
    MAX_VARIABLES = 4,
    CANNOT_START = 127
};

/* Set inside hooks, these would point git at the user's own repository. */
static const char *const DROPPED[] = {
    "GIT_DIR=",
    "GIT_WORK_TREE=",
    "GIT_INDEX_FILE=",
    "GIT_COMMON_DIR=",
    "GIT_OBJECT_DIRECTORY=",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES=",
    "GIT_NAMESPACE=",
    "GIT_SHALLOW_FILE=",
    "GIT_GRAFT_FILE=",
    "GIT_QUARANTINE_PATH=",
    "GIT_CONFIG=",
    "GIT_TERMINAL_PROMPT=",
};

/* The shell's printf is built in, so the password is in no process's arguments. */
static const char PASSWORD_HELPER[] =
    "!f() { printf 'password=%s\\n' \"$CULPRIT_GIT_PASSWORD\"; }; f";

/* In the form in which git hands its -c options on to its own helpers. */
static void add_credential_setting(struct buffer *settings, const char *site, const char *key,
                                   const char *value)
{
    char *setting = text_format("credential.%s.%s=%s", site, key, value);
    buffer_add_text(settings, settings->bytes[settings->size - 1] == '=' ? "'" : " '");
    for (const char *at = setting; *at; at++) {
        buffer_add(settings, *at == '\'' ? "'\\''" : at, *at == '\'' ? strlen("'\\''") : 1);
    }
    buffer_add_char(settings, '\'');
    free(setting);
}

/* The variables that git gets beside ours. Each is the caller's to free, and NULL ends them. */
static void make_variables(struct git_call call, char **variables)
{
    struct url_login login = url_login(call.url);
    if (login.site) {
        const char *inherited = getenv("GIT_CONFIG_PARAMETERS");
        struct buffer settings = {0};
        buffer_format(&settings, "GIT_CONFIG_PARAMETERS=%s", inherited ? inherited : "");
        add_credential_setting(&settings, login.site, "username", login.user);
        /* An empty helper drops the user's own. A lone name may need them, or may be a token. */
        if (login.password) {
            add_credential_setting(&settings, login.site, "helper", "");
        }
        add_credential_setting(&settings, login.site, "helper", PASSWORD_HELPER);
        *variables++ = buffer_release(&settings);
        *variables++ = text_format("CULPRIT_GIT_PASSWORD=%s", login.password ? login.password : "");
    }
    url_login_clear(&login);
    if (call.url) {
        *variables++ = text_format(GIT_URL_VARIABLE "=%s", call.url);
    }
    if (call.alternate) {
        struct buffer quoted = {0};
        buffer_add_text(&quoted, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"");
        for (const char *at = call.alternate; *at; at++) {
            buffer_format(&quoted, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        }
        buffer_add_char(&quoted, '"');
        *variables++ = buffer_release(&quoted);
    }
    *variables = NULL;
}

static const char **environment_for_git(char *const *variables)
{
    const char **kept = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (char **entry = environ; *entry; entry++) {
        bool dropped = text_starts_with_any(*entry, DROPPED, COUNT_OF(DROPPED));
        for (char *const *ours = variables; *ours; ours++) {
            dropped |= strncmp(*entry, *ours, strcspn(*ours, "=") + 1) == 0;
        }
        if (!dropped) {
            *MEMORY_APPEND(kept, count, capacity) = *entry;
        }
    }
    for (; *variables; variables++) {
        *MEMORY_APPEND(kept, count, capacity) = *variables;
    }
    *MEMORY_APPEND(kept, count, capacity) = "GIT_TERMINAL_PROMPT=0";
    *MEMORY_APPEND(kept, count, capacity) = "GIT_NO_REPLACE_OBJECTS=1";
    if (!getenv("GIT_ALLOW_PROTOCOL")) {
        /* Not ext::, which runs a command. */
        *MEMORY_APPEND(kept, count, capacity) = "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh";
    }
    *MEMORY_APPEND(kept, count, capacity) = NULL;
    return kept;
}

static pid_t start(struct git_call call, int in, int out, int err)
{
    const char **words = NULL;
    size_t count = 0;
    size_t capacity = 0;
    *MEMORY_APPEND(words, count, capacity) = "git";
    *MEMORY_APPEND(words, count, capacity) = "--git-dir";
    *MEMORY_APPEND(words, count, capacity) = call.git_folder;
    for (const char *const *word = call.words; *word; word++) {
        *MEMORY_APPEND(words, count, capacity) = *word;
    }
    DOC_EACH (word, call.more_words) {
        *MEMORY_APPEND(words, count, capacity) = doc_as_text(word);
    }
    *MEMORY_APPEND(words, count, capacity) = NULL;
    char *variables[MAX_VARIABLES + 1];
    make_variables(call, variables);
    const char **environment = environment_for_git(variables);
    sigset_t none;
    sigemptyset(&none);
    /* A fork would copy the coordinator's page tables for each of many short calls, and posix_spawn
     * cannot have git end with us. The child makes only system calls. */
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t child = vfork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGPIPE, SIG_DFL);
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(in, STDIN_FILENO);
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execvpe("git", (char *const *)words, (char *const *)environment);
        _exit(CANNOT_START);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    for (char **variable = variables; *variable; variable++) {
        free(*variable);
    }
    free(environment);
    free(words);
    return child;
}

/* Reads what is ready, and gives whether anything was. */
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

static void keep_last_half(struct buffer *buffer)
{
    size_t kept = buffer->size / 2;
    memmove(buffer->bytes, buffer->bytes + buffer->size - kept, kept);
    buffer_truncate(buffer, kept);
}

static void reap(pid_t child, int *status)
{
    while (waitpid(child, status, 0) < 0 && errno == EINTR) {
    }
}

bool git_program_within_limits(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                               struct error *error)
{
    if (output_bytes > MAX_OUTPUT_BYTES) {
        return error_set(error, ERROR_INPUT, "git printed more than the limit of %s",
                         quantity_size(MAX_OUTPUT_BYTES).text);
    }
    if (silent_ms > SILENCE_LIMIT_MS) {
        return error_set(error, ERROR_UNREACHABLE, "git was silent for the limit of %d minutes",
                         SILENCE_LIMIT_MS / 60000);
    }
    return taken_ms <= TIME_LIMIT_MS ||
           error_set(error, ERROR_UNREACHABLE, "git took longer than the limit of %d hours",
                     TIME_LIMIT_MS / 3600000);
}

/* False if it passed a limit. A credential cache may keep the pipes open after git has ended. */
static bool follow(pid_t child, struct pollfd streams[2], struct buffer *out, struct buffer *said,
                   bool long_output, int *status, struct error *error)
{
    int64_t started_ms = clock_steady_ms();
    int64_t heard_ms = started_ms;
    while (streams[0].fd >= 0 || streams[1].fd >= 0) {
        int ready = poll(streams, 2, TURN_MS);
        if (ready == 0 && waitpid(child, status, WNOHANG) == child) {
            return true;
        }
        if (said->size > KEPT_MESSAGE_BYTES) {
            keep_last_half(said);
        }
        bool printed = ready > 0 && drain(&streams[0], out);
        bool spoke = ready > 0 && drain(&streams[1], said);
        int64_t now_ms = clock_steady_ms();
        heard_ms = printed || spoke ? now_ms : heard_ms;
        if (!git_program_within_limits(long_output ? 0 : out->size, now_ms - started_ms,
                                       now_ms - heard_ms, error)) {
            kill(-child, SIGTERM); /* Unlike SIGKILL, this lets git remove its lock files. */
            reap(child, status);
            return false;
        }
    }
    reap(child, status);
    return true;
}

/* git hides a password, but not the user name before it, which is where tokens go. */
static void add_without_secrets(struct buffer *complaint, char *line)
{
    for (char *word; (word = strsep(&line, " "));) {
        char *shown = url_public(word);
        buffer_add_text(complaint, complaint->size ? " " : "");
        text_add_printable(complaint, shown, false);
        free(shown);
    }
}

static bool pass_on_complaint(const struct buffer *said, struct error *error)
{
    struct buffer complaint = {0};
    char *copy = text_copy(buffer_text(said));
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        bool progress = strstr(line, "% (") || strstr(line, "objects: ") || line[0] == ' ';
        if (*line && !progress) {
            add_without_secrets(&complaint, line);
        }
    }
    error_fill(error, ERROR_FAILED, "git says: %.600s", buffer_text(&complaint));
    buffer_clear(&complaint);
    free(copy);
    return false;
}

static bool await(pid_t child, struct pollfd streams[2], struct buffer *out, bool long_output,
                  struct error *error)
{
    struct buffer said = {0};
    int status = 0;
    bool ok = follow(child, streams, out, &said, long_output, &status, error);
    if (ok && WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_START) {
        ok = error_set(error, ERROR_MACHINE, "cannot start git; install it");
    } else if (ok && status != 0) {
        ok = pass_on_complaint(&said, error);
    }
    buffer_clear(&said);
    return ok;
}

bool git_program_run(struct git_call call, struct buffer *out, struct error *error)
{
    /* The input is a file in memory, so that no pipe can fill while git waits to be read. */
    int input = memfd_create("git", MFD_CLOEXEC);
    int output[2] = {-1, -1};
    int messages[2] = {-1, -1};
    bool ready = input >= 0 && pipe2(output, O_CLOEXEC) == 0 && pipe2(messages, O_CLOEXEC) == 0 &&
                 (!call.input || pwrite(input, buffer_text(call.input), call.input->size, 0) ==
                                     (ssize_t)call.input->size);
    pid_t child = ready ? start(call, input, output[1], messages[1]) : -1;
    bool ok = child > 0 || error_set(error, ERROR_MACHINE, "cannot start git: %s", strerror(errno));
    close(input);
    close(output[1]);
    close(messages[1]);
    struct pollfd streams[] = {{output[0], POLLIN, 0}, {messages[0], POLLIN, 0}};
    struct buffer unwanted = {0};
    ok = ok && await(child, streams, out ? out : &unwanted, call.long_output, error);
    buffer_clear(&unwanted);
    close(output[0]);
    close(messages[0]);
    return ok;
}
