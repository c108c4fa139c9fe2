#include "coordinator/cli/console.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/text.h"

enum {
    USUAL_COLUMNS = 80
};

static size_t status_lines;
static int write_errno;

struct style console_style(FILE *stream)
{
    if (!isatty(fileno(stream)) || text_equal(getenv("TERM"), "dumb")) {
        return (struct style){0};
    }
    struct winsize size = {0};
    bool sized = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    const char *no_color = getenv("NO_COLOR");
    return (struct style){.color = !no_color || !*no_color,
                          .columns = sized ? size.ws_col : USUAL_COLUMNS};
}

void console_status(const char *lines)
{
    if (status_lines == 0 && !*lines) {
        return;
    }
    /* One write, so that the terminal never shows the erased state. */
    struct buffer out = {0};
    if (status_lines) {
        buffer_format(&out, "\r\x1b[%zuA\x1b[J", status_lines);
    }
    buffer_add_text(&out, lines);
    fputs(buffer_text(&out), stderr);
    buffer_clear(&out);
    status_lines = 0;
    for (; *lines; lines++) {
        status_lines += *lines == '\n';
    }
}

void console_print(const struct buffer *text)
{
    console_status("");
    if (fwrite(buffer_text(text), 1, text->size, stdout) != text->size || fflush(stdout) != 0) {
        write_errno = errno;
    }
}

void console_print_json(const struct doc *doc)
{
    struct buffer out = {0};
    doc_write_json(doc, DOC_PRETTY, &out);
    buffer_add_char(&out, '\n');
    console_print(&out);
    buffer_clear(&out);
}

void console_print_grid_take(struct grid *grid)
{
    struct buffer out = {0};
    grid_write(grid, console_style(stdout), 0, &out);
    console_print(&out);
    buffer_clear(&out);
    grid_free(grid);
}

static void add_line(struct buffer *out, const char *format, va_list arguments)
{
    struct buffer raw = {0};
    buffer_format_list(&raw, format, arguments);
    text_add_printable(out, buffer_text(&raw), true);
    buffer_add_char(out, '\n');
    buffer_clear(&raw);
}

void console_print_line(const char *format, ...)
{
    struct buffer out = {0};
    va_list arguments;
    va_start(arguments, format);
    add_line(&out, format, arguments);
    va_end(arguments);
    console_print(&out);
    buffer_clear(&out);
}

bool console_flush(struct error *error)
{
    return write_errno == 0 || write_errno == EPIPE ||
           error_set(error, ERROR_MACHINE, "cannot write the output: %s", strerror(write_errno));
}

static void say(enum tint tint, const char *lead, const char *format, va_list arguments)
{
    struct buffer out = {0};
    if (lead) {
        style_add(console_style(stderr), tint, lead, &out);
        buffer_add_char(&out, ' ');
    }
    add_line(&out, format, arguments);
    console_status("");
    fputs(buffer_text(&out), stderr);
    buffer_clear(&out);
}

void console_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(TINT_NONE, NULL, format, arguments);
    va_end(arguments);
}

void console_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(TINT_WARNING, "warning:", format, arguments);
    va_end(arguments);
}

PRINTF_LIKE(1) static void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(TINT_BAD, "culprit:", format, arguments);
    va_end(arguments);
}

void console_error(const struct error *error)
{
    complain("%s", error->message);
}
