/* Our own JSON: what `culprit alert --dry-run --json` prints, or one request of it. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/alerts/parsers.h"

static const char *const RUN_TEXTS[] = {"repo", "os", "arch", "queue", NULL};
static const char *const ROW_TEXTS[] = {"benchmark", "variant", "metric", "unit",
                                        "better",    "change",  NULL};
static const char *const ROW_NUMBERS[] = {"before", "after", "ratio", NULL};
static const char *const DIRECTIONS[] = {"lower", "higher", NULL};
static const char *const CHANGES[] = {"regression", "improvement", "same", NULL};

/* Keys of a monitor's own are passed over, but not one that looks meant as one of these. */
static const char *const REQUEST_KEYS[] = {"baseline", "compare", "benchmarks", "configs"};
static const char *const ROW_KEYS[] = {"benchmark", "metric", "before", "after", "ratio", "better"};

static bool check_spelling(const struct doc *map, const char *const *keys, size_t count,
                           struct error *error)
{
    DOC_EACH_MEMBER (member, map) {
        const char *meant = text_suggest(member.key, keys, count);
        if (meant && !text_equal(meant, member.key) && !doc_get(map, meant)) {
            return error_set(error, ERROR_INPUT, "its key `%s` is unknown; did you mean `%s`?",
                             member.key, meant);
        }
    }
    return true;
}

static const char *key_of_other_kind(const struct doc *map, const char *const *keys,
                                     enum doc_kind kind)
{
    for (; *keys; keys++) {
        if (doc_get(map, *keys) && doc_kind(doc_get(map, *keys)) != kind) {
            return *keys;
        }
    }
    return NULL;
}

/* The choice in its own spelling, or NULL. */
static const char *choice_of(const char *word, const char *const *choices)
{
    while (*choices && (!word || strcasecmp(word, *choices) != 0)) {
        choices++;
    }
    return *choices;
}

static struct amount amount_of(const struct doc *row, const char *key)
{
    struct amount amount = {.value = doc_number(row, key, NAN)};
    snprintf(amount.unit, sizeof amount.unit, "%s", doc_text_or(row, "unit", ""));
    return amount;
}

static bool check_row(const struct doc *row, const struct claim *claim, struct error *error)
{
    const char *not_text = key_of_other_kind(row, ROW_TEXTS, DOC_TEXT);
    const char *not_number = key_of_other_kind(row, ROW_NUMBERS, DOC_REAL);
    if (not_text || not_number) {
        return error_set(error, ERROR_INPUT, "its `%s` must be %s",
                         not_text ? not_text : not_number, not_text ? "text" : "a number");
    }
    if (doc_get(row, "better") && !claim->better) {
        return error_set(error, ERROR_INPUT, "its `better` must be lower or higher");
    }
    if (doc_get(row, "change") && !claim->change) {
        return error_set(error, ERROR_INPUT,
                         "its `change` must be regression, improvement or same");
    }
    return check_spelling(row, ROW_KEYS, COUNT_OF(ROW_KEYS), error) &&
           (claim->benchmark || error_set(error, ERROR_INPUT, "it has no `benchmark`"));
}

static void read_row(struct collector *collector, const struct doc *run, const struct doc *row)
{
    char *source = doc_to_json(row, DOC_COMPACT);
    struct claim claim = {
        .origin = {0, source, strlen(source)},
        .benchmark = doc_text_or(row, "benchmark", doc_as_text(row)),
        .metric = doc_text(row, "metric"),
        .variant = doc_text(row, "variant"),
        .partial = doc_flag(row, "partial"),
        .before = amount_of(row, "before"),
        .after = amount_of(row, "after"),
        .ratio = doc_number(row, "ratio", NAN),
        .better = choice_of(doc_text(row, "better"), DIRECTIONS),
        .change = choice_of(doc_text(row, "change"), CHANGES),
    };
    struct error error;
    if (check_row(row, &claim, &error)) {
        collector_add(collector, run, &claim);
    } else {
        collector_report(collector, claim.origin, "%s", error.message);
    }
    free(source);
}

static bool read_commit(struct doc *run, const struct doc *request, const char *key,
                        struct error *error)
{
    const char *text = doc_text_or(request, key, "");
    char *id = commit_text_id(text);
    bool whole = id && strlen(id) == strlen(text);
    doc_set_text(run, key, id);
    free(id);
    return whole || error_set(error, ERROR_INPUT,
                              "`%s` must be a commit id, as text of 7 to 40 hexadecimal digits; it "
                              "is '%.60s'",
                              key, text);
}

static bool read_run(struct doc *run, const struct doc *request, struct error *error)
{
    static const char *const lists[] = {"benchmarks", NULL};
    static const char *const maps[] = {"configs", NULL};
    const char *not_text = key_of_other_kind(request, RUN_TEXTS, DOC_TEXT);
    if (not_text) {
        return error_set(error, ERROR_INPUT, "`%s` must be text", not_text);
    }
    if (key_of_other_kind(request, lists, DOC_LIST) || key_of_other_kind(request, maps, DOC_MAP)) {
        return error_set(error, ERROR_INPUT, "`benchmarks` must be a list, and `configs` a map");
    }
    doc_update_only(run, request, RUN_TEXTS);
    struct doc *configs = NULL;
    DOC_EACH_MEMBER (config, doc_get(request, "configs")) {
        configs = configs ? configs : doc_set_map(run, "configs");
        const char *text = doc_as_text(config.value);
        if (text) {
            doc_set_text(configs, config.key, text);
        } else if (doc_kind(config.value) == DOC_FLAG) {
            doc_set_text(configs, config.key, doc_as_flag(config.value) ? "true" : "false");
        } else if (doc_kind(config.value) == DOC_REAL) {
            doc_set_format(configs, config.key, "%.15g", doc_as_number(config.value, 0));
        } else if (doc_kind(config.value) != DOC_NULL) {
            return error_set(error, ERROR_INPUT, "the config `%.60s` must be text", config.key);
        }
    }
    return check_spelling(request, REQUEST_KEYS, COUNT_OF(REQUEST_KEYS), error) &&
           read_commit(run, request, "baseline", error) &&
           read_commit(run, request, "compare", error);
}

static bool read_request(struct collector *collector, const struct doc *request,
                         struct error *error)
{
    struct doc *run = doc_new_map();
    bool ok = read_run(run, request, error);
    const struct doc *rows = ok ? doc_get(request, "benchmarks") : NULL;
    if (ok && doc_count(rows) == 0) {
        collector_add(collector, run, NULL);
    }
    for (size_t i = 0; i < doc_count(rows) && !collector->overflowed; i++) {
        read_row(collector, run, doc_at(rows, i));
    }
    doc_free(run);
    return ok;
}

bool own_parse(const char *json, size_t size, struct collector *collector, struct error *error)
{
    struct doc *alert = doc_parse_json(json, size, true, error);
    if (!alert) {
        /* People paste all kinds of things into an issue, and those are no broken alerts. */
        error->kind = strstr(json, "baseline") || strstr(json, "\"requests\"") ? ERROR_INPUT
                                                                               : ERROR_NOT_FOUND;
        return error_wrap(error, "the alert starts like JSON");
    }
    const struct doc *requests = doc_get(alert, "requests");
    bool single = !requests && (doc_get(alert, "baseline") || doc_get(alert, "compare"));
    collector->recognised = single || doc_kind(requests) == DOC_LIST;
    bool ok = !single || read_request(collector, alert, error);
    for (size_t i = 0; ok && doc_at(requests, i); i++) {
        ok = read_request(collector, doc_at(requests, i), error) ||
             error_wrap(error, "request %zu", i + 1);
    }
    doc_free(alert);
    return ok;
}
