#include "coordinator/store/jobs.h"

#include "coordinator/store/culprits.h"
#include "coordinator/store/sql.h"

enum {
    FORGOTTEN_AT_ONCE = 50
};

int64_t store_add_job(struct store *store, const char *request_key)
{
    return sql_write(store, "INSERT INTO jobs (request_key) VALUES (?)",
                     SQL_VALUES(SQL_TEXT(request_key)));
}

int64_t store_job_with_key(struct store *store, const char *request_key)
{
    struct doc *cell = sql_cell(store, "SELECT id FROM jobs WHERE request_key = ?",
                                SQL_VALUES(SQL_TEXT(request_key)));
    int64_t job = doc_as_integer(cell, 0);
    doc_free(cell);
    return job;
}

void store_save_head(struct store *store, const struct doc *head)
{
    int64_t job = doc_integer(head, "job", 0);
    sql_write(store, "UPDATE jobs SET head = ? WHERE id = ?",
              SQL_VALUES(SQL_JSON(head), SQL_INTEGER(job)));
    /* A separate statement, since naming a column in an update rewrites its index. */
    sql_write(store,
              "UPDATE jobs SET team = ?1, user = ?2, project = ?3, status = ?4,"
              " ended = nullif(?5, 0) WHERE id = ?6 AND status IS NOT ?4",
              SQL_VALUES(SQL_TEXT(doc_text(head, "team")), SQL_TEXT(doc_text(head, "user")),
                         SQL_TEXT(doc_text(head, "project")), SQL_TEXT(doc_text(head, "status")),
                         SQL_INTEGER(doc_integer(head, "ended", 0)), SQL_INTEGER(job)));
}

void store_save_spec(struct store *store, int64_t job, const struct doc *spec)
{
    sql_write(store, "REPLACE INTO specs VALUES (?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_JSON(spec)));
}

void store_add_term(struct store *store, int64_t job, const char *kind, const char *term)
{
    sql_write(store, "INSERT OR IGNORE INTO terms VALUES (?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(kind), SQL_TEXT(term)));
}

void store_save_report(struct store *store, int64_t job, const struct doc *report,
                       const char *repository, const char *pool)
{
    sql_write(store, "REPLACE INTO reports VALUES (?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_JSON(report)));
    sql_write(store, "DELETE FROM culprits WHERE job = ?", SQL_VALUES(SQL_INTEGER(job)));
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        store_add_culprit(store, job, culprit, repository, pool);
        DOC_EACH (candidate, doc_get(culprit, "candidates")) {
            store_add_term(store, job, "commit", doc_as_text(candidate));
        }
    }
    DOC_EACH (effect, doc_get(report, doc_get(report, "effects") ? "effects" : "benchmarks")) {
        store_add_term(store, job, "benchmark", doc_text(effect, "benchmark"));
    }
}

struct doc *store_head(struct store *store, int64_t job)
{
    return sql_cell(store, "SELECT head FROM jobs WHERE id = ?", SQL_VALUES(SQL_INTEGER(job)));
}

struct doc *store_spec(struct store *store, int64_t job)
{
    return sql_cell(store, "SELECT spec FROM specs WHERE job = ?", SQL_VALUES(SQL_INTEGER(job)));
}

struct doc *store_report(struct store *store, int64_t job)
{
    return sql_cell(store, "SELECT report FROM reports WHERE job = ?",
                    SQL_VALUES(SQL_INTEGER(job)));
}

struct doc *store_unended_jobs(struct store *store)
{
    return sql_column(
        store, "SELECT id FROM jobs WHERE status IN ('queued', 'running') ORDER BY id", NULL);
}

struct doc *store_all_jobs(struct store *store)
{
    return sql_column(store, "SELECT id FROM jobs ORDER BY id", NULL);
}

void store_forget_job(struct store *store, int64_t job)
{
    sql_write(store, "DELETE FROM jobs WHERE id = ?", SQL_VALUES(SQL_INTEGER(job)));
}

size_t store_forget_jobs(struct store *store, int64_t before_seconds)
{
    struct doc *old =
        sql_column(store, "SELECT id FROM jobs WHERE ended < ? LIMIT ?",
                   SQL_VALUES(SQL_INTEGER(before_seconds), SQL_INTEGER(FORGOTTEN_AT_ONCE)));
    DOC_EACH (job, old) {
        store_forget_job(store, doc_as_integer(job, 0));
    }
    size_t count = doc_count(old);
    doc_free(old);
    return count;
}
