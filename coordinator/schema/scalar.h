/* One piece of typed text as a value of its field's type. Only for schema.c. */
#ifndef COORDINATOR_SCHEMA_SCALAR_H
#define COORDINATOR_SCHEMA_SCALAR_H

#include "coordinator/schema/schema.h"

/* NULL on failure. */
struct doc *scalar_convert(const struct field *field, const struct doc *value, struct error *error);

/* These say what was expected instead, and give false. */
bool scalar_refuse_kind(const struct doc *value, const char *wanted, struct error *error);
bool scalar_refuse_word(const char *what, const char *word, const char *const *choices,
                        size_t count, struct error *error);

#endif
