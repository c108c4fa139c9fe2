#include "coordinator/alerts/route.h"

#include <stdlib.h>
#include <strings.h>

#include "common/text.h"

static const char *const PLATFORM_KEYS[] = {"os", "arch", "queue", NULL};

static bool holds(const char *pattern, const char *value)
{
    if (!pattern || !value) {
        return !pattern;
    }
    char *lower_pattern = text_lower_case(pattern);
    char *lower_value = text_lower_case(value);
    bool matches = text_glob(lower_pattern, lower_value);
    free(lower_pattern);
    free(lower_value);
    return matches;
}

static const char *config_named(const struct doc *request, const char *name)
{
    DOC_EACH_MEMBER (config, doc_get(request, "configs")) {
        if (strcasecmp(config.key, name) == 0) {
            return doc_as_text(config.value);
        }
    }
    return NULL;
}

static bool matches_repo(const struct doc *match, const struct doc *request, const char *filed_in)
{
    const char *repo = doc_text(match, "repo");
    return holds(repo, doc_text(request, "repo")) || holds(repo, filed_in);
}

static bool matches_platform(const struct doc *match, const struct doc *request)
{
    bool all = true;
    for (const char *const *key = PLATFORM_KEYS; *key; key++) {
        all = all && holds(doc_text(match, *key), doc_text(request, *key));
    }
    DOC_EACH_MEMBER (config, doc_get(match, "configs")) {
        all = all && holds(doc_as_text(config.value), config_named(request, config.key));
    }
    return all;
}

static bool leads_to(const struct doc *route, const char *key, const char *wanted)
{
    return !wanted || doc_text_is(route, key, wanted);
}

static bool names_a_platform(const struct doc *request)
{
    bool named = doc_get(request, "configs") != NULL;
    for (const char *const *key = PLATFORM_KEYS; *key; key++) {
        named = named || doc_get(request, *key);
    }
    return named;
}

const struct doc *route_find(const struct doc *routes, const struct doc *request,
                             struct route_hints hints)
{
    bool lenient = hints.project || hints.pool || (hints.by_hand && !names_a_platform(request));
    const struct doc *second_best = NULL;
    DOC_EACH (route, routes) {
        const struct doc *match = doc_get(route, "match");
        if (!matches_repo(match, request, hints.filed_in) ||
            !leads_to(route, "project", hints.project) || !leads_to(route, "pool", hints.pool)) {
            continue;
        }
        if (matches_platform(match, request)) {
            return route;
        }
        second_best = lenient && !second_best ? route : second_best;
    }
    return second_best;
}

static void add_part(struct buffer *out, const char *name, const char *value)
{
    if (value) {
        buffer_format(out, "%s%s %s", out->size ? ", " : "", name, value);
    }
}

char *route_describe_platform(const struct doc *request, struct route_hints hints)
{
    struct buffer out = {0};
    add_part(&out, "repo", doc_text_or(request, "repo", hints.filed_in));
    add_part(&out, "project", hints.project);
    add_part(&out, "pool", hints.pool);
    for (const char *const *key = PLATFORM_KEYS; *key; key++) {
        add_part(&out, *key, doc_text(request, *key));
    }
    DOC_EACH_MEMBER (config, doc_get(request, "configs")) {
        add_part(&out, config.key, doc_as_text(config.value));
    }
    buffer_add_text(&out, out.size ? "" : "an alert with no repo or platform");
    return buffer_release(&out);
}
