/* One line an event, on stderr: `2026-01-31T12:00:00Z info job-ended job=7 status=found`.
 * The event is one word that can be searched for. Users' text cannot break the line. */
#ifndef COMMON_LOG_H
#define COMMON_LOG_H

#include "common/error.h"

PRINTF_LIKE(3) void log_line(const char *level, const char *event, const char *format, ...);

enum {
    LOG_MAX_FILE_BYTES = 64 << 20
};

/* From now on, lines go to the end of this file instead. A full one becomes PATH.1, in place of the
 * one before. Call it before any thread exists; the path is borrowed for good. */
bool log_to_file(const char *path, struct error *error);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)

#endif
