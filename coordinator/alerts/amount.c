#include "coordinator/alerts/amount.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/units.h"

static const char DIGITS[] = "0123456789";

/* How many bytes after the first digits are groups of thousands. A lone comma may as well be a
 * decimal one, so it counts only where a point follows. */
static size_t size_of_groups(const char *digits)
{
    size_t leading = strspn(digits, DIGITS);
    const char *groups = digits + leading;
    size_t size = 0;
    while (groups[size] == ',' && strspn(groups + size + 1, DIGITS) == 3) {
        size += strlen(",000");
    }
    bool certain = size > strlen(",000") || groups[size] == '.';
    return certain && leading <= 3 && *digits != '0' ? size : 0;
}

/* Gives what follows the number, or NULL. */
static const char *read_number(const char *text, double *value)
{
    const char *digits = text + (*text == '-' || *text == '+');
    if (!isdigit((unsigned char)*digits)) {
        return NULL;
    }
    const char *rest = digits + strspn(digits, DIGITS) + size_of_groups(digits);
    struct buffer plain = {0};
    for (const char *at = text; at < rest; at++) {
        buffer_add(&plain, at, *at != ',');
    }
    size_t whole_bytes = plain.size;
    buffer_add(&plain, rest, strspn(rest, "0123456789.eE+-"));
    char *end = NULL;
    *value = strtod(plain.bytes, &end);
    rest += (size_t)(end - plain.bytes) - whole_bytes;
    buffer_clear(&plain);
    return isfinite(*value) ? rest : NULL;
}

/* After a tab come a Go benchmark's other metrics, which have rows of their own. */
static size_t size_of_unit(const char *unit)
{
    size_t size = strcspn(unit, "\t");
    const char *spread = *unit == '(' ? unit : strstr(unit, " (");
    return spread && (size_t)(spread - unit) < size ? (size_t)(spread - unit) : size;
}

/* As after the first digit of `1,5`, `1'234` or `1 234`, with whichever space. */
static bool has_more_digits(const char *unit, size_t size)
{
    size_t at = 0;
    while (at < size && !isalnum((unsigned char)unit[at])) {
        at++;
    }
    return at < size && isdigit((unsigned char)unit[at]);
}

bool amount_parse(const char *text, struct amount *amount, struct error *error)
{
    if (!*text) {
        return error_set(error, ERROR_INPUT, "it lacks a value");
    }
    double value = 0;
    const char *unit = read_number(text, &value);
    if (!unit) {
        return error_set(error, ERROR_INPUT, "'%.40s' is not a number such as 1.5 ms", text);
    }
    unit += strspn(unit, " ");
    size_t size = size_of_unit(unit);
    if (has_more_digits(unit, size)) {
        return error_set(
            error, ERROR_INPUT,
            "'%.40s' is unclear; write a decimal point and no separators, as in 1234.5", text);
    }
    if (size >= sizeof amount->unit) {
        return error_set(error, ERROR_INPUT, "its unit is longer than %d bytes",
                         AMOUNT_UNIT_BYTES - 1);
    }
    *amount = (struct amount){.value = value};
    memcpy(amount->unit, unit, size);
    return true;
}

double amount_parse_ratio(const char *text)
{
    if (text_ends(text, "∞") || text_equal(text, "Infinity")) {
        return INFINITY;
    }
    double value = NAN;
    const char *rest = read_number(text, &value);
    return rest && !*rest ? value : NAN;
}

static bool convert(struct amount *amount, const char *unit)
{
    if (text_equal(amount->unit, unit)) {
        return true;
    }
    double factor = unit_factor(amount->unit, unit);
    if (isnan(factor)) {
        return false;
    }
    amount->value *= factor;
    snprintf(amount->unit, sizeof amount->unit, "%s", unit);
    return true;
}

bool amount_align(struct amount *before, struct amount *after)
{
    convert(before, "ns");
    return convert(after, before->unit);
}
