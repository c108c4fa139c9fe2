#include "coordinator/server/forge/kind.h"

#include <time.h>

#include "common/memory.h"
#include "common/text.h"

const struct forge_kind FORGE_KINDS[FORGE_KIND_COUNT] = {
    {
        .name = "github",
        .hook_path = "/hooks/github",
        .page_size = "per_page=100",
        .lists_by_change = true,
        .pulls_of_commit = "pulls",
        .pushed = "pushed_at",
    },
    {
        .name = "gitea",
        .hook_path = "/hooks/gitea",
        .page_size = "limit=50",
        .pulls_of_commit = "pull",
        .pushed = "updated_at",
        .actions = {{"label_updated", "labeled"},
                    {"label_cleared", "unlabeled"},
                    {"synchronized", "synchronize"}},
    },
};

const struct forge_kind *forge_kind_of(const struct doc *stored)
{
    for (size_t i = 1; i < FORGE_KIND_COUNT; i++) {
        if (doc_text_is(stored, "forge", FORGE_KINDS[i].name)) {
            return &FORGE_KINDS[i];
        }
    }
    return FORGE_KINDS;
}

const struct forge_kind *forge_kind_for(const struct doc *settings, const struct doc *project)
{
    for (size_t i = 0; i < FORGE_KIND_COUNT; i++) {
        const char *name = FORGE_KINDS[i].name;
        if (doc_get(settings, name) && text_equal(doc_text_or(project, "forge", name), name)) {
            return &FORGE_KINDS[i];
        }
    }
    return NULL;
}

const char *forge_action(const struct forge_kind *kind, const struct doc *payload)
{
    for (size_t i = 0; i < COUNT_OF(kind->actions) && kind->actions[i][0]; i++) {
        if (doc_text_is(payload, "action", kind->actions[i][0])) {
            return kind->actions[i][1];
        }
    }
    return doc_text(payload, "action");
}

int64_t forge_parse_time(const char *text)
{
    struct tm parts = {0};
    bool read = text && strptime(text, "%Y-%m-%dT%H:%M:%S%z", &parts);
    int64_t offset = parts.tm_gmtoff;
    return read ? timegm(&parts) - offset : 0;
}

struct forge_time forge_format_time(int64_t seconds)
{
    struct forge_time time;
    strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%SZ",
             gmtime_r(&(time_t){seconds}, &(struct tm){0}));
    return time;
}
