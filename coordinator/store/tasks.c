#include "coordinator/store/tasks.h"

#include "coordinator/store/sql.h"

int64_t store_add_task(struct store *store, int64_t job, const struct doc *wish)
{
    return sql_write(store, "INSERT INTO tasks (job, wish) VALUES (?, ?)",
                     SQL_VALUES(SQL_INTEGER(job), SQL_JSON(wish)));
}

void store_save_lease(struct store *store, int64_t task, const struct stored_lease *lease)
{
    sql_write(
        store, "UPDATE tasks SET attempt = ?, agent = ?, granted_ms = ?, blobs = ? WHERE id = ?",
        SQL_VALUES(SQL_INTEGER(lease->attempt), SQL_TEXT(lease->agent),
                   SQL_INTEGER(lease->granted_ms), SQL_JSON(lease->blobs), SQL_INTEGER(task)));
}

void store_remove_task(struct store *store, int64_t task)
{
    sql_write(store, "DELETE FROM tasks WHERE id = ?", SQL_VALUES(SQL_INTEGER(task)));
}

struct doc *store_tasks(struct store *store, int64_t job)
{
    return sql_rows(store,
                    "SELECT id, wish, attempt, agent, granted_ms, blobs FROM tasks WHERE job = ?"
                    " ORDER BY id",
                    SQL_VALUES(SQL_INTEGER(job)));
}

void store_save_agent(struct store *store, const char *name, const struct doc *traits, bool drained)
{
    sql_write(store, "REPLACE INTO agents VALUES (?, ?, ?)",
              SQL_VALUES(SQL_TEXT(name), SQL_JSON(traits), SQL_INTEGER(drained)));
}

struct doc *store_agent(struct store *store, const char *name)
{
    return sql_row(store, "SELECT traits, drained FROM agents WHERE name = ?",
                   SQL_VALUES(SQL_TEXT(name)));
}

void store_forget_agent(struct store *store, const char *name)
{
    sql_write(store, "DELETE FROM agents WHERE name = ?", SQL_VALUES(SQL_TEXT(name)));
}

void store_add_machine(struct store *store, int64_t job, const struct doc *machine)
{
    sql_write(
        store, "INSERT OR IGNORE INTO machines VALUES (?, ?, ?)",
        SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(doc_text(machine, "agent")), SQL_JSON(machine)));
}

struct doc *store_machines(struct store *store, int64_t job)
{
    return sql_column(store, "SELECT machine FROM machines WHERE job = ? ORDER BY agent LIMIT 100",
                      SQL_VALUES(SQL_INTEGER(job)));
}

void store_add_charge(struct store *store, const struct doc *head, const char *pool,
                      int64_t ended_ms, double seconds)
{
    sql_write(store, "INSERT INTO charges VALUES (?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(ended_ms), SQL_TEXT(doc_text(head, "team")),
                         SQL_TEXT(doc_text(head, "user")), SQL_TEXT(pool), SQL_REAL(seconds)));
}

void store_forget_charges(struct store *store, int64_t before_ms)
{
    sql_write(store, "DELETE FROM charges WHERE ended_ms < ?", SQL_VALUES(SQL_INTEGER(before_ms)));
}
