/* Where one build's launches spend their cost: a tree of calls, whatever profiler saw them. */
#ifndef COORDINATOR_MODEL_PROFILE_H
#define COORDINATOR_MODEL_PROFILE_H

#include "common/doc.h"
#include "common/table.h"

enum {
    PROFILE_ROOT = 0,        /* The call that all others are under. It has no function. */
    PROFILE_MAX_DEPTH = 200, /* Deeper frames count as their caller. */
    PROFILE_MAX_NAME_BYTES = 300,
    PROFILE_MAX_CALLS = 500000, /* While reading; further ones count as their caller too. */
    PROFILE_KEPT_CALLS = 3000,
};

struct profile_function {
    char *name;
    char *file;   /* As the profiler gave it, or NULL. */
    int64_t line; /* Where it begins, or 0. */
};

/* A function as it is reached by one chain of callers. A caller comes before its callees. */
struct profile_call {
    size_t caller, function, depth;
    double cost; /* Its own, without its callees'. */
};

struct profile {
    struct profile_function *functions;
    size_t function_count, function_capacity;
    struct profile_call *calls;
    size_t call_count, call_capacity;
    const char *unit; /* "ns", "instructions", "bytes" or "samples", in static storage. */
    double samples;   /* How many the costs rest on; 0 if they were counted exactly. */
    struct table function_numbers, call_numbers;
};

void profile_init(struct profile *profile);
void profile_clear(struct profile *profile);

/* The number of a function, which is added if it is new. Functions are the same if their names and
 * the last parts of their files are. `file` may be NULL. */
size_t profile_function(struct profile *profile, const char *name, const char *file, int64_t line);

/* The number of the call of `function` from the call `caller`, likewise. */
size_t profile_call(struct profile *profile, size_t caller, size_t function);

/* A cost that is negative or not finite is ignored. */
void profile_charge(struct profile *profile, size_t call, double cost);

void profile_scale(struct profile *profile, double factor);
double profile_total(const struct profile *profile);

/* Keeps the PROFILE_KEPT_CALLS costliest calls. The cost of the others stays with their functions,
 * directly under the root. The caller frees it. */
struct doc *profile_encode(const struct profile *profile);

/* Adds an encoded profile to one that has been initialized. */
void profile_decode(struct profile *profile, const struct doc *stored);

/* Adds "caller;callee COST" lines, as flame graph tools read them, until `out` is past the limit.
 */
void profile_write_folded(const struct profile *profile, size_t limit_bytes, struct buffer *out);

#endif
