#include "coordinator/store/sql.h"

#include <sqlite3.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

bool sql_note_failure(struct store *store)
{
    if (store->failure.kind == ERROR_NONE) {
        error_fill(&store->failure, ERROR_MACHINE, "%s: %s", store->path,
                   sqlite3_errmsg(store->database));
    }
    return false;
}

bool sql_is_healthy(const struct store *store, struct error *error)
{
    if (store->failure.kind != ERROR_NONE) {
        *error = store->failure;
    }
    return store->failure.kind == ERROR_NONE;
}

bool sql_execute(struct store *store, const char *script)
{
    return store->failure.kind == ERROR_NONE &&
           (sqlite3_exec(store->database, script, NULL, NULL, NULL) == SQLITE_OK ||
            sql_note_failure(store));
}

static int bind(sqlite3_stmt *statement, int position, const struct sql_value *value)
{
    switch (value->kind) {
    case SQL_KIND_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case SQL_KIND_REAL:
        return sqlite3_bind_double(statement, position, value->real);
    case SQL_KIND_BLOB:
        return sqlite3_bind_blob(statement, position, value->text, (int)value->integer,
                                 SQLITE_STATIC);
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
            sql_note_failure(store);
            return NULL;
        }
        table_put(&store->statements, sql, statement);
    }
    for (int at = 0; values && values[at].kind != SQL_KIND_END; at++) {
        if (bind(statement, at + 1, &values[at]) != SQLITE_OK) {
            sql_note_failure(store);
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
            sql_note_failure(store);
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
        sql_execute(store, "BEGIN IMMEDIATE");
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

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void sql_forget_statements(struct store *store)
{
    table_clear(&store->statements, finalize);
}
