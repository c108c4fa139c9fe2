#include "agent/source.h"

#include <string.h>

#include "agent/git.h"
#include "agent/platform/platform.h"
#include "common/glob.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/text.h"

#define LEDGER_FILE "ledger.json"

enum {
    COMMIT_DIGITS = 40,
    MAX_HAVES = 16,
    MAX_PACKS = 500, /* Each slows every checkout a little; past this the store starts afresh. */
};

struct source {
    struct task *task;
    bool harness;
    const char *commit;
    const char *store;
    struct doc *ledger; /* {packs, have: [commit]}, newest last. */
    struct doc *submodules;
};

static void read_ledger(struct source *source)
{
    doc_free(source->ledger);
    source->ledger = task_read_doc(source->store, LEDGER_FILE, &(struct error){0});
    if (doc_kind(doc_get(source->ledger, "have")) != DOC_LIST) {
        doc_free(source->ledger);
        source->ledger = doc_new_map();
        doc_set_list(source->ledger, "have");
    }
}

static bool note_in_ledger(struct source *source, struct error *error)
{
    struct doc *have = doc_get(source->ledger, "have");
    if (!doc_has_text(have, source->commit)) {
        doc_add_text(have, source->commit);
    }
    while (doc_count(have) > MAX_HAVES) {
        doc_remove_at(have, 0);
    }
    doc_set_integer(source->ledger, "packs", doc_integer(source->ledger, "packs", 0) + 1);
    return task_write_doc(source->store, LEDGER_FILE, source->ledger, error);
}

static bool empty_store(struct source *source, struct error *error)
{
    char *packs = text_format("%s/pack", source->store);
    bool ok =
        task_write_file(source->store, LEDGER_FILE, "", error) && platform_remove(packs, error);
    free(packs);
    read_ledger(source);
    return ok;
}

static bool fetch(struct source *source, struct error *error)
{
    struct task *task = source->task;
    struct doc *request = doc_new_map();
    doc_update_only(request, task->order, (const char *[]){"task", "attempt", NULL});
    doc_set_flag(request, "harness", source->harness);
    doc_set(request, "have", doc_get(source->ledger, "have"));
    struct doc *answer = link_call(task->link, "source", request, NULL, error);
    const char *pack = answer ? task_fetch(task, doc_text_or(answer, "pack", ""), error) : NULL;
    bool ok =
        pack && git_store_add_pack(source->store, pack, error) && note_in_ledger(source, error);
    if (pack) {
        files_remove(pack, &(struct error){0});
    }
    doc_free(source->submodules);
    source->submodules = doc_share(doc_get(answer, "submodules"));
    doc_free(answer);
    doc_free(request);
    return ok;
}

/* A tree may put a link where the list says that a submodule is. */
static bool is_real_folder(const char *root, const char *name)
{
    char *path = text_format("%s/%s", root, name);
    bool real = true;
    for (size_t at = strlen(path); real && at > strlen(root); at--) {
        if (path[at] == '/' || path[at] == '\0') {
            path[at] = '\0';
            real = files_link_status(path).kind == FILE_FOLDER;
        }
    }
    free(path);
    return real;
}

static bool check_out_submodule(const struct source *source, const struct doc *submodule,
                                const char *git_folders, const char *root, struct error *error)
{
    const char *given = doc_text_or(submodule, "path", "");
    const char *commit = doc_text(submodule, "commit");
    char *name = glob_normalize(given);
    bool ok = (name && *name && metadata_is_plain_name(name) && is_real_folder(root, name) &&
               text_is_hex(commit, COMMIT_DIGITS)) ||
              error_set(error, ERROR_INPUT, "the submodule '%s' has no place in the tree", given);
    if (ok) {
        char *git_folder = text_format("%s/%.12s", git_folders, hash_bytes(name, strlen(name)).hex);
        char *folder = text_format("%s/%s", root, name);
        ok = git_store_check_out(source->store, commit, git_folder, folder, error);
        free(folder);
        free(git_folder);
    }
    free(name);
    return ok;
}

static bool check_out(const struct source *source, const char *git_folders, const char *folder,
                      struct error *error)
{
    bool ok = git_store_check_out(source->store, source->commit, git_folders, folder, error);
    DOC_EACH (submodule, source->submodules) {
        ok = ok && check_out_submodule(source, submodule, git_folders, folder, error);
    }
    return ok;
}

/* The store is not flushed to disk, and an old checkout may rest on packs that are gone. */
static bool start_afresh(struct source *source, const char *git_folders, const char *folder,
                         struct error *error)
{
    log_warning("sources-dropped", "reason=%s", error->message);
    return platform_remove(git_folders, error) && platform_remove(folder, error) &&
           empty_store(source, error) && fetch(source, error) &&
           check_out(source, git_folders, folder, error);
}

bool source_check_out(struct task *task, bool harness, const char *git_folders, const char *folder,
                      struct error *error)
{
    const struct doc *named = harness ? doc_get(task->order, "harness") : task->order;
    struct source source = {.task = task, .harness = harness, .commit = doc_text(named, "commit")};
    if (!text_is_hex(source.commit, COMMIT_DIGITS) || !doc_text(named, "repository")) {
        return error_set(error, ERROR_FAILED, "the task names no repository and commit");
    }
    source.store = task_open_slot(task, SHELF_SOURCES, doc_get(named, "repository"), error);
    if (!source.store) {
        return false;
    }
    read_ledger(&source);
    bool ok = (doc_integer(source.ledger, "packs", 0) < MAX_PACKS || empty_store(&source, error)) &&
              fetch(&source, error) &&
              (check_out(&source, git_folders, folder, error) ||
               (error->kind == ERROR_MACHINE && start_afresh(&source, git_folders, folder, error)));
    doc_free(source.submodules);
    doc_free(source.ledger);
    return ok;
}
