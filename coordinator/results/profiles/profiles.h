/* Reads what profilers write. docs/explain.md lists the formats and their limits. */
#ifndef COORDINATOR_RESULTS_PROFILES_PROFILES_H
#define COORDINATOR_RESULTS_PROFILES_PROFILES_H

#include "coordinator/model/profile.h"

enum {
    PROFILES_MAX_BYTES = 128 << 20,     /* Of one file, also once it is unzipped. */
    PROFILES_MAX_JSON_BYTES = 32 << 20, /* A parsed document takes some 20 times its text. */
};

/* Adds a file to the profile, in the format that its first bytes show. A failure is ERROR_INPUT,
 * and may leave a part added. */
bool profiles_read(struct profile *profile, const char *bytes, size_t size, struct error *error);

/* The readers behind that. Those of text cut it up. */

void profiles_read_folded(struct profile *profile, char *text);
void profiles_read_perf_script(struct profile *profile, char *text);
void profiles_read_callgrind(struct profile *profile, char *text);
bool profiles_read_pprof(struct profile *profile, const char *bytes, size_t size,
                         struct error *error);

#endif
