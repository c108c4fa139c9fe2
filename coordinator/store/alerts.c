#include "coordinator/store/alerts.h"

#include "coordinator/store/sql.h"

#define HASTEN "UPDATE threads SET publish_ms = ?, urgency = urgency + 1 WHERE "

static int64_t integer_for(struct store *store, const char *sql, const char *key)
{
    struct doc *cell = sql_cell(store, sql, SQL_VALUES(SQL_TEXT(key)));
    int64_t integer = doc_as_integer(cell, 0);
    doc_free(cell);
    return integer;
}

int64_t store_alert_job(struct store *store, const char *identity)
{
    return integer_for(store, "SELECT job FROM alert_jobs WHERE identity = ?", identity);
}

void store_add_alert_job(struct store *store, const char *identity, int64_t job)
{
    sql_write(store, "INSERT INTO alert_jobs (identity, job) VALUES (?, ?)",
              SQL_VALUES(SQL_TEXT(identity), SQL_INTEGER(job)));
}

bool store_add_delivery(struct store *store, const char *name, const struct doc *post,
                        int64_t now_ms)
{
    if (integer_for(store, "SELECT id FROM deliveries WHERE name = ?", name)) {
        return false;
    }
    sql_write(store, "INSERT INTO deliveries (name, received_ms, post) VALUES (?, ?, ?)",
              SQL_VALUES(SQL_TEXT(name), SQL_INTEGER(now_ms), SQL_JSON(post)));
    return true;
}

struct doc *store_take_post(struct store *store)
{
    struct doc *row = sql_row(
        store, "SELECT id, post FROM deliveries WHERE post IS NOT NULL ORDER BY id LIMIT 1", NULL);
    if (!row) {
        return NULL;
    }
    sql_write(store, "UPDATE deliveries SET post = NULL WHERE id = ?",
              SQL_VALUES(SQL_INTEGER(doc_integer(row, "id", 0))));
    struct doc *post = doc_share(doc_get(row, "post"));
    doc_free(row);
    return post;
}

void store_forget_deliveries(struct store *store, int64_t before_ms)
{
    sql_write(store, "DELETE FROM deliveries WHERE received_ms < ? AND post IS NULL",
              SQL_VALUES(SQL_INTEGER(before_ms)));
}

struct doc *store_thread(struct store *store, const char *key)
{
    return sql_cell(store, "SELECT thread FROM threads WHERE key = ?", SQL_VALUES(SQL_TEXT(key)));
}

void store_save_thread(struct store *store, const struct doc *thread)
{
    sql_write(
        store,
        "INSERT INTO threads (key, start_ms, publish_ms, urgency, thread, forge)"
        " VALUES (?1, ?2, 0, 0, ?3, ?4) ON CONFLICT (key) DO UPDATE SET start_ms = ?2, thread = ?3",
        SQL_VALUES(SQL_TEXT(doc_text(thread, "key")),
                   SQL_INTEGER(doc_integer(thread, "start_ms", 0)), SQL_JSON(thread),
                   SQL_TEXT(doc_text_or(thread, "forge", "github"))));
}

void store_link_thread(struct store *store, const char *key, int64_t job)
{
    sql_write(store, "INSERT OR IGNORE INTO thread_jobs (job, thread) VALUES (?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(key)));
}

struct doc *store_thread_to_start(struct store *store, int64_t now_ms)
{
    return sql_cell(
        store,
        "SELECT thread FROM threads WHERE start_ms > 0 AND start_ms <= ? ORDER BY start_ms LIMIT 1",
        SQL_VALUES(SQL_INTEGER(now_ms)));
}

void store_schedule_thread(struct store *store, const char *key, int64_t due_ms, bool urgent)
{
    sql_write(store, "UPDATE threads SET publish_ms = ?, urgency = ? WHERE key = ?",
              SQL_VALUES(SQL_INTEGER(due_ms), SQL_INTEGER(urgent), SQL_TEXT(key)));
}

struct doc *store_thread_to_publish(struct store *store, const char *forge, int64_t now_ms,
                                    bool only_urgent)
{
    return sql_row(store,
                   "SELECT key, urgency, thread FROM threads WHERE key = (SELECT key FROM threads"
                   " WHERE publish_ms > 0 AND publish_ms <= ? AND urgency >= ? AND forge = ?"
                   " ORDER BY urgency = 0, publish_ms LIMIT 1)",
                   SQL_VALUES(SQL_INTEGER(now_ms), SQL_INTEGER(only_urgent), SQL_TEXT(forge)));
}

int64_t store_thread_urgency(struct store *store, const char *key)
{
    return integer_for(store, "SELECT urgency FROM threads WHERE key = ?", key);
}

void store_hasten_thread(struct store *store, const char *key, int64_t now_ms)
{
    sql_write(store, HASTEN "key = ?", SQL_VALUES(SQL_INTEGER(now_ms), SQL_TEXT(key)));
}

void store_hasten_job_threads(struct store *store, int64_t job, int64_t now_ms)
{
    sql_write(store,
              HASTEN "key IN (SELECT thread FROM thread_jobs WHERE job = ?2 OR job IN"
                     " (SELECT other.job FROM culprits AS own JOIN culprits AS other"
                     "  USING (commit_id) WHERE own.job = ?2))",
              SQL_VALUES(SQL_INTEGER(now_ms), SQL_INTEGER(job)));
}

void store_hasten_failed_threads(struct store *store, int64_t now_ms)
{
    sql_write(store, HASTEN "publish_ms > 0 AND urgency > 0", SQL_VALUES(SQL_INTEGER(now_ms)));
}

void store_add_notice(struct store *store, const char *name, int64_t job, const struct doc *payload,
                      const char *url, int64_t now_ms)
{
    sql_write(store,
              "INSERT OR IGNORE INTO notices (name, job, payload, url, due_ms, failures)"
              " VALUES (?, nullif(?, 0), ?, ?, ?, 0)",
              SQL_VALUES(SQL_TEXT(name), SQL_INTEGER(job), SQL_JSON(payload), SQL_TEXT(url),
                         SQL_INTEGER(now_ms)));
}

struct doc *store_due_notice(struct store *store, const char *url, int64_t now_ms)
{
    return sql_row(store,
                   "SELECT name, job, payload, url, failures FROM notices"
                   " WHERE due_ms > 0 AND due_ms <= ? AND url = ? ORDER BY due_ms, rowid LIMIT 1",
                   SQL_VALUES(SQL_INTEGER(now_ms), SQL_TEXT(url)));
}

void store_schedule_notice(struct store *store, const char *name, int64_t due_ms, int64_t failures)
{
    sql_write(store, "UPDATE notices SET due_ms = ?, failures = ? WHERE name = ?",
              SQL_VALUES(SQL_INTEGER(due_ms), SQL_INTEGER(failures), SQL_TEXT(name)));
}
