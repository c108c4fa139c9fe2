#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"

static const char *const KIND_NAMES[] = {
    [ERROR_NONE] = "none",
    [ERROR_INPUT] = "input",
    [ERROR_NOT_FOUND] = "not-found",
    [ERROR_DENIED] = "denied",
    [ERROR_REFUSED] = "refused",
    [ERROR_STALE] = "stale",
    [ERROR_UNREACHABLE] = "unreachable",
    [ERROR_MACHINE] = "machine",
    [ERROR_FAILED] = "failed",
};

void error_fill(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* An argument may be the error's own message. */
    struct error filled = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    *error = filled;
}

void error_prefix(struct error *error, const char *format, ...)
{
    char context[ERROR_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_fill(error, error->kind, "%s: %s", context, error->message);
}

const char *error_kind_name(enum error_kind kind)
{
    return KIND_NAMES[kind];
}

enum error_kind error_kind_named(const char *name)
{
    for (size_t kind = ERROR_INPUT; name && kind < COUNT_OF(KIND_NAMES); kind++) {
        if (strcmp(name, KIND_NAMES[kind]) == 0) {
            return (enum error_kind)kind;
        }
    }
    return ERROR_FAILED;
}

int error_exit_code(const struct error *error)
{
    bool users =
        error->kind == ERROR_INPUT || error->kind == ERROR_NOT_FOUND || error->kind == ERROR_DENIED;
    return users ? 2 : 4;
}
