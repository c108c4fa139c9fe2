#include "coordinator/server/forge/issue.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/server/forge/kind.h"
#include "coordinator/server/forge/thread.h"
#include "coordinator/store/alerts.h"

/* A search for an issue that may have been filed goes back this far, whatever the forge's clock. */
enum {
    CLOCK_SLACK_SECONDS = 24 * 3600
};

void issue_follow(struct engine *engine, const struct doc *regression)
{
    const struct doc *project =
        doc_get(doc_get(engine->settings, "projects"), doc_text_or(regression, "project", ""));
    const struct forge_kind *kind = forge_kind_for(engine->settings, project);
    const char *repo = doc_text(doc_get(project, "track"), "issues");
    char *key = text_format("regression %" PRId64, doc_integer(regression, "id", 0));
    struct doc *thread = store_thread(engine->store, key);
    /* An alert from outside has an issue already, and that gets the answer. */
    if (!thread && kind && repo && doc_text_is(regression, "state", "open") &&
        !doc_get(regression, "alert")) {
        thread = thread_new(NULL, key, hash_random().hex);
        doc_set_text(thread, "forge", kind->name);
        doc_set_text(thread, "repo", repo);
        doc_set(thread, "regression", doc_get(regression, "id"));
        doc_set_integer(thread, "since", engine_now_ms(engine) / 1000 - CLOCK_SLACK_SECONDS);
        doc_set(doc_add_map(doc_get(thread, "entries")), "job", doc_get(regression, "job"));
        store_save_thread(engine->store, thread);
    }
    if (thread) {
        store_hasten_thread(engine->store, key, engine_now_ms(engine));
    }
    doc_free(thread);
    free(key);
}
