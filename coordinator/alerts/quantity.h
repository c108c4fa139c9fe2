/* A number with its unit, as alerts print them. */
#ifndef COORDINATOR_ALERTS_QUANTITY_H
#define COORDINATOR_ALERTS_QUANTITY_H

#include <stdbool.h>

enum {
    QUANTITY_UNIT_BYTES = 96
};

struct quantity {
    double value; /* NaN if unknown. */
    char unit[QUANTITY_UNIT_BYTES];
};

/* Reads `1,234.5 ms` or `12 ns/op (± 3)`. A comma that could be a decimal point fails. */
bool quantity_parse(const char *text, struct quantity *quantity);

/* A bare number, or ∞; NaN if it is neither. */
double quantity_parse_ratio(const char *text);

/* Brings both to one unit, which is ns for times. False if they measure different things. */
bool quantity_align(struct quantity *before, struct quantity *after);

bool quantity_is_rate(struct quantity quantity);

#endif
