/* github-action-benchmark's custom format: a list of {name, unit, value}. */
#include <math.h>
#include <string.h>

#include "coordinator/results/text_output.h"

static double value_of(const struct doc *result, struct readings *readings)
{
    const struct doc *value = doc_get(result, "value");
    const char *text = doc_as_text(value);
    double number = doc_as_number(value, NAN);
    if (text && text_output_local_number_size(text)) {
        text_output_refuse_number(readings, text, strlen(text));
    } else if (value && doc_kind(value) != DOC_REAL && !text_output_number(text, &number)) {
        readings_refuse(readings, "the `value` of '%.200s' is not a number",
                        doc_text(result, "name"));
    }
    return number;
}

static bool has_value(const struct doc *result)
{
    DOC_EACH_MEMBER (member, result) {
        if (strcmp(member.key, "value") == 0) {
            return true;
        }
    }
    return false;
}

static void read_json(const struct doc *results, const char *path, struct readings *readings)
{
    (void)path;
    DOC_EACH (result, results) {
        if (!doc_text(result, "name") || !has_value(result)) {
            readings_refuse(readings, "result %zu of the list needs both a `name` and a `value`",
                            result_index + 1);
            return;
        }
        double value = value_of(result, readings);
        if (!readings_refusal(readings)) {
            readings_begin(readings, (struct subject){.benchmark = doc_text(result, "name")});
            readings_add(readings, NULL, doc_text_or(result, "unit", ""), BETTER_UNSAID, value);
        }
    }
}

const struct format FORMAT_CUSTOM_JSON = {
    .name = "custom-json",
    .advice = "write a list such as [{\"name\": \"parse\", \"unit\": \"ms\", \"value\": 12.5}]",
    .signs = {{"\"unit\"", "\"value\""}},
    .signs_are_vague = true,
    .read_json = read_json,
    .unread = {"extra"},
};
