#include "agent/source.h"

#include <string.h>

#include "agent/git.h"
#include "agent/platform/platform.h"
#include "common/glob.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/text.h"

#define INVENTORY_FILE "inventory.json"
/* Folders of a store: the last `history` archive, LFS content by id, and what is arriving. */
#define HISTORY_FOLDER "history"
#define LFS_FOLDER "lfs"
#define ARRIVING_FOLDER "arriving"

enum {
    COMMIT_DIGITS = 40,
    LFS_DIGITS = 64,
    MAX_LIST_BYTES = 1 << 30,
    /* One request asks for no more LFS content than this, or else for a single file. */
    LFS_BATCH_FILES = 10000,
    LFS_BATCH_BYTES = 1 << 30,
    MAX_HAVES = 16,
    MAX_PACKS = 500, /* A store only grows, so after receiving this many it starts afresh. */
};

struct source {
    struct task *task;
    bool harness;
    const char *commit;
    const char *store;
    struct doc *inventory; /* {packs, have: [commit], marks, history}, newest last. */
    struct doc *submodules;
    bool has_history;
};

static void read_inventory(struct source *source)
{
    doc_free(source->inventory);
    source->inventory = task_read_doc(source->store, INVENTORY_FILE, &(struct error){0});
    if (doc_kind(doc_get(source->inventory, "have")) != DOC_LIST) {
        doc_free(source->inventory);
        source->inventory = doc_new_map();
        doc_set_list(source->inventory, "have");
    }
    if (doc_kind(doc_get(source->inventory, "marks")) != DOC_MAP) {
        doc_set_map(source->inventory, "marks");
    }
}

static bool note_in_inventory(struct source *source, const struct doc *marks, struct error *error)
{
    doc_update(doc_get(source->inventory, "marks"), marks);
    struct doc *have = doc_get(source->inventory, "have");
    if (!doc_has_text(have, source->commit)) {
        doc_add_text(have, source->commit);
    }
    while (doc_count(have) > MAX_HAVES) {
        doc_remove_at(have, 0);
    }
    doc_set_integer(source->inventory, "packs",
                    doc_integer(source->inventory, "packs", 0) + 1 + (doc_count(marks) > 0));
    return task_write_doc(source->store, INVENTORY_FILE, source->inventory, error);
}

static bool remove_from_store(const struct source *source, const char *name, struct error *error)
{
    char *path = text_format("%s/%s", source->store, name);
    bool ok = platform_remove(path, error);
    free(path);
    return ok;
}

static bool empty_store(struct source *source, struct error *error)
{
    bool ok = task_write_file(source->store, INVENTORY_FILE, "", error) &&
              remove_from_store(source, "pack", error) &&
              remove_from_store(source, LFS_FOLDER, error);
    read_inventory(source);
    return ok;
}

/* Adds to the request what names this source, and frees it. */
static struct doc *ask_take(const struct source *source, struct doc *request, struct error *error)
{
    doc_update_only(request, source->task->message, (const char *[]){"task", "attempt", NULL});
    doc_set_flag(request, "harness", source->harness);
    struct doc *answer = link_call(source->task->link, "source", request, NULL, error);
    doc_free(request);
    return answer;
}

/* Makes a folder of the store hold this archive and nothing else. */
static bool receive(const struct source *source, const char *hash, const char *name,
                    struct error *error)
{
    char *folder = text_format("%s/%s", source->store, name);
    const char *archive = task_fetch(source->task, hash, error);
    bool ok = archive && platform_remove(folder, error) && files_make_folder(folder, error) &&
              task_unpack(source->task, hash, folder, error);
    if (archive) {
        files_remove(archive, &(struct error){0});
    }
    if (!ok && error->kind == ERROR_INPUT) {
        error->kind = ERROR_MACHINE; /* The coordinator made this archive, so a failure is not the
                                        commit's fault. */
    }
    free(folder);
    return ok;
}

static bool move_into(const char *path, const char *name, void *folder, struct error *error)
{
    char *target = text_format("%s/%s", (char *)folder, name);
    bool ok = files_remove(target, error) && files_rename(path, target, error);
    free(target);
    return ok;
}

static bool move_files(const struct source *source, const char *from, const char *to,
                       struct error *error)
{
    char *old = text_format("%s/%s", source->store, from);
    char *new = text_format("%s/%s", source->store, to);
    bool ok = !files_exist(old) ||
              (files_make_folder(new, error) && files_each(old, move_into, new, error));
    free(new);
    free(old);
    return ok;
}

/* Neighbouring commits mostly get the same archive, which need not travel again. The inventory
 * names an archive only while its folder is whole. */
static bool receive_history(struct source *source, const char *hash, struct error *error)
{
    if (doc_text_is(source->inventory, "history", hash)) {
        return true;
    }
    doc_remove(source->inventory, "history");
    bool ok = task_write_doc(source->store, INVENTORY_FILE, source->inventory, error) &&
              receive(source, hash, HISTORY_FOLDER, error) &&
              move_files(source, HISTORY_FOLDER "/pack", "pack", error);
    if (ok) {
        doc_set_text(source->inventory, "history", hash);
    }
    return ok;
}

static bool fetch(struct source *source, struct error *error)
{
    struct doc *request = doc_new_map();
    doc_update_only(request, source->inventory, (const char *[]){"have", "marks", NULL});
    struct doc *answer = ask_take(source, request, error);
    const char *pack =
        answer ? task_fetch(source->task, doc_text_or(answer, "pack", ""), error) : NULL;
    const char *history = doc_text(answer, "history");
    source->has_history = history != NULL;
    bool ok = pack && git_store_add_pack(source->store, pack, error) &&
              (!history || receive_history(source, history, error)) &&
              note_in_inventory(source, doc_get(answer, "marks"), error);
    if (pack) {
        files_remove(pack, &(struct error){0});
    }
    doc_free(source->submodules);
    source->submodules = doc_share(doc_get(answer, "submodules"));
    doc_free(answer);
    return ok;
}

/* Reads a list from the history's archive. One that would be empty is absent. */
static bool read_list(const struct source *source, size_t number, const char *kind,
                      struct buffer *text, struct error *error)
{
    char *path = text_format("%s/" HISTORY_FOLDER "/%zu.%s", source->store, number, kind);
    bool ok =
        !source->has_history || !files_exist(path) || files_read(path, MAX_LIST_BYTES, text, error);
    free(path);
    return ok;
}

/* `wanted` has the ids as its keys. */
static bool fetch_lfs(const struct source *source, const struct doc *wanted, struct error *error)
{
    struct doc *request = doc_new_map();
    doc_set_take(request, "lfs", doc_sorted_keys(wanted));
    struct doc *answer = ask_take(source, request, error);
    bool ok = answer && receive(source, doc_text_or(answer, "lfs", ""), ARRIVING_FOLDER, error) &&
              move_files(source, ARRIVING_FOLDER, LFS_FOLDER, error);
    doc_free(answer);
    return ok;
}

/* Fetches the LFS content that the store lacks, and notes where each pointer's is. */
static bool gather_lfs(const struct source *source, size_t number, struct table *contents,
                       struct error *error)
{
    struct buffer list = {0};
    struct doc *wanted = doc_new_map();
    int64_t wanted_bytes = 0;
    bool ok = read_list(source, number, "lfs", &list, error);
    for (char *line = list.bytes, *end; ok && line && (end = strchr(line, '\n')); line = end + 1) {
        if (end - line < COMMIT_DIGITS + LFS_DIGITS + 2) {
            continue;
        }
        char *id = line + COMMIT_DIGITS + 1;
        line[COMMIT_DIGITS] = id[LFS_DIGITS] = '\0';
        int64_t size_bytes = strtoll(id + LFS_DIGITS + 1, NULL, 10);
        if (!text_is_hex(id, LFS_DIGITS) || table_get(contents, line)) {
            continue;
        }
        char *path = text_format("%s/" LFS_FOLDER "/%s", source->store, id);
        table_put(contents, line, path);
        struct file_status status = files_status(path);
        if (status.kind != FILE_REGULAR || status.size_bytes != size_bytes) {
            doc_set_flag(wanted, id, true);
            wanted_bytes +=
                size_bytes > 0 && size_bytes < LFS_BATCH_BYTES ? size_bytes : LFS_BATCH_BYTES;
        }
        if (doc_count(wanted) >= LFS_BATCH_FILES || wanted_bytes >= LFS_BATCH_BYTES) {
            ok = fetch_lfs(source, wanted, error);
            doc_free(wanted);
            wanted = doc_new_map();
            wanted_bytes = 0;
        }
    }
    ok = ok && (doc_count(wanted) == 0 || fetch_lfs(source, wanted, error));
    doc_free(wanted);
    buffer_clear(&list);
    return ok;
}

/* The outermost repository is number 0, and its submodules follow. */
static bool check_out_one(const struct source *source, size_t number, const char *commit,
                          const char *git_folder, const char *folder, struct error *error)
{
    struct buffer tags = {0};
    struct buffer shallow = {0};
    struct table lfs = {0};
    if (!source->has_history) {
        buffer_format(&shallow, "%s\n", commit);
    }
    bool ok = read_list(source, number, "tags", &tags, error) &&
              read_list(source, number, "shallow", &shallow, error) &&
              gather_lfs(source, number, &lfs, error);
    struct git_checkout checkout = {.store = source->store,
                                    .commit = commit,
                                    .git_folder = git_folder,
                                    .folder = folder,
                                    .tags = buffer_text(&tags),
                                    .shallow = buffer_text(&shallow),
                                    .lfs = &lfs};
    ok = ok && git_store_check_out(&checkout, error);
    table_clear(&lfs, free);
    buffer_clear(&shallow);
    buffer_clear(&tags);
    return ok;
}

static bool check_out_submodule(const struct source *source, size_t index, const char *git_folders,
                                const char *root, struct error *error)
{
    const struct doc *submodule = doc_at(source->submodules, index);
    const char *given = doc_text_or(submodule, "path", "");
    const char *commit = doc_text(submodule, "commit");
    char *name = glob_normalize(given);
    /* A tree may put a link where the list says that a submodule is. */
    bool ok = (name && *name && metadata_is_plain_name(name) && git_is_real_folder(root, name) &&
               text_is_hex(commit, COMMIT_DIGITS)) ||
              error_set(error, ERROR_INPUT, "the submodule '%s' has no place in the tree", given);
    if (ok) {
        char *git_folder = text_format("%s/%.12s", git_folders, hash_bytes(name, strlen(name)).hex);
        char *folder = text_format("%s/%s", root, name);
        ok = check_out_one(source, index + 1, commit, git_folder, folder, error);
        free(folder);
        free(git_folder);
    }
    free(name);
    return ok;
}

static bool check_out(const struct source *source, const char *git_folders, const char *folder,
                      struct error *error)
{
    bool ok = check_out_one(source, 0, source->commit, git_folders, folder, error);
    for (size_t i = 0; ok && i < doc_count(source->submodules); i++) {
        ok = check_out_submodule(source, i, git_folders, folder, error);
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
    const struct doc *named = harness ? doc_get(task->message, "harness") : task->message;
    struct source source = {.task = task, .harness = harness, .commit = doc_text(named, "commit")};
    if (!text_is_hex(source.commit, COMMIT_DIGITS) || !doc_text(named, "repository")) {
        return error_set(error, ERROR_FAILED, "the task names no repository and commit");
    }
    source.store = task_open_slot(task, SHELF_SOURCES, doc_get(named, "repository"), error);
    if (!source.store) {
        return false;
    }
    read_inventory(&source);
    bool ok =
        (doc_integer(source.inventory, "packs", 0) < MAX_PACKS || empty_store(&source, error)) &&
        fetch(&source, error) &&
        (check_out(&source, git_folders, folder, error) ||
         (error->kind == ERROR_MACHINE && start_afresh(&source, git_folders, folder, error)));
    doc_free(source.submodules);
    doc_free(source.inventory);
    return ok;
}
