#include "common/log.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/buffer.h"
#include "common/text.h"

static FILE *chosen_file;

bool log_to_file(const char *path, struct error *error)
{
    chosen_file = fopen(path, "a");
    return chosen_file ||
           error_set(error, ERROR_INPUT, "cannot open the log %s: %s", path, strerror(errno));
}

void log_line(const char *level, const char *event, const char *format, ...)
{
    struct buffer details = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&details, format, arguments);
    va_end(arguments);

    time_t now = time(NULL);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));

    struct buffer line = {0};
    buffer_format(&line, "%s %s %s ", stamp, level, event);
    text_add_printable(&line, buffer_text(&details), false);
    buffer_add_char(&line, '\n');
    FILE *file = chosen_file ? chosen_file : stderr;
    fwrite(line.bytes, 1, line.size, file);
    fflush(file);
    buffer_clear(&line);
    buffer_clear(&details);
}
