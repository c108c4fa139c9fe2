#include "coordinator/store/tasks.h"

#include "common/clock.h"
#include "common/memory.h"
#include "coordinator/store/sql.h"

int64_t store_add_task(struct store *store, int64_t job, const struct doc *task_spec)
{
    return sql_write(
        store, "INSERT INTO tasks (job, wish, queued_ms) VALUES (?, ?, ?)",
        SQL_VALUES(SQL_INTEGER(job), SQL_JSON(task_spec), SQL_INTEGER(clock_unix_ms())));
}

void store_save_lease(struct store *store, int64_t task, const struct stored_lease *lease)
{
    sql_write(store,
              "UPDATE tasks SET attempt = ?, agent = ?, granted_ms = ?, blobs = ?, queued_ms = ? "
              "WHERE id = ?",
              SQL_VALUES(SQL_INTEGER(lease->attempt), SQL_TEXT(lease->agent),
                         SQL_INTEGER(lease->granted_ms), SQL_JSON(lease->blobs),
                         SQL_INTEGER(clock_unix_ms()), SQL_INTEGER(task)));
}

void store_remove_task(struct store *store, int64_t task)
{
    sql_write(store, "DELETE FROM tasks WHERE id = ?", SQL_VALUES(SQL_INTEGER(task)));
}

struct stored_tasks store_load_tasks(struct store *store, int64_t job)
{
    struct doc *rows =
        sql_rows(store,
                 "SELECT id, wish, attempt, agent, granted_ms, blobs, queued_ms FROM tasks"
                 " WHERE job = ? ORDER BY id",
                 SQL_VALUES(SQL_INTEGER(job)));
    struct stored_tasks tasks = {memory_array(doc_count(rows), sizeof *tasks.items),
                                 doc_count(rows), rows};
    DOC_EACH (row, rows) {
        tasks.items[row_index] = (struct stored_task){
            .id = doc_integer(row, "id", 0),
            .spec = doc_get(row, "wish"),
            .lease = {doc_integer(row, "attempt", 0), doc_text(row, "agent"),
                      doc_integer(row, "granted_ms", 0), doc_get(row, "blobs")},
            .queued_ms = doc_integer(row, "queued_ms", 0),
        };
    }
    return tasks;
}

void stored_tasks_clear(struct stored_tasks *tasks)
{
    free(tasks->items);
    doc_free(tasks->rows);
    *tasks = (struct stored_tasks){0};
}
