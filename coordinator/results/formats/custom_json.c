/* github-action-benchmark's custom format: a list of {name, unit, value}. */
#include <string.h>

#include "coordinator/results/format.h"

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
        readings_begin(readings, (struct subject){.benchmark = doc_text(result, "name")});
        double value = readings_member(readings, result, "value");
        readings_add(readings, NULL, doc_text_or(result, "unit", ""), BETTER_UNSAID, value);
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
