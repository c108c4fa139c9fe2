#include "common/log.h"

#include <stdio.h>
#include <time.h>

#include "common/buffer.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

static const char *chosen_path;

bool log_to_file(const char *path, struct error *error)
{
    struct file file = {0};
    if (!file_open(&file, path, FILE_APPEND, error)) {
        error->kind = ERROR_INPUT;
        return error_wrap(error, "the log");
    }
    file_close(&file);
    chosen_path = path;
    return true;
}

/* Opened for each line, so that the file can be moved away or removed at any time. */
static void add_to_file(const struct buffer *line)
{
    struct error ignored;
    struct file_status status = files_link_status(chosen_path);
    if (status.kind == FILE_REGULAR && status.size_bytes >= LOG_MAX_FILE_BYTES) {
        char *older = text_format("%s.1", chosen_path);
        files_rename(chosen_path, older, &ignored);
        free(older);
    }
    struct file file = {0};
    if (file_open(&file, chosen_path, FILE_APPEND, &ignored)) {
        file_write(&file, -1, line->bytes, line->size, &ignored);
    }
    file_close(&file);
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
    if (chosen_path) {
        add_to_file(&line);
    } else {
        fwrite(line.bytes, 1, line.size, stderr);
        fflush(stderr);
    }
    buffer_clear(&line);
    buffer_clear(&details);
}
