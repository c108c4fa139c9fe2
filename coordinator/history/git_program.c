#include "coordinator/history/git_program.h"

#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/spawn_posix.h"
#include "common/text.h"
#include "coordinator/history/url.h"

enum {
    TIME_LIMIT_MS = 2 * 3600 * 1000, /* A first fetch of a huge project over a slow link. */
    SILENCE_LIMIT_MS = 10 * 60 * 1000,
    MAX_OUTPUT_BYTES = 16 << 20,
    MAX_VARIABLES = 7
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
    NULL,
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
        /* An empty value turns the user's own helpers off. They stay on for a URL without a
         * password, since they may know it. */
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
    *variables++ = text_copy("GIT_TERMINAL_PROMPT=0");
    *variables++ = text_copy("GIT_NO_REPLACE_OBJECTS=1");
    if (!getenv("GIT_ALLOW_PROTOCOL")) {
        /* Not ext::, which runs a command. */
        *variables++ = text_copy("GIT_ALLOW_PROTOCOL=file:git:http:https:ssh");
    }
    *variables = NULL;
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

static bool within_time_limits(size_t output_bytes, int64_t taken_ms, int64_t silent_ms,
                               struct error *error)
{
    (void)output_bytes;
    return git_program_within_limits(0, taken_ms, silent_ms, error);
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

bool git_program_run(struct git_call call, struct buffer *out, struct error *error)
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

    struct spawn git = {
        .words = words, .dropped = DROPPED, .variables = (const char *const *)variables};
    struct spawn_capture capture = {
        .input = call.input,
        .within_limits = call.long_output ? within_time_limits : git_program_within_limits,
        .out = out,
    };
    bool ok = spawn_run(git, &capture, error) &&
              (capture.status == 0 || pass_on_complaint(&capture.err, error));
    buffer_clear(&capture.err);
    for (char **variable = variables; *variable; variable++) {
        free(*variable);
    }
    free(words);
    return ok;
}
