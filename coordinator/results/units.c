#include "coordinator/results/units.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"

struct scale {
    const char *spellings; /* Each ends in a space. */
    double size;
};

/* In picoseconds, so that the factors between them are exact. The two micro signs differ. */
static const struct scale TIMES[] = {
    {"ps picoseconds ", 1},
    {"ns nsec nanos nanosecond nanoseconds ", 1e3},
    {"us \xC2\xB5s \xCE\xBCs usec micros microsecond microseconds ", 1e6},
    {"ms msec millis millisecond milliseconds ", 1e9},
    {"s sec secs second seconds ", 1e12},
    {"min mins minute minutes ", 60e12},
    {"h hr hour hours ", 3600e12},
    {"day days ", 86400e12},
    {0},
};

static const struct scale SIZES[] = {
    {"B byte bytes ", 1}, {"kB KB ", 1e3},  {"MB ", 1e6},     {"GB ", 1e9},
    {"KiB ", 0x1p10},     {"MiB ", 0x1p20}, {"GiB ", 0x1p30}, {0},
};

static const struct scale NAMED_RATES[] = {
    {"fps qps rps tps iops hz khz mhz ghz bps kbps mbps gbps mips flops mflops gflops tflops ", 1},
    {0},
};

static const struct scale OPERATIONS[] = {{"op operation iter iteration call run ", 1}, {0}};

struct word {
    const char *start;
    size_t size;
};

typedef int comparer(const char *left, const char *right, size_t size);

/* 0 if the word is not listed. */
static double look_up(const struct scale *scales, struct word word, comparer *compare)
{
    for (; scales->spellings; scales++) {
        for (const char *at = scales->spellings; *at;) {
            size_t size = strcspn(at, " ");
            if (size == word.size && compare(at, word.start, size) == 0) {
                return scales->size;
            }
            at += size + 1;
        }
    }
    return 0;
}

/* `MS/s` is megasamples, so case counts in a fraction's top; alone, `MS` can only be a time. */
static double time_size(struct word word, bool alone)
{
    return look_up(TIMES, word, alone ? strncasecmp : strncmp);
}

struct fraction {
    struct word top;
    struct word bottom; /* Empty if it is no fraction. */
};

/* At the last slash, or else at the word `per`. */
static struct fraction split(const char *unit)
{
    static const char *const BARS[] = {" / ", "/", " per ", "_per_"};
    const char *slash = strrchr(unit, '/');
    const char *from = slash && slash > unit ? slash - 1 : unit;
    for (size_t at = 0; at < COUNT_OF(BARS); at++) {
        const char *bar = strcasestr(from, BARS[at]);
        if (bar) {
            const char *bottom = bar + strlen(BARS[at]);
            return (struct fraction){{unit, (size_t)(bar - unit)}, {bottom, strlen(bottom)}};
        }
    }
    return (struct fraction){{unit, strlen(unit)}, {"", 0}};
}

/* 0 if it is not a time. */
static double picoseconds(struct fraction unit)
{
    bool of_one = unit.bottom.size == 0 || look_up(OPERATIONS, unit.bottom, strncasecmp) > 0;
    return of_one ? time_size(unit.top, true) : 0;
}

bool unit_is_time(const char *unit)
{
    return picoseconds(split(unit)) > 0;
}

bool unit_is_rate(const char *unit)
{
    struct fraction parts = split(unit);
    if (parts.bottom.size == 0) {
        return look_up(NAMED_RATES, parts.top, strncasecmp) > 0;
    }
    return time_size(parts.bottom, true) > 0 && time_size(parts.top, false) == 0;
}

const char *unit_rate_period(const char *unit)
{
    struct word bottom = split(unit).bottom;
    return bottom.size > 0 && unit_is_rate(unit) ? bottom.start : NULL;
}

bool unit_is_clocked(const char *unit)
{
    return time_size(split(unit).top, true) > 0 || unit_is_rate(unit);
}

bool unit_is_known(const char *unit)
{
    return unit_is_time(unit) || unit_is_rate(unit) || strcmp(unit, "%") == 0 ||
           look_up(SIZES, split(unit).top, strncmp) > 0;
}

bool unit_is_garbled(const char *unit)
{
    struct word top = split(unit).top;
    size_t lead = 0;
    while (lead < top.size && (top.start[lead] == '?' || (top.start[lead] & 0x80))) {
        lead++;
    }
    return lead > 0 && lead + 1 == top.size && top.start[lead] == 's' && time_size(top, true) == 0;
}

static double word_factor(struct word from, struct word to)
{
    if (from.size == to.size && memcmp(from.start, to.start, to.size) == 0) {
        return 1;
    }
    const struct scale *const kinds[] = {TIMES, SIZES};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        double from_size = look_up(kinds[kind], from, strncmp);
        double to_size = look_up(kinds[kind], to, strncmp);
        if (from_size > 0 && to_size > 0) {
            return from_size / to_size;
        }
    }
    return NAN;
}

double unit_factor(const char *from, const char *to)
{
    if (strcmp(from, to) == 0) {
        return 1;
    }
    struct fraction source = split(from);
    struct fraction target = split(to);
    if (picoseconds(source) > 0 && picoseconds(target) > 0) {
        return picoseconds(source) / picoseconds(target);
    }
    return word_factor(source.top, target.top) / word_factor(source.bottom, target.bottom);
}
