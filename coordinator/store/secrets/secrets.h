/* Finds the secrets in recipes and environments, and replaces them in text with ***. No I/O.
 *
 * Text is searched for the values that are known here, for parts of them, and for the usual shapes
 * of secrets that are not known, such as a password in a URL. docs/lab.md gives the rules. */
#ifndef COORDINATOR_STORE_SECRETS_SECRETS_H
#define COORDINATOR_STORE_SECRETS_SECRETS_H

#include "common/doc.h"
#include "common/table.h"

/* Start from {0}. */
struct secrets {
    struct doc *values;          /* {value: whether it is surely a secret} */
    const struct secrets *outer; /* More to mask; may be NULL. */
    /* By public key: any secret key that belongs to one of these is masked. May be NULL. */
    const struct table *public_keys;
};

void secrets_clear(struct secrets *secrets);

void secrets_add(struct secrets *secrets, const char *value);

bool secrets_is_secret_name(const char *variable);

/* Looks through a recipe, a request or settings, at any depth. */
void secrets_collect(struct secrets *secrets, const struct doc *source);

/* A whole environment holds much that is nobody's secret, so only the sure ones count. */
void secrets_collect_environment(struct secrets *secrets, const struct doc *environment);

enum secrets_text {
    /* A command's output. It may have been cut anywhere, so also in the middle of a secret. */
    SECRETS_OUTPUT,
    /* Our own sentences. A value that is only suspected stays, since it may name a benchmark. */
    SECRETS_MESSAGE,
};

/* The caller frees the result. NULL gives NULL. */
char *secrets_mask(const struct secrets *secrets, const char *text, enum secrets_text kind);

/* Masks, at any depth, the members of an agent's result or of an observation that quote output.
 * These two leave the original alone, and share with it what is unchanged. The caller frees the
 * result. */
struct doc *secrets_mask_output(const struct secrets *secrets, const struct doc *doc);

/* The same for a report or a head, with its sentences, names and commands. */
struct doc *secrets_mask_report(const struct secrets *secrets, const struct doc *doc);

/* Masks a request's `command` in place, and gives whether it changed. */
bool secrets_mask_command(const struct secrets *secrets, struct doc *request);

/* Refuses the flags of a command that was copied with its masks. */
bool secrets_check_unmasked(const struct doc *overrides, struct error *error);

#endif
