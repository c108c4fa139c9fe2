/* What an agent says of its machine; docs/protocol.md lists the keys. */
#ifndef COORDINATOR_MODEL_TRAITS_H
#define COORDINATOR_MODEL_TRAITS_H

#include "common/doc.h"
#include "common/hash.h"

enum {
    TRAITS_MAX_BYTES = 64 << 10 /* As JSON. */
};

/* All is zero until the agent has connected once. */
struct traits {
    const char *os, *toolchain;
    const char *host, *version; /* Either may be NULL. */
    char *platform;             /* "linux-x64" */
    struct hash hardware;       /* Of its CPU's name, features and cores. */
    bool joins_filters;         /* It can run several of a harness's filters in one launch. */
    bool profiles;
    bool has_steps; /* It knows `workdir`, `install` and `prepare`. */
    struct doc *stored;
};

bool traits_check(const struct doc *traits, struct error *error);

/* Replaces the traits by those of a document that was checked, or by none. */
void traits_set(struct traits *traits, const struct doc *stored);

/* What the traits lack of a pool's `require`, as a sentence that the caller frees; or NULL. */
char *traits_lacking(const struct doc *traits, const struct doc *required);

#endif
