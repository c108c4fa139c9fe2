/* Patterns that make a harness run at least the wanted benchmarks. */
#ifndef COORDINATOR_RESULTS_FILTER_H
#define COORDINATOR_RESULTS_FILTER_H

#include "common/buffer.h"

struct wanted {
    char *name;
    bool glob; /* `*` and `?` in the name are wildcards. */
};

/* No names at all means every benchmark. */
typedef void filter_writer(const struct wanted *wanted, size_t count, struct buffer *out);

/* `^(a|b)$`, which POSIX, Java, Python, Go and Rust all read alike. */
filter_writer filter_regex;

/* As filter_regex, of the part of each name whose size `part_size` gives. */
void filter_regex_of_parts(const struct wanted *wanted, size_t count,
                           size_t (*part_size)(const char *name), struct buffer *out);

/* BenchmarkDotNet's one glob, and the families that it can tell apart: methods. */
filter_writer filter_dotnet_glob;
size_t filter_dotnet_family_size(const char *name);

void filter_add_escaped(struct buffer *out, const char *text, size_t size, bool glob);

/* How many bytes all the names begin with, short of any wildcard or half a character. */
size_t filter_shared_size(const struct wanted *wanted, size_t count);

#endif
