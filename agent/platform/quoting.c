#include "agent/platform/quoting.h"

#include <string.h>

/* Backslashes are doubled only where a quote follows them. */
static void add_argument(struct buffer *line, const char *argument, bool always_quoted)
{
    if (!always_quoted && *argument && !strpbrk(argument, " \t\n\v\"")) {
        buffer_add_text(line, argument);
        return;
    }
    buffer_add_char(line, '"');
    for (const char *at = argument; *at; at++) {
        char after_backslashes = at[strspn(at, "\\")];
        if (after_backslashes == '"' || after_backslashes == '\0') {
            buffer_add_char(line, '\\');
        }
        buffer_add_char(line, *at);
    }
    buffer_add_char(line, '"');
}

void quoting_for_program(const char *program, const struct doc *arguments, struct buffer *line)
{
    buffer_format(line, "\"%s\"", program);
    for (size_t at = 1; at < doc_count(arguments); at++) {
        buffer_add_char(line, ' ');
        add_argument(line, doc_as_text(doc_at(arguments, at)), false);
    }
}

bool quoting_for_shell(const char *text, struct buffer *line, struct error *error)
{
    size_t size = strcspn(text, "\r\n");
    if (text[size + strspn(text + size, " \t\r\n")]) {
        return error_set(error, ERROR_INPUT,
                         "cmd would run only its first line; join them with &&");
    }
    buffer_format(line, " /d /s /c \"%.*s\"", (int)size, text);
    return true;
}

bool quoting_for_batch_file(const char *path, const struct doc *arguments, struct buffer *line,
                            struct error *error)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "-_./\\:+@#$*?";
    buffer_format(line, " /d /v:off /s /c \"\"%s\"", path);
    for (size_t at = 1; at < doc_count(arguments); at++) {
        const char *argument = doc_as_text(doc_at(arguments, at));
        /* cmd acts on these even between quotes. */
        if (strpbrk(argument, "\"%\r\n")) {
            return error_set(error, ERROR_INPUT,
                             "a batch file cannot be given quotes, percent signs or line breaks "
                             "safely; have it read CULPRIT_BENCHMARKS_FILE");
        }
        buffer_add_char(line, ' ');
        add_argument(line, argument, argument[strspn(argument, PLAIN)] != '\0');
    }
    buffer_add_char(line, '"');
    return true;
}
