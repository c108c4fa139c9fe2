#include "coordinator/model/request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum {
    MAX_NAMES = 100000, /* Benchmarks, metrics or claims. */
    MAX_WIDTH = 256,
};

#define OPTION(member, of_type) \
    .name = #member, .type = (of_type), .offset = offsetof(struct job_options, member)

const struct request_field JOB_OPTIONS[] = {
    {OPTION(benchmarks, VALUE_NAMES), .flag = "benchmark",
     .help = "a benchmark or glob; repeats (default: all)", .label = "Benchmarks",
     .hint = "One on each line; * matches anything. Leave it empty for all.", .prominent = true},
    {OPTION(metrics, VALUE_NAMES), .flag = "metric",
     .help = "a metric or glob; repeats (default: the main one to bisect, all to compare)",
     .label = "Metrics",
     .hint = "One on each line. Leave it empty to bisect the main one, or to compare all."},
    {OPTION(expect, VALUE_FRACTION), .scope = OPTION_FOR_BISECT, .flag = "expect",
     .help = "the slowdown that was reported; \"not reproduced\" must rule it out",
     .label = "Reported slowdown", .hint = "“Not reproduced” must rule it out.", .example = "10%"},
    {OPTION(min_effect, VALUE_FRACTION), .flag = "min-effect",
     .help = "ignore changes smaller than this, such as 2%", .label = "Smallest change",
     .hint = "Smaller ones are ignored.", .example = "2%"},
    {OPTION(budget_seconds, VALUE_SECONDS), .flag = "budget",
     .help = "machine time to spend at most, such as 2h", .label = "Budget",
     .hint = "Of machine time.", .example = "2h"},
    {OPTION(improvements, VALUE_SWITCH), .scope = OPTION_FOR_BISECT, .flag = "improvements",
     .help = "look for what made it better", .label = "Improvements",
     .hint = "look for what made it better"},
    {OPTION(width, VALUE_INTEGER), .flag = "width",
     .help = "machines to use at once; 1 costs least, more answers sooner", .most = 64},
    {OPTION(first_parent, VALUE_SWITCH), .scope = OPTION_FOR_BISECT, .flag = "first-parent",
     .help = "stop at merges", .label = "Stop at merges", .hint = "do not search inside them"},
    {OPTION(revert, VALUE_SWITCH), .scope = OPTION_FOR_BISECT, .flag = "revert",
     .help = "also try COMPARE with the culprit reverted", .label = "Try a revert",
     .hint = "also measure it with the culprit reverted"},
    {OPTION(fail_on_regression, VALUE_SWITCH), .scope = OPTION_FOR_COMPARE,
     .flag = "fail-on-regression", .help = "exit 1 if anything got worse or went missing"},
    {OPTION(explain, VALUE_SWITCH), .scope = OPTION_FOR_COMPARE, .flag = "explain",
     .help = "also say why the largest regression is slower"},
    {OPTION(claims, VALUE_ROWS)},
    {OPTION(compares, VALUE_SWITCH)},
    {OPTION(alerted, VALUE_MAP)},
    {0},
};

#define FIELD(member, of_type) \
    .name = #member, .type = (of_type), .offset = offsetof(struct request, member)

/* All but `kind` and `options`, which have types of their own. */
static const struct request_field REQUEST_FIELDS[] = {
    {FIELD(id, VALUE_TEXT)},
    {FIELD(baseline, VALUE_TEXT)},
    {FIELD(compare, VALUE_TEXT)},
    {FIELD(merge_base, VALUE_SWITCH)},
    {FIELD(work_tree, VALUE_SWITCH)},
    {FIELD(project, VALUE_TEXT)},
    {FIELD(pools, VALUE_NAMES)},
    {FIELD(recipe, VALUE_MAP)},
    {FIELD(overrides, VALUE_MAP)},
    {FIELD(with, VALUE_TEXT)},
    {FIELD(pack, VALUE_TEXT)},
    {FIELD(command, VALUE_NAMES)},
    {FIELD(alert, VALUE_MAP)},
    {FIELD(local, VALUE_MAP)},
    {FIELD(rerun, VALUE_SWITCH)},
    {FIELD(pull, VALUE_INTEGER)},
    {0},
};

const char *const JOB_KIND_NAMES[JOB_KIND_COUNT] = {"bisect", "compare", "check", "measure"};

bool job_kind_parse(const char *name, enum job_kind *kind)
{
    for (enum job_kind each = 0; each < JOB_KIND_COUNT; each++) {
        if (text_equal(name, JOB_KIND_NAMES[each])) {
            *kind = each;
            return true;
        }
    }
    return false;
}

static void decode(const struct request_field *table, const struct doc *map, void *record)
{
    for (const struct request_field *field = table; field->name; field++) {
        void *member = (char *)record + field->offset;
        const struct doc *value = doc_get(map, field->name);
        switch (field->type) {
        case VALUE_SWITCH:
            *(bool *)member = doc_as_flag(value);
            break;
        case VALUE_TEXT:
            *(const char **)member = doc_as_text(value);
            break;
        case VALUE_INTEGER:
            *(int64_t *)member = doc_as_integer(value, 0);
            break;
        case VALUE_FRACTION:
        case VALUE_SECONDS:
            *(double *)member = doc_as_number(value, 0);
            break;
        case VALUE_NAMES:
        case VALUE_ROWS:
        case VALUE_MAP:
            *(const struct doc **)member = value;
            break;
        }
    }
}

struct job_options job_options_decode(const struct doc *options)
{
    struct job_options decoded = {0};
    decode(JOB_OPTIONS, options, &decoded);
    return decoded;
}

struct request request_decode(const struct doc *request)
{
    struct request decoded = {.options = job_options_decode(doc_get(request, "options"))};
    job_kind_parse(doc_text(request, "kind"), &decoded.kind);
    decode(REQUEST_FIELDS, request, &decoded);
    return decoded;
}

bool request_brings_code(const struct request *request)
{
    return request->recipe || doc_count(request->overrides) > 0 || request->with || request->pack;
}

static bool is_list_of(const struct doc *list, enum doc_kind kind)
{
    bool all = doc_kind(list) == DOC_LIST;
    DOC_EACH (item, list) {
        all &= doc_kind(item) == kind;
    }
    return all;
}

/* What the value should have been; NULL if it is that. */
static const char *expected_instead(const struct doc *value, enum value_type type)
{
    switch (type) {
    case VALUE_SWITCH:
        return doc_kind(value) == DOC_FLAG ? NULL : "true or false";
    case VALUE_TEXT:
        return doc_kind(value) == DOC_TEXT ? NULL : "text, in quotes";
    case VALUE_NAMES:
        return is_list_of(value, DOC_TEXT) ? NULL : "a list of texts";
    case VALUE_ROWS:
        return is_list_of(value, DOC_MAP) ? NULL : "a list of objects";
    case VALUE_MAP:
        return doc_kind(value) == DOC_MAP ? NULL : "an object";
    case VALUE_INTEGER:
        return doc_as_integer(value, 0) == doc_as_integer(value, 1) ? NULL : "a whole number";
    case VALUE_FRACTION:
        return doc_as_number(value, -1) >= 0 ? NULL : "a number from 0 up, such as 0.1 for 10 %";
    default:
        return doc_as_number(value, -1) >= 0 ? NULL : "a number of seconds from 0 up";
    }
}

bool request_check_types(const struct request_field *table, const struct doc *map,
                         struct error *error)
{
    for (const struct request_field *field = table; field->name; field++) {
        const struct doc *value = doc_get(map, field->name);
        const char *expected = value ? expected_instead(value, field->type) : NULL;
        if (expected) {
            /* A list or a map may be large, or hold an environment. */
            char *given = doc_count(value) == 0 ? doc_to_json(value, DOC_PRETTY) : NULL;
            error_fill(error, ERROR_INPUT, "`%s` must be %s%s%.60s", field->name, expected,
                       given ? ", not " : "", given ? given : "");
            free(given);
            return false;
        }
    }
    return true;
}

bool job_options_check(const struct doc *options, struct error *error)
{
    if (options && doc_kind(options) != DOC_MAP) {
        return error_set(error, ERROR_INPUT, "`options` must be an object");
    }
    if (!request_check_types(JOB_OPTIONS, options, error)) {
        return false;
    }
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        if (doc_count(doc_get(options, option->name)) > MAX_NAMES) {
            return error_set(error, ERROR_INPUT, "`%s` must be a list of at most %d names",
                             option->name, MAX_NAMES);
        }
    }
    int64_t width = job_options_decode(options).width;
    return (width >= 0 && width <= MAX_WIDTH) ||
           error_set(error, ERROR_INPUT, "`width` must be from 1 to %d, not %" PRId64, MAX_WIDTH,
                     width);
}

static bool check_revision(const char *key, const char *revision, struct error *error)
{
    return (revision && *revision && strlen(revision) <= REQUEST_MAX_NAME_BYTES) ||
           error_set(error, ERROR_INPUT, "`%s` must name a revision, in at most %d bytes", key,
                     REQUEST_MAX_NAME_BYTES);
}

bool request_check(const struct doc *request, struct error *error)
{
    if (!request_check_types(REQUEST_FIELDS, request, error)) {
        return false;
    }
    struct request decoded = request_decode(request);
    if (!job_kind_parse(doc_text(request, "kind"), &decoded.kind)) {
        return error_set(error, ERROR_INPUT, "`kind` must be bisect, compare, check or measure");
    }
    if (!check_revision("baseline", decoded.baseline, error) ||
        !check_revision("compare", decoded.compare, error)) {
        return false;
    }
    if (doc_count(decoded.pools) > (decoded.kind == JOB_COMPARE ? REQUEST_MAX_POOLS : 1)) {
        return error_set(error, ERROR_INPUT,
                         "a bisect runs on one pool, and a comparison on up to %d; start a job for "
                         "each",
                         REQUEST_MAX_POOLS);
    }
    return job_options_check(doc_get(request, "options"), error);
}

static void add_flag(struct doc *words, const char *flag, const char *value)
{
    char *word = text_format("--%s", flag);
    doc_add_text(words, word);
    free(word);
    if (value) {
        doc_add_text(words, value);
    }
}

void job_options_add_flags(struct doc *words, const struct doc *options)
{
    bool compares = text_equal(doc_as_text(doc_at(words, 1)), "compare");
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        const struct doc *value = doc_get(options, option->name);
        if (!value || !option->flag ||
            option->scope == (compares ? OPTION_FOR_BISECT : OPTION_FOR_COMPARE)) {
            continue;
        }
        double number = doc_as_number(value, 0);
        char *spelled = NULL;
        if (option->type == VALUE_NAMES) {
            DOC_EACH (name, value) {
                add_flag(words, option->flag, doc_as_text(name));
            }
        } else if (doc_as_flag(value)) {
            add_flag(words, option->flag, NULL);
        } else if (option->type == VALUE_FRACTION) {
            spelled = text_format("%.10g%%", 100 * number);
        } else if (number > 0) { /* A width or budget of 0 is the default. */
            spelled = text_format("%.10g%s", number, option->type == VALUE_SECONDS ? "s" : "");
        }
        if (spelled) {
            add_flag(words, option->flag, spelled);
        }
        free(spelled);
    }
}

struct doc *request_start_command(struct doc *request)
{
    struct doc *words = doc_set_list(request, "command");
    struct request decoded = request_decode(request);
    const char *baseline = decoded.baseline ? decoded.baseline : "";
    const char *compare = decoded.compare ? decoded.compare : "";
    bool compares =
        decoded.kind == JOB_COMPARE || (decoded.kind == JOB_CHECK && decoded.options.compares);
    doc_add_text(words, "culprit");
    doc_add_text(words, compares ? "compare" : "bisect");
    if (decoded.merge_base) {
        char *range = text_format("%s...%s", baseline, compare);
        doc_add_text(words, range);
        free(range);
    } else {
        doc_add_text(words, baseline);
        if (!decoded.work_tree) {
            doc_add_text(words, compare);
        }
    }
    return words;
}

void request_set_command(struct doc *request)
{
    struct doc *words = request_start_command(request);
    struct request decoded = request_decode(request);
    if (decoded.project) {
        add_flag(words, "project", decoded.project);
    }
    DOC_EACH (pool, decoded.pools) {
        add_flag(words, "pool", doc_as_text(pool));
    }
    job_options_add_flags(words, doc_get(request, "options"));
    if (decoded.kind == JOB_CHECK) {
        add_flag(words, "check", NULL);
    }
}
