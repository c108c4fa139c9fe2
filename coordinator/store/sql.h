/* Statements on a store, for the files of this folder. Values are always bound, never pasted. */
#ifndef COORDINATOR_STORE_SQL_H
#define COORDINATOR_STORE_SQL_H

#include <stddef.h>

#include "common/table.h"
#include "coordinator/store/store.h"

struct store {
    char *path;
    struct sqlite3 *database;
    struct table statements;
    struct error failure; /* The first one. */
};

struct sql_value {
    enum {
        SQL_KIND_END,
        SQL_KIND_INTEGER,
        SQL_KIND_REAL,
        SQL_KIND_TEXT,
        SQL_KIND_JSON,
        SQL_KIND_BLOB /* `integer` bytes at `text`. */
    } kind;
    int64_t integer;
    double real;
    const char *text;       /* NULL binds NULL. */
    const struct doc *json; /* Likewise. */
};

#define SQL_INTEGER(value)                           \
    {                                                \
        .kind = SQL_KIND_INTEGER, .integer = (value) \
    }
#define SQL_REAL(value)                        \
    {                                          \
        .kind = SQL_KIND_REAL, .real = (value) \
    }
#define SQL_TEXT(value)                        \
    {                                          \
        .kind = SQL_KIND_TEXT, .text = (value) \
    }
#define SQL_JSON(value)                        \
    {                                          \
        .kind = SQL_KIND_JSON, .json = (value) \
    }
#define SQL_BLOB(bytes, size)                                                            \
    {                                                                                    \
        .kind = SQL_KIND_BLOB, .text = (const char *)(bytes), .integer = (int64_t)(size) \
    }
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {.kind = SQL_KIND_END}})

/* `values` may be NULL. Statements are kept by their text, so there must be a bounded number. */

/* Gives the id of the last row inserted. */
int64_t sql_write(struct store *store, const char *sql, const struct sql_value *values);

/* The caller frees what these give. Columns declared `JSON TEXT` come back parsed. */
struct doc *sql_rows(struct store *store, const char *sql,
                     const struct sql_value *values); /* Maps. */
struct doc *sql_column(struct store *store, const char *sql,
                       const struct sql_value *values); /* The first. */
/* The first row, or its first column; NULL if there is none. */
struct doc *sql_row(struct store *store, const char *sql, const struct sql_value *values);
struct doc *sql_cell(struct store *store, const char *sql, const struct sql_value *values);

/* Runs statements that take no values, outside the transaction that sql_write begins. */
bool sql_execute(struct store *store, const char *script);

/* Keeps SQLite's latest error, unless there has been one before. Gives false. */
bool sql_note_failure(struct store *store);
bool sql_is_healthy(const struct store *store, struct error *error);

void sql_forget_statements(struct store *store);

/* The store's version is the number of these that it has had. Once released, one never changes. */
extern const char *const SCHEMA_MIGRATIONS[];
extern const size_t SCHEMA_VERSION;

#endif
