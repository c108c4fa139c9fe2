/* The disk that a state folder's caches take. */
#include "coordinator/server/local/local.h"

#include "common/blobs.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/server/local/folder.h"
#include "coordinator/store/evidence.h"

bool local_cache_bytes(int64_t *bytes, struct error *error)
{
    const char *given = getenv("CULPRIT_CACHE_SIZE");
    return quantity_parse_size(given && *given ? given : "10GiB", bytes, error) ||
           error_wrap(error, "CULPRIT_CACHE_SIZE");
}

static void keep_all(struct table *kept, struct doc *hashes)
{
    DOC_EACH (hash, hashes) {
        table_put_index(kept, doc_as_text(hash), 0);
    }
    doc_free(hashes);
}

static bool remove_caches(const char *folder, struct error *error)
{
    struct store *store = store_open(folder, error);
    if (!store) {
        return false;
    }
    struct table kept = {0};
    keep_all(&kept, store_needed_blobs(store));
    keep_all(&kept, store_given_blobs(store));
    store_close(store);

    char *blobs = text_format("%s/blobs", folder);
    char *agents = text_format("%s/agents", folder);
    blobs_prune(blobs, 0, &kept, 0);
    bool ok = files_remove(agents, error);
    free(agents);
    free(blobs);
    table_clear(&kept, NULL);
    return ok;
}

bool local_clean(const char *state_folder, int64_t *freed_bytes, struct error *error)
{
    /* Only a folder in which a local coordinator has run is ours to empty. */
    char *mark = text_format("%s/" LOCAL_RUNNING, state_folder);
    bool used = files_exist(mark);
    free(mark);
    *freed_bytes = 0;
    if (!used) {
        return true;
    }
    struct lock *clients = local_lock(state_folder, LOCAL_CLIENTS, LOCK_EXCLUSIVE, false, error);
    struct lock *running =
        clients ? local_lock(state_folder, LOCAL_RUNNING, LOCK_EXCLUSIVE, false, error) : NULL;
    if (!running && error->kind == ERROR_DENIED) {
        error_fill(
            error, ERROR_INPUT,
            "%s is in use; wait for its jobs to end, or cancel them (`culprit jobs` lists them)",
            state_folder);
    }
    int64_t before_bytes = running ? files_tree_bytes(state_folder) : 0;
    bool ok = running && remove_caches(state_folder, error);
    int64_t after_bytes = ok ? files_tree_bytes(state_folder) : 0;
    *freed_bytes = before_bytes > after_bytes ? before_bytes - after_bytes : 0;
    lock_release(running);
    lock_release(clients);
    return ok;
}
