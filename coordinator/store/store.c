#include "coordinator/store/store.h"

#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/store/schema.h"
#include "coordinator/store/sql.h"

#define FILE_NAME "culprit.db"

enum {
    BUSY_TIMEOUT_MS = 5000
};

struct store {
    char *path;
    sqlite3 *database;
    struct table statements;
    struct error failure; /* The first one. */
};

static bool note_failure(struct store *store)
{
    if (store->failure.kind == ERROR_NONE) {
        error_fill(&store->failure, ERROR_MACHINE, "%s: %s", store->path,
                   sqlite3_errmsg(store->database));
    }
    return false;
}

static bool healthy(const struct store *store, struct error *error)
{
    if (store->failure.kind != ERROR_NONE) {
        *error = store->failure;
    }
    return store->failure.kind == ERROR_NONE;
}

static bool execute(struct store *store, const char *script)
{
    return store->failure.kind == ERROR_NONE &&
           (sqlite3_exec(store->database, script, NULL, NULL, NULL) == SQLITE_OK ||
            note_failure(store));
}

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->kind) {
    case SQL_KIND_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQL_KIND_REAL:
        return sqlite3_bind_double(statement, position, value->real);
    case SQL_KIND_JSON:
        return sqlite3_bind_text(statement, position,
                                 value->json ? doc_to_json(value->json, DOC_COMPACT) : NULL, -1,
                                 free);
    default:
        return sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
    }
}

static sqlite3_stmt *prepare(struct store *store, const char *sql, const struct sql_value *values)
{
    sqlite3_stmt *statement = table_get(&store->statements, sql);
    if (store->failure.kind != ERROR_NONE) {
        return NULL;
    }
    if (!statement) {
        if (sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL) != SQLITE_OK) {
            note_failure(store);
            return NULL;
        }
        table_put(&store->statements, sql, statement);
    }
    for (int at = 0; values && values[at].kind != SQL_KIND_END; at++) {
        if (bind(statement, at + 1, &values[at]) != SQLITE_OK) {
            note_failure(store);
            return NULL;
        }
    }
    return statement;
}

static struct doc *cell_of(struct store *store, sqlite3_stmt *statement, int column)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return doc_new_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return doc_new_number(sqlite3_column_double(statement, column));
    case SQLITE_TEXT:
        break;
    default:
        return NULL;
    }
    const char *text = (const char *)sqlite3_column_text(statement, column);
    if (!text_equal(sqlite3_column_decltype(statement, column), "JSON TEXT")) {
        return doc_new_text(text);
    }
    struct error error;
    struct doc *parsed = doc_parse_json(text, strlen(text), false, &error);
    if (!parsed) {
        error_fill(&store->failure, ERROR_MACHINE, "%s is damaged: %s", store->path, error.message);
    }
    return parsed;
}

static struct doc *row_of(struct store *store, sqlite3_stmt *statement)
{
    struct doc *row = doc_new_map();
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        doc_set_take(row, sqlite3_column_name(statement, column),
                     cell_of(store, statement, column));
    }
    return row;
}

static struct doc *query(struct store *store, const char *sql, const struct sql_value *values,
                         bool whole_rows)
{
    struct doc *found = doc_new_list();
    sqlite3_stmt *statement = prepare(store, sql, values);
    if (statement) {
        int result = 0;
        while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
            doc_add_take(found,
                         whole_rows ? row_of(store, statement) : cell_of(store, statement, 0));
        }
        if (result != SQLITE_DONE) {
            note_failure(store);
        }
        sqlite3_reset(statement);
        sqlite3_clear_bindings(statement);
    }
    return found;
}

static struct doc *first_of(struct doc *list)
{
    struct doc *first = doc_kind(doc_at(list, 0)) == DOC_NULL ? NULL : doc_share(doc_at(list, 0));
    doc_free(list);
    return first;
}

int64_t sql_write(struct store *store, const char *sql, const struct sql_value *values)
{
    if (sqlite3_get_autocommit(store->database)) {
        execute(store, "BEGIN IMMEDIATE");
    }
    doc_free(query(store, sql, values, false));
    return sqlite3_last_insert_rowid(store->database);
}

struct doc *sql_rows(struct store *store, const char *sql, const struct sql_value *values)
{
    return query(store, sql, values, true);
}

struct doc *sql_column(struct store *store, const char *sql, const struct sql_value *values)
{
    return query(store, sql, values, false);
}

struct doc *sql_row(struct store *store, const char *sql, const struct sql_value *values)
{
    return first_of(sql_rows(store, sql, values));
}

struct doc *sql_cell(struct store *store, const char *sql, const struct sql_value *values)
{
    return first_of(sql_column(store, sql, values));
}

bool store_commit(struct store *store, struct error *error)
{
    if (!sqlite3_get_autocommit(store->database)) {
        execute(store, "COMMIT");
    }
    return healthy(store, error);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void store_close(struct store *store)
{
    if (store) {
        table_clear(&store->statements, finalize);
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
        note_failure(store);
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
    execute(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                   "PRAGMA journal_size_limit = 67108864;"
                   /* Busy pages are then read and written back once for many commits. */
                   "PRAGMA wal_autocheckpoint = 8000; PRAGMA cache_size = -16000");
    for (size_t version = version_of(store); version < SCHEMA_VERSION; version++) {
        char *script = text_format("BEGIN IMMEDIATE; %s; PRAGMA user_version = %zu; COMMIT",
                                   SCHEMA_MIGRATIONS[version], version + 1);
        execute(store, script);
        free(script);
    }
    if (!healthy(store, error)) {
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
              (healthy(store, error) && file_open(&file, copy, FILE_UPDATE, error) &&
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
              (healthy(store, error) &&
               (text_equal(doc_as_text(finding), "ok") ||
                error_set(error, ERROR_FAILED, "%s is damaged (%s); restore a backup", store->path,
                          doc_as_text(finding))));
    doc_free(finding);
    store_close(store);
    return ok;
}
