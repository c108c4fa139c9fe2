/* What an agent says of its machine. */
#ifndef COORDINATOR_ENGINE_TRAITS_H
#define COORDINATOR_ENGINE_TRAITS_H

#include "common/doc.h"

enum {
    TRAITS_MAX_BYTES = 64 << 10 /* As JSON. */
};

bool traits_check(const struct doc *traits, struct error *error);

/* What the traits lack of a pool's `require`, as a sentence that the caller frees; or NULL. */
char *traits_lacking(const struct doc *traits, const struct doc *required);

#endif
