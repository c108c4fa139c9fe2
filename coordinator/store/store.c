#include "coordinator/store/store.h"

#include <sqlite3.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"

#define FILE_NAME "culprit.db"

enum {
    BUSY_TIMEOUT_MS = 5000
};

bool store_commit(struct store *store, struct error *error)
{
    if (!sqlite3_get_autocommit(store->database)) {
        sql_execute(store, "COMMIT");
    }
    return sql_is_healthy(store, error);
}

void store_close(struct store *store)
{
    if (store) {
        sql_forget_statements(store);
        sqlite3_close(store->database);
        free(store->path);
        free(store);
    }
}

static size_t version_of(struct store *store)
{
    struct doc *cell = sql_cell(store, "PRAGMA user_version", NULL);
    size_t version = (size_t)doc_as_integer(cell, 0);
    doc_free(cell);
    return version;
}

static struct store *connect_to(const char *folder, int flags)
{
    struct store *store = memory_new(sizeof *store);
    store->path = text_format("%s/" FILE_NAME, folder);
    if (sqlite3_open_v2(store->path, &store->database, flags, NULL) != SQLITE_OK) {
        sql_note_failure(store);
    }
    sqlite3_busy_timeout(store->database, BUSY_TIMEOUT_MS);
    size_t version = version_of(store);
    if (version > SCHEMA_VERSION) {
        error_fill(&store->failure, ERROR_INPUT,
                   "%s has version %zu, and this Culprit reads up to %zu; upgrade Culprit. Nothing "
                   "was changed",
                   store->path, version, SCHEMA_VERSION);
    }
    return store;
}

struct store *store_open(const char *folder, struct error *error)
{
    struct store *store = connect_to(folder, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    /* With NORMAL, a power cut could take back what an agent was told is safe. */
    sql_execute(store,
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                "PRAGMA journal_size_limit = 67108864;"
                /* What is masked or forgotten must not linger in a free page. */
                "PRAGMA secure_delete = ON;"
                /* Busy pages are then read and written back once for many commits. */
                "PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -16000");
    for (size_t version = version_of(store); version < SCHEMA_VERSION; version++) {
        char *script = text_format("BEGIN IMMEDIATE; %s; PRAGMA user_version = %zu; COMMIT",
                                   SCHEMA_MIGRATIONS[version], version + 1);
        sql_execute(store, script);
        free(script);
    }
    if (!sql_is_healthy(store, error)) {
        store_close(store);
        return NULL;
    }
    return store;
}

struct doc *store_value(struct store *store, const char *name)
{
    return sql_cell(store, "SELECT value FROM named_values WHERE name = ?",
                    SQL_VALUES(SQL_TEXT(name)));
}

void store_set_value(struct store *store, const char *name, const struct doc *value)
{
    sql_write(store, "REPLACE INTO named_values VALUES (?, ?)",
              SQL_VALUES(SQL_TEXT(name), SQL_JSON(value)));
}

bool store_backup(const char *folder, const char *to_folder, struct error *error)
{
    struct store *store = connect_to(folder, SQLITE_OPEN_READONLY);
    char *copy = text_format("%s/" FILE_NAME, to_folder);
    doc_free(sql_cell(store, "VACUUM INTO ?", SQL_VALUES(SQL_TEXT(copy))));
    /* VACUUM INTO leaves syncing to us. */
    struct file file = {0};
    bool ok = !files_exist(store->path) ||
              (sql_is_healthy(store, error) && file_open(&file, copy, FILE_UPDATE, error) &&
               file_sync(&file, error));
    file_close(&file);
    free(copy);
    store_close(store);
    return ok;
}

bool store_check(const char *folder, struct error *error)
{
    struct store *store = connect_to(folder, SQLITE_OPEN_READONLY);
    struct doc *finding = sql_cell(store, "PRAGMA integrity_check(1)", NULL);
    bool ok = !files_exist(store->path) ||
              (sql_is_healthy(store, error) &&
               (text_equal(doc_as_text(finding), "ok") ||
                error_set(error, ERROR_FAILED, "%s is damaged (%s); restore a backup", store->path,
                          doc_as_text(finding))));
    doc_free(finding);
    store_close(store);
    return ok;
}
