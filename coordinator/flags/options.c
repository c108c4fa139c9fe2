#include "coordinator/flags/options.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"

static const struct request_option JOB_OPTIONS[] = {
    {"benchmarks", OPTION_NAMES, "--benchmark", NULL},
    {"metrics", OPTION_NAMES, "--metric", NULL},
    {"expect", OPTION_FRACTION, "--expect", "bisect"},
    {"min_effect", OPTION_FRACTION, "--min-effect", NULL},
    {"budget_seconds", OPTION_SECONDS, "--budget", NULL},
    {"improvements", OPTION_SWITCH, "--improvements", "bisect"},
    {"width", OPTION_INTEGER, "--width", "bisect"},
    {"first_parent", OPTION_SWITCH, "--first-parent", "bisect"},
    {"revert", OPTION_SWITCH, "--revert", "bisect"},
    {"fail_on_regression", OPTION_SWITCH, "--fail-on-regression", "compare"},
    {"claims", OPTION_ROWS, NULL, NULL},
    {"compares", OPTION_SWITCH, NULL, NULL},
    {"alerted", OPTION_MAP, NULL, NULL},
    {0},
};

static bool is_list_of(const struct doc *list, enum doc_kind kind)
{
    bool all = doc_kind(list) == DOC_LIST;
    DOC_EACH (item, list) {
        all &= doc_kind(item) == kind;
    }
    return all;
}

/* What the value should have been; NULL if it is that. */
static const char *expected_instead(const struct doc *value, enum option_type type)
{
    switch (type) {
    case OPTION_SWITCH:
        return doc_kind(value) == DOC_FLAG ? NULL : "true or false";
    case OPTION_TEXT:
        return doc_kind(value) == DOC_TEXT ? NULL : "text, in quotes";
    case OPTION_NAMES:
        return is_list_of(value, DOC_TEXT) ? NULL : "a list of texts";
    case OPTION_ROWS:
        return is_list_of(value, DOC_MAP) ? NULL : "a list of objects";
    case OPTION_MAP:
        return doc_kind(value) == DOC_MAP ? NULL : "an object";
    case OPTION_INTEGER:
        return doc_as_integer(value, 0) == doc_as_integer(value, 1) ? NULL : "a whole number";
    case OPTION_FRACTION:
        return doc_as_number(value, -1) >= 0 ? NULL : "a number from 0 up, such as 0.1 for 10 %";
    default:
        return doc_as_number(value, -1) >= 0 ? NULL : "a number of seconds from 0 up";
    }
}

bool options_check_types(const struct request_option *table, const struct doc *map,
                         struct error *error)
{
    for (const struct request_option *option = table; option->name; option++) {
        const struct doc *value = doc_get(map, option->name);
        const char *expected = value ? expected_instead(value, option->type) : NULL;
        if (expected) {
            /* A list or a map may be large, or hold an environment. */
            char *given = doc_count(value) == 0 ? doc_to_json(value, DOC_PRETTY) : NULL;
            error_fill(error, ERROR_INPUT, "`%s` must be %s%s%.60s", option->name, expected,
                       given ? ", not " : "", given ? given : "");
            free(given);
            return false;
        }
    }
    return true;
}

bool options_check(const struct doc *options, struct error *error)
{
    if (options && doc_kind(options) != DOC_MAP) {
        return error_set(error, ERROR_INPUT, "`options` must be an object");
    }
    if (!options_check_types(JOB_OPTIONS, options, error)) {
        return false;
    }
    for (const struct request_option *option = JOB_OPTIONS; option->name; option++) {
        if (doc_count(doc_get(options, option->name)) > OPTIONS_MAX_NAMES) {
            return error_set(error, ERROR_INPUT, "`%s` must be a list of at most %d names",
                             option->name, OPTIONS_MAX_NAMES);
        }
    }
    int64_t width = doc_integer(options, "width", 0);
    return (width >= 0 && width <= OPTIONS_MAX_WIDTH) ||
           error_set(error, ERROR_INPUT, "`width` must be from 1 to %d, not %" PRId64,
                     OPTIONS_MAX_WIDTH, width);
}
