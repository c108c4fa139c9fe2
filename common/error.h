/* Why something failed: a kind that code can act on and a message that a person can. */
#ifndef COMMON_ERROR_H
#define COMMON_ERROR_H

#include <stdbool.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(at) __attribute__((format(gnu_printf, at, (at) + 1)))
#else
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#endif

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,       /* Bad usage or bad input; trying again will not help. */
    ERROR_NOT_FOUND,   /* The job, file or blob does not exist. */
    ERROR_DENIED,      /* A known caller lacks the right. */
    ERROR_REFUSED,     /* The key is unknown or revoked, or the versions do not match. */
    ERROR_STALE,       /* The lease is no longer the caller's. */
    ERROR_UNREACHABLE, /* The other side does not answer. */
    ERROR_MACHINE,     /* This machine's fault (disk, memory); never evidence about a commit. */
    ERROR_FAILED,      /* The work itself failed. */
};

enum {
    ERROR_MESSAGE_BYTES = 1024
};

struct error {
    enum error_kind kind;
    char message[ERROR_MESSAGE_BYTES];
};

PRINTF_LIKE(3) void error_fill(struct error *error, enum error_kind kind, const char *format, ...);
PRINTF_LIKE(2) void error_prefix(struct error *error, const char *format, ...);

static inline bool error_false(void)
{
    return false;
}

/* Both give false, for `return error_set(...)`; macros, so that analysers see that too.
 * error_wrap puts "CONTEXT: " before the message and keeps the kind. */
#define error_set(...) (error_fill(__VA_ARGS__), error_false())
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_false())

/* The kind's word on the wire and in JSON. An unknown word reads as ERROR_FAILED. */
const char *error_kind_name(enum error_kind kind);
enum error_kind error_kind_named(const char *name);

/* 2 for what the user got wrong, otherwise 4. */
int error_exit_code(const struct error *error);

#endif
