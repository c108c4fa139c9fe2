/* A number with its unit, as alerts print them. */
#ifndef COORDINATOR_ALERTS_AMOUNT_H
#define COORDINATOR_ALERTS_AMOUNT_H

#include "common/error.h"

enum {
    AMOUNT_UNIT_BYTES = 96
};

struct amount {
    double value; /* NaN if unknown. */
    char unit[AMOUNT_UNIT_BYTES];
};

/* Reads `1,234.5 ms` or `12 ns/op (± 3)`. What could mean two numbers, such as `1,234`, fails. */
bool amount_parse(const char *text, struct amount *amount, struct error *error);

/* A bare number, or ∞; NaN if it is neither. */
double amount_parse_ratio(const char *text);

/* Brings both to one unit, which is ns for times. False if they measure different things. */
bool amount_align(struct amount *before, struct amount *after);

#endif
