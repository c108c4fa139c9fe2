#include "coordinator/alerts/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/results.h"

static const char DIGITS[] = "0123456789";

/* Gives what follows the number, or NULL. */
static const char *read_number(const char *text, double *value)
{
    size_t sign = *text == '-' || *text == '+';
    size_t leading = strspn(text + sign, DIGITS);
    if (leading == 0) {
        return NULL;
    }
    struct buffer plain = {0};
    buffer_add(&plain, text, sign + leading);
    const char *rest = text + sign + leading;
    for (; text[sign] != '0' && *rest == ',' && strspn(rest + 1, DIGITS) == 3; rest += 4) {
        buffer_add(&plain, rest + 1, 3);
    }
    size_t whole_bytes = plain.size;
    buffer_add(&plain, rest, strspn(rest, "0123456789.eE+-"));
    char *end = NULL;
    *value = strtod(plain.bytes, &end);
    rest += (size_t)(end - plain.bytes) - whole_bytes;
    buffer_clear(&plain);
    return isfinite(*value) ? rest : NULL;
}

bool quantity_parse(const char *text, struct quantity *quantity)
{
    double value = 0;
    const char *unit = read_number(text, &value);
    if (!unit) {
        return false;
    }
    unit += strspn(unit, " ");
    if (*unit == ',' || *unit == '.' || isdigit((unsigned char)*unit)) {
        return false;
    }
    /* After a tab come a Go benchmark's other metrics, which have rows of their own. */
    size_t size = strcspn(unit, "\t");
    const char *spread = *unit == '(' ? unit : strstr(unit, " (");
    if (spread && (size_t)(spread - unit) < size) {
        size = (size_t)(spread - unit);
    }
    if (size >= sizeof quantity->unit) {
        return false;
    }
    *quantity = (struct quantity){.value = value};
    memcpy(quantity->unit, unit, size);
    return true;
}

double quantity_parse_ratio(const char *text)
{
    if (text_ends(text, "∞") || text_equal(text, "Infinity")) {
        return INFINITY;
    }
    double value = NAN;
    const char *rest = read_number(text, &value);
    return rest && !*rest ? value : NAN;
}

static bool convert(struct quantity *quantity, const char *unit)
{
    if (text_equal(quantity->unit, unit)) {
        return true;
    }
    double factor = results_unit_factor(quantity->unit, unit);
    if (isnan(factor)) {
        return false;
    }
    quantity->value *= factor;
    snprintf(quantity->unit, sizeof quantity->unit, "%s", unit);
    return true;
}

bool quantity_align(struct quantity *before, struct quantity *after)
{
    convert(before, "ns");
    return convert(after, before->unit);
}

bool quantity_is_rate(struct quantity quantity)
{
    const char *slash = strrchr(quantity.unit, '/');
    return slash && !isnan(results_unit_factor(slash + 1, "ns"));
}
