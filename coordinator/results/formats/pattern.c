/* Any text, through the regular expressions of the recipe's `pattern`. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/results/regex.h"
#include "coordinator/results/results.h"
#include "coordinator/results/text_output.h"

#define DEFAULT_NAME "bench"
#define MULTIPLIERS "kKMG"
#define EXAMPLE "'^(?<name>\\w+) took (?<value>[\\d.]+) ?(?<unit>\\S+)'"

/* The numbers of an expression's groups; 0 for one that it lacks. */
struct groups {
    size_t name, value, unit, metric;
};

/* Groups without names are the value; the name and the value; or those and the unit. */
static struct groups groups_of(const struct regex *regex)
{
    if (regex_has_names(regex)) {
        return (struct groups){regex_group_named(regex, "name"), regex_group_named(regex, "value"),
                               regex_group_named(regex, "unit"),
                               regex_group_named(regex, "metric")};
    }
    size_t count = regex_group_count(regex);
    return count == 1   ? (struct groups){.value = 1}
           : count == 2 ? (struct groups){.name = 1, .value = 2}
           : count == 3 ? (struct groups){.name = 1, .value = 2, .unit = 3}
                        : (struct groups){0};
}

bool results_check_pattern(const char *text, struct error *error)
{
    struct regex *regex = regex_new(text, error);
    bool usable = regex && (groups_of(regex).value > 0 ||
                            error_set(error, ERROR_INPUT,
                                      "'%.300s' has no group for the value; write one as in %s",
                                      text, EXAMPLE));
    regex_free(regex);
    return usable;
}

struct match {
    const struct doc *pattern;
    const struct regex *regex;
    struct groups groups;
    const char *text;
};

/* What a group holds, or else the pattern's own key; "" if neither. The caller frees it. */
static char *part_of(const struct match *match, size_t group, const char *key)
{
    struct regex_span span = group ? regex_span(match->regex, group) : (struct regex_span){0};
    char *held = text_copy_part(match->text + span.start, span.end - span.start);
    const char *trimmed = text_output_trim(held);
    char *part = text_copy(*trimmed ? trimmed : doc_text_or(match->pattern, key, ""));
    free(held);
    return part;
}

static bool is_digit(char character)
{
    return isdigit((unsigned char)character) != 0;
}

/* `[\d.]+` also matches the 234 of `1,234`, the 10.2 of `1m10.2s` and the 16.4 of `16.4k`. Where
 * the expression says nothing of what is beside the value, that must not be more of it. */
static bool cuts_number(const struct match *match)
{
    struct regex_span whole = regex_span(match->regex, 0);
    struct regex_span value = regex_span(match->regex, match->groups.value);
    const char *start = match->text + value.start;
    const char *end = match->text + whole.end;
    bool joined = value.start >= 2 && strchr(",.hm", start[-1]) && is_digit(start[-2]);
    bool in_digits = value.start >= 1 && is_digit(start[-1]) && is_digit(*start);
    if (in_digits || (joined && value.start == whole.start)) {
        return true;
    }
    if (value.end == whole.end) {
        return is_digit(*end) || (*end && strchr(",.hm", *end) && is_digit(end[1])) ||
               (*end && strchr(MULTIPLIERS, *end) && !isalpha((unsigned char)end[1]));
    }
    return value.end + 1 == whole.end && strchr("hm", end[-1]) && is_digit(*end);
}

/* Rewrites a number with the separators that the pattern declares. The caller frees it. */
static char *plain_number(const struct doc *pattern, const char *text)
{
    const char *thousands = doc_text_or(pattern, "thousands", "");
    const char *decimal = doc_text_or(pattern, "decimal", "");
    struct buffer plain = {0};
    for (const char *at = text; *at;) {
        if (*thousands && text_starts(at, thousands) &&
            strspn(at + strlen(thousands), "0123456789") == 3) {
            at += strlen(thousands);
        } else if (*decimal && text_starts(at, decimal)) {
            buffer_add_char(&plain, '.');
            at += strlen(decimal);
        } else {
            buffer_add_char(&plain, *at++);
        }
    }
    return buffer_release(&plain);
}

/* Reads `12.5`, `12.5ms`, `16.4k` or `1m10.2s`. A unit that comes with it replaces `*unit`. */
static bool read_amount(char *text, double *number, char **unit, struct readings *readings)
{
    char *joined = text_format("%s%s", text, *unit);
    size_t joined_size = text_output_duration_size(joined, number);
    bool is_duration = joined_size > 0 && joined_size >= strlen(text);
    free(joined);
    if (text_output_local_number_size(text)) {
        readings_refuse(readings,
                        "'%.60s' has a decimal comma or a thousands separator, which could be "
                        "misread; give the pattern a `thousands` or a `decimal` in the recipe",
                        text);
        return false;
    }
    size_t size = text_output_number_size(text);
    const char *rest = is_duration ? "s" : text_output_trim(text + size);
    if (size == 0 || (*rest && strchr("0123456789.,:", *rest))) {
        readings_refuse(readings, "the value '%.60s' is not a number", text);
        return false;
    }
    *number = is_duration ? *number : strtod(text, NULL);
    if (*rest && !rest[1] && strchr(MULTIPLIERS, *rest)) {
        *number *= *rest == 'G' ? 1e9 : *rest == 'M' ? 1e6 : 1e3;
    } else if (*rest) {
        free(*unit);
        *unit = text_copy(rest);
    }
    return true;
}

static void read_match(const struct match *match, struct readings *readings)
{
    char *name = part_of(match, match->groups.name, "name");
    char *metric = part_of(match, match->groups.metric, "metric");
    char *unit = part_of(match, match->groups.unit, "unit");
    char *printed = part_of(match, match->groups.value, "value");
    char *value = plain_number(match->pattern, printed);
    double number = 0;
    if (*value && cuts_number(match)) {
        readings_refuse(readings, "the value '%.60s' is only a part of the number there", printed);
    } else if (*value && read_amount(value, &number, &unit, readings)) {
        const char *better = doc_text(match->pattern, "better");
        char *whole_unit = text_output_labelled_unit(*metric ? metric : name, unit);
        readings_begin(readings, (struct subject){.benchmark = *name ? name : DEFAULT_NAME});
        readings_add(readings, *metric ? metric : NULL, whole_unit,
                     !better                        ? BETTER_UNSAID
                     : text_equal(better, "higher") ? BETTER_HIGHER
                                                    : BETTER_LOWER,
                     number);
        free(whole_unit);
    }
    free(value);
    free(printed);
    free(unit);
    free(metric);
    free(name);
}

static void read_pattern(const struct doc *pattern, const struct buffer *text,
                         struct readings *readings)
{
    struct error error;
    const char *expression = doc_text_or(pattern, "match", "");
    struct regex *regex = regex_new(expression, &error);
    if (!regex) {
        readings_refuse(readings, "%s", error.message);
        return;
    }
    struct match match = {pattern, regex, groups_of(regex), buffer_text(text)};
    enum regex_outcome outcome = REGEX_FOUND;
    while (!readings_refusal(readings) &&
           (outcome = regex_next(regex, text, &error)) == REGEX_FOUND) {
        read_match(&match, readings);
    }
    if (outcome == REGEX_TOO_COSTLY) {
        readings_refuse(readings, "the pattern '%.300s': %.600s", expression, error.message);
    }
    regex_free(regex);
}

static bool read_whole(const char *bytes, size_t size, struct readings *readings)
{
    const struct doc *patterns = doc_get(readings_notes(readings), "pattern");
    struct buffer text = {0};
    text_output_clean(bytes, patterns ? size : 0, &text);
    DOC_EACH (pattern, patterns) {
        read_pattern(pattern, &text, readings);
    }
    buffer_clear(&text);
    return true;
}

const struct format FORMAT_PATTERN = {
    .name = "pattern",
    .advice = "give a regular expression that finds them, such as --pattern " EXAMPLE,
    .read_whole = read_whole,
};
