/* Patterns that make a harness run at least the wanted benchmarks. */
#ifndef COORDINATOR_RESULTS_FILTER_H
#define COORDINATOR_RESULTS_FILTER_H

#include "common/buffer.h"
#include "common/doc.h"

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

/* Batches. results_batches in results.h gives the plain ones.
 *
 * An item of `benchmarks` is an exact name, or a map of `name` or `glob` with these flags, which
 * all items of a list have alike:
 *   apart        it runs in a batch of its own, so that its crash costs no other benchmark
 *   parameters   the harness is known to select by a name's parameters too */

/* As results_batches, for an agent that knows a batch's `filters`. Where the harness and the
 * command take many patterns in one start, a batch has one for each benchmark there. */
struct doc *results_joined_batches(const struct doc *recipe, const struct doc *benchmarks,
                                   const char *os);

/* Whether the recipe's `bench` mentions a placeholder or variable that selects benchmarks. */
bool results_command_selects(const struct doc *recipe);

#endif
