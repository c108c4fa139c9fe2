#include "coordinator/engine/rights_log.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/members/acts.h"
#include "coordinator/store/accounts.h"

#define OWN_CODE_TEAMS "own-code-teams"

struct stored_acts {
    char *folder;
    struct doc *acts;
};

static void remove_files(void *context, bool saved)
{
    struct stored_acts *stored = context;
    if (saved) {
        acts_remove(stored->folder, stored->acts);
    }
    doc_free(stored->acts);
    free(stored->folder);
    free(stored);
}

void rights_log_keys(struct engine *engine)
{
    struct doc *acts = acts_waiting(engine->folder);
    DOC_EACH (act, acts) {
        store_add_key_act(engine->store, act);
    }
    if (doc_count(acts) > 0) {
        struct stored_acts stored = {text_copy(engine->folder), doc_share(acts)};
        engine_when_saved(engine, remove_files, memory_copy(&stored, sizeof stored));
    }
    doc_free(acts);
}

static void log_difference(struct store *store, const struct doc *teams, const struct doc *others,
                           const char *act)
{
    DOC_EACH (team, teams) {
        if (!doc_has_text(others, doc_as_text(team))) {
            char *subject = text_format("own_code for team %s", doc_as_text(team));
            store_add_admin_act(store, "file:lab.yaml", act, subject);
            free(subject);
        }
    }
}

void rights_log_settings(struct engine *engine)
{
    struct doc *before = store_value(engine->store, OWN_CODE_TEAMS);
    struct doc *now = doc_new_list();
    DOC_EACH_MEMBER (team, doc_get(engine->settings, "teams")) {
        if (doc_flag(team.value, "own_code")) {
            doc_add_text(now, team.key);
        }
    }
    log_difference(engine->store, now, before, "grant");
    log_difference(engine->store, before, now, "withdraw");
    if (doc_count(now) > 0 || before) {
        store_set_value(engine->store, OWN_CODE_TEAMS, now);
    }
    doc_free(now);
    doc_free(before);
}
