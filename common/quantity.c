#include "common/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

#define KIBI 1024.0
#define MAX_SECONDS (100 * 365 * 86400.0)
#define MAX_BYTES 1e18

enum {
    MAX_DIGITS = 18
};

struct unit {
    const char *spellings; /* Each ends in a space. */
    double factor;
};

static const struct unit DURATION_UNITS[] = {
    {"ms msec ", 1e-3},
    {"s sec secs second seconds ", 1},
    {"m min mins minute minutes ", 60},
    {"h hr hrs hour hours ", 3600},
    {"d day days ", 86400},
    {"w week weeks ", 7 * 86400},
    {NULL, 0},
};

static const struct unit SIZE_UNITS[] = {
    {"b byte bytes ", 1},
    {"kb ", 1e3},
    {"mb ", 1e6},
    {"gb ", 1e9},
    {"tb ", 1e12},
    {"k ki kib ", KIBI},
    {"m mi mib ", KIBI *KIBI},
    {"g gi gib ", KIBI *KIBI *KIBI},
    {"t ti tib ", KIBI *KIBI *KIBI *KIBI},
    {NULL, 0},
};

static void skip_spaces(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

/* Not strtod alone, which would also take `nan`, `0x10` and `1e9`. */
static bool take_number(const char **at, double *number)
{
    skip_spaces(at);
    const char *start = *at + (**at == '+');
    size_t size = strspn(start, "0123456789");
    if (start[size] == '.' && isdigit((unsigned char)start[size + 1])) {
        size += 1 + strspn(start + size + 1, "0123456789");
    }
    if (size == 0 || size > MAX_DIGITS) {
        return false;
    }
    char digits[MAX_DIGITS + 1] = {0};
    memcpy(digits, start, size);
    *number = strtod(digits, NULL);
    *at = start + size;
    skip_spaces(at);
    return true;
}

static bool take_unit(const char **at, const struct unit *units, double *factor)
{
    size_t size = 0;
    while (isalpha((unsigned char)(*at)[size])) {
        size++;
    }
    for (; units->spellings; units++) {
        for (const char *word = units->spellings; *word; word = strchr(word, ' ') + 1) {
            if (strcspn(word, " ") == size && strncasecmp(word, *at, size) == 0) {
                *factor = units->factor;
                *at += size;
                skip_spaces(at);
                return true;
            }
        }
    }
    return false;
}

static bool refuse(const char *text, const char *what, const char *examples, struct error *error)
{
    const char *at = text;
    double number = 0;
    const char *cause = "";
    if (strchr(text, ',')) {
        cause = " (a comma could mean decimals or thousands; decimals take a point)";
    } else if (take_number(&at, &number) && !*at) {
        cause = " (it has no unit)";
    }
    return error_set(error, ERROR_INPUT, "'%.60s' is not %s%s; write it like %s", text, what, cause,
                     examples);
}

static bool is_bare_zero(const char *text)
{
    double number = 0;
    return take_number(&text, &number) && number == 0 && !*text;
}

bool quantity_parse_duration(const char *text, double *seconds, struct error *error)
{
    double total = 0;
    double last_factor = INFINITY;
    const char *at = text;
    while (!is_bare_zero(text) && (*at || at == text)) {
        double number = 0;
        double factor = 0;
        if (!take_number(&at, &number) || !take_unit(&at, DURATION_UNITS, &factor) ||
            factor >= last_factor) {
            return refuse(text, "a duration", "90s, 20m, 1.5h or 2d", error);
        }
        total += number * factor;
        last_factor = factor;
    }
    if (total > MAX_SECONDS) {
        return error_set(error, ERROR_INPUT, "'%.60s' is more than 100 years", text);
    }
    *seconds = total;
    return true;
}

bool quantity_parse_size(const char *text, int64_t *bytes, struct error *error)
{
    const char *at = text;
    double number = 0;
    double factor = 0;
    if (!is_bare_zero(text) &&
        (!take_number(&at, &number) || !take_unit(&at, SIZE_UNITS, &factor) || *at)) {
        return refuse(text, "a size", "500MB or 20GiB", error);
    }
    if (number * factor > MAX_BYTES) {
        return error_set(error, ERROR_INPUT, "'%.60s' is more than an exabyte", text);
    }
    *bytes = llround(number * factor);
    return true;
}

bool quantity_parse_percent(const char *text, double *fraction, struct error *error)
{
    static const struct unit WORDS[] = {{"percent pct ", 1}, {NULL, 0}};
    const char *at = text;
    double number = 0;
    double factor = 0;
    bool valid = take_number(&at, &number);
    if (valid && *at == '%') {
        at++;
        skip_spaces(&at);
    } else {
        valid = valid && (take_unit(&at, WORDS, &factor) || number == 0);
    }
    if (!valid || *at) {
        return refuse(text, "a percentage", "10% or 2.5%", error);
    }
    *fraction = number / 100;
    return true;
}

static bool read_number(const char *text, double least, double most, double *number)
{
    skip_spaces(&text);
    bool negative = *text == '-';
    text += negative;
    if (!take_number(&text, number) || *text) {
        return false;
    }
    *number = negative ? -*number : *number;
    return *number >= least && *number <= most;
}

bool quantity_parse_count(const char *text, int64_t least, int64_t most, int64_t *count,
                          struct error *error)
{
    double number = 0;
    /* `1.000` is a thousand to half of Europe, so it does not pass for 1. */
    if (strchr(text, '.') || !read_number(text, (double)least, (double)most, &number)) {
        return error_set(error, ERROR_INPUT,
                         "'%.60s' is not a whole number from %" PRId64 " to %" PRId64, text, least,
                         most);
    }
    *count = (int64_t)number;
    return true;
}

bool quantity_parse_number(const char *text, double least, double most, double *number,
                           struct error *error)
{
    double value = 0;
    if (!read_number(text, least, most, &value)) {
        return error_set(error, ERROR_INPUT, "'%.60s' is not a number from %.10g to %.10g%s", text,
                         least, most, strchr(text, ',') ? "; decimals take a point" : "");
    }
    *number = value;
    return true;
}

static struct quantity two_units(double small_count, double per_large, char large, char small)
{
    struct quantity out;
    double rest = fmod(small_count, per_large);
    double large_count = floor(small_count / per_large);
    if (rest == 0) {
        snprintf(out.text, sizeof out.text, "%.0f%c", large_count, large);
    } else {
        snprintf(out.text, sizeof out.text, "%.0f%c%.0f%c", large_count, large, rest, small);
    }
    return out;
}

struct quantity quantity_duration(double seconds)
{
    struct quantity out = {"0s"};
    seconds = fmin(fmax(seconds, 0), MAX_SECONDS);
    if (round(seconds / 60) >= 24 * 60) {
        out = two_units(round(seconds / 3600), 24, 'd', 'h');
    } else if (round(seconds) >= 3600) {
        out = two_units(round(seconds / 60), 60, 'h', 'm');
    } else if (round(seconds) >= 60) {
        out = two_units(round(seconds), 60, 'm', 's');
    } else if (seconds >= 0.9995) {
        snprintf(out.text, sizeof out.text, "%.2gs", seconds);
    } else if (seconds >= 0.0005) {
        snprintf(out.text, sizeof out.text, "%.0fms", fmax(seconds * 1000, 1));
    }
    return out;
}

struct quantity quantity_size(int64_t bytes)
{
    static const char *const NAMES[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= KIBI && unit + 1 < COUNT_OF(NAMES); unit++) {
        amount /= KIBI;
    }
    struct quantity out;
    snprintf(out.text, sizeof out.text, amount < 100 ? "%.3g %s" : "%.0f %s", amount, NAMES[unit]);
    return out;
}

struct quantity quantity_percent(double fraction)
{
    struct quantity out;
    double percent = round(fraction * 1e6) / 1e4;
    snprintf(out.text, sizeof out.text, fabs(percent) < 99.5 ? "%.2g%%" : "%.0f%%", percent);
    return out;
}
