#include "coordinator/report/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    COMMIT_DIGITS = 40,
    SHORT_COMMIT_DIGITS = 10,
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

struct unit {
    const char *name;
    double size;
};

/* From small to large. */
static const struct unit TIMES[] = {{"ns", 1}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0}};
static const struct unit SIZES[] = {
    {"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {0}};

static const struct spelling {
    const char *name;
    const struct unit *family;
    double size;
} SPELLINGS[] = {
    {"ps", TIMES, 1e-3}, {"ns", TIMES, 1},  {"us", TIMES, 1e3}, {"µs", TIMES, 1e3},
    {"ms", TIMES, 1e6},  {"s", TIMES, 1e9}, {"B", SIZES, 1},    {"bytes", SIZES, 1},
};

PRINTF_LIKE(1) static struct label label_of(const char *format, ...)
{
    struct buffer whole = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&whole, format, arguments);
    va_end(arguments);
    const char *text = buffer_text(&whole);
    size_t size = whole.size < LABEL_BYTES ? whole.size : LABEL_BYTES - 1;
    while (size > 0 && (text[size] & 0xC0) == 0x80) {
        size--;
    }
    struct label label = {0};
    memcpy(label.text, text, size);
    buffer_clear(&whole);
    return label;
}

static struct label with_thousands(double number)
{
    struct label digits = label_of("%.0f", fabs(number));
    struct label label = {.text = "-"};
    size_t size = number < 0;
    label.text[size] = '\0';
    for (const char *digit = digits.text; *digit; digit++) {
        if (digit > digits.text && strlen(digit) % 3 == 0) {
            label.text[size++] = ',';
        }
        label.text[size++] = *digit;
    }
    return label;
}

/* Three significant digits, or all of the whole part. */
static struct label rounded(double number)
{
    double size = fabs(number);
    if (size >= 1e15 || (size > 0 && size < 1e-4)) {
        return label_of("%.3g", number);
    }
    if (size >= 99.95 || size == 0) {
        return with_thousands(number);
    }
    return label_of("%.*f", 2 - (int)floor(log10(size * 1.0005)), number);
}

struct label format_number(double number)
{
    if (!isfinite(number)) {
        return (struct label){0};
    }
    return number == floor(number) && fabs(number) < 1e15 ? with_thousands(number)
                                                          : rounded(number);
}

static const struct spelling *find_spelling(const char *name, size_t size)
{
    for (size_t at = 0; at < COUNT_OF(SPELLINGS); at++) {
        if (strlen(SPELLINGS[at].name) == size && memcmp(SPELLINGS[at].name, name, size) == 0) {
            return &SPELLINGS[at];
        }
    }
    return NULL;
}

struct label format_value_like(double value, double like, const char *unit)
{
    if (!isfinite(value)) {
        return (struct label){0};
    }
    unit = unit ? unit : "";
    if (text_equal(unit, FORMAT_SHARE_UNIT)) {
        return label_of("%s %s", format_percent(value).text, unit);
    }
    size_t size = strcspn(unit, "/");
    const struct spelling *given = find_spelling(unit, size);
    double magnitude = fabs(isfinite(like) && like != 0 ? like : value);
    if (!given || magnitude == 0) {
        return label_of("%s%s%s", format_number(value).text, *unit ? " " : "", unit);
    }
    const struct unit *shown = given->family;
    while (shown[1].name && magnitude * given->size >= shown[1].size) {
        shown++;
    }
    double scaled = value * given->size / shown->size;
    return label_of("%s %s%s", (shown == SIZES ? format_number(scaled) : rounded(scaled)).text,
                    shown->name, unit + size);
}

struct label format_exact(double value, double like, const char *unit)
{
    const struct spelling *given = unit ? find_spelling(unit, strcspn(unit, "/")) : NULL;
    bool whole = given && given->family == SIZES && isfinite(value) && value == floor(value);
    return whole ? label_of("%s %s", format_number(value).text, unit)
                 : format_value_like(value, like, unit);
}

struct label format_value(double value, const char *unit)
{
    return format_value_like(value, value, unit);
}

struct label format_count(int64_t count, const char *thing)
{
    const char *plural = text_ends(thing, "ch") ? "es" : "s";
    return label_of("%s %s%s", format_number((double)count).text, thing, count == 1 ? "" : plural);
}

/* From here on, a factor reads better than a percentage. */
static const double LEAST_FACTOR = 3;

static struct label as_percent(double ratio)
{
    double percent = 100 * (ratio - 1);
    if (fabs(percent) < 1e-7) {
        return label_of("0%%");
    }
    if (fabs(percent) < 0.01) {
        return label_of("%+.*f%%", -(int)floor(log10(fabs(percent))), percent);
    }
    return label_of("%+.*f%%", fabs(percent) < 1 ? 2 : 1, percent);
}

struct label format_change(double ratio)
{
    if (!isfinite(ratio)) {
        return (struct label){0};
    }
    return ratio >= LEAST_FACTOR ? label_of("%s×", rounded(ratio).text) : as_percent(ratio);
}

struct label format_interval(double low, double high)
{
    if (!isfinite(low) || !isfinite(high)) {
        return (struct label){0};
    }
    if (low == high) {
        return label_of("exact");
    }
    /* In the form of the ratio at its middle, which stands beside it. */
    if (low * high >= LEAST_FACTOR * LEAST_FACTOR) {
        return label_of("%s× to %s×", rounded(low).text, rounded(high).text);
    }
    return label_of("%s to %s", as_percent(low).text, as_percent(high).text);
}

struct label format_percent(double fraction)
{
    if (!isfinite(fraction)) {
        return (struct label){0};
    }
    double percent = 100 * fraction;
    return label_of(fabs(percent) >= 10 ? "%.0f%%" : "%.2g%%", percent);
}

static struct label two_units(double seconds, struct unit large, struct unit small)
{
    double total = round(seconds / small.size) * small.size;
    double rest = fmod(total, large.size) / small.size;
    struct label whole = format_number(floor(total / large.size));
    return rest > 0 ? label_of("%s %s %.0f %s", whole.text, large.name, rest, small.name)
                    : label_of("%s %s", whole.text, large.name);
}

struct label format_duration(double seconds)
{
    if (!isfinite(seconds)) {
        return (struct label){0};
    }
    if (seconds < MINUTE - 0.5) {
        int decimals = seconds > 0 && seconds < 9.95;
        return label_of("%.*f s", decimals, fmax(seconds, 0));
    }
    if (seconds < HOUR - 0.5) {
        return two_units(seconds, (struct unit){"min", MINUTE}, (struct unit){"s", 1});
    }
    if (seconds < 2 * DAY) {
        return two_units(seconds, (struct unit){"h", HOUR}, (struct unit){"min", MINUTE});
    }
    return two_units(seconds, (struct unit){"d", DAY}, (struct unit){"h", HOUR});
}

struct label format_time(double unix_seconds)
{
    struct label label = {0};
    struct tm parts;
    if (fabs(unix_seconds) < 1e11 && gmtime_r(&(time_t){(time_t)unix_seconds}, &parts)) {
        strftime(label.text, sizeof(label.text), "%Y-%m-%d %H:%M UTC", &parts);
    }
    return label;
}

struct label format_age(double seconds)
{
    if (!isfinite(seconds)) {
        return (struct label){0};
    }
    if (seconds < MINUTE) {
        return label_of("just now");
    }
    if (seconds < HOUR) {
        return label_of("%.0f min ago", floor(seconds / MINUTE));
    }
    return seconds < 2 * DAY ? label_of("%.0f h ago", floor(seconds / HOUR))
                             : label_of("%.0f days ago", floor(seconds / DAY));
}

struct label format_commit(const char *revision)
{
    if (text_is_hex(revision, COMMIT_DIGITS)) {
        return label_of("%.*s", SHORT_COMMIT_DIGITS, revision);
    }
    return label_of("%s", revision ? revision : "");
}

static void add_quoted(const char *argument, struct buffer *out)
{
    static const char PLAIN[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=%/.,:@";
    if (*argument && !argument[strspn(argument, PLAIN)]) {
        buffer_add_text(out, argument);
        return;
    }
    buffer_add_char(out, '\'');
    for (; *argument; argument++) {
        if (*argument == '\'') {
            buffer_add_text(out, "'\\'");
        }
        buffer_add_char(out, *argument);
    }
    buffer_add_char(out, '\'');
}

char *format_command(const struct doc *command)
{
    struct buffer out = {0};
    buffer_add_text(&out, doc_as_text(command) ? doc_as_text(command) : "");
    DOC_EACH (argument, command) {
        if (doc_as_text(argument)) {
            buffer_add_text(&out, out.size ? " " : "");
            add_quoted(doc_as_text(argument), &out);
        }
    }
    return buffer_release(&out);
}

char *format_list(const struct doc *texts, const char *separator)
{
    struct buffer out = {0};
    DOC_EACH (text, texts) {
        if (doc_as_text(text)) {
            buffer_format(&out, "%s%s", out.size ? separator : "", doc_as_text(text));
        }
    }
    return buffer_release(&out);
}

struct label format_spark(const double *values, size_t count)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    count = count < FORMAT_SPARK_COLUMNS ? count : FORMAT_SPARK_COLUMNS;
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    struct label spark = {0};
    for (size_t i = 0, size = 0; i < count; i++) {
        double height = fmin(fmax(round(7 * (values[i] - low) / (high - low)), 0), 7);
        size += (size_t)snprintf(spark.text + size, sizeof spark.text - size, "%s",
                                 isnan(values[i]) ? " " : BARS[(size_t)height]);
    }
    return spark;
}
