#include "coordinator/store/jobs.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"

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
    /* Apart, since naming a column in an update rewrites its index. */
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

static void add_culprit(struct store *store, int64_t job, const struct doc *culprit,
                        const char *repository, const char *pool)
{
    DOC_EACH (candidate, doc_get(culprit, "candidates")) {
        store_add_term(store, job, "commit", doc_as_text(candidate));
    }
    struct doc *hurt = doc_new_list();
    DOC_EACH (effect, doc_get(culprit, "effects")) {
        if (doc_text_is(effect, "change", "regression")) {
            doc_add(hurt, doc_get(effect, "benchmark"));
        }
    }
    if (doc_text(culprit, "commit") && doc_count(hurt) > 0) {
        sql_write(store, "REPLACE INTO culprits VALUES (?, ?, ?, ?, ?, ?, ?)",
                  SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(doc_text(culprit, "commit")),
                             SQL_TEXT(repository), SQL_TEXT(pool),
                             SQL_TEXT(doc_text(culprit, "title")),
                             SQL_TEXT(doc_text(culprit, "author")), SQL_JSON(hurt)));
    }
    doc_free(hurt);
}

void store_save_report(struct store *store, int64_t job, const struct doc *report,
                       const char *repository, const char *pool)
{
    sql_write(store, "REPLACE INTO reports VALUES (?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_JSON(report)));
    sql_write(store, "DELETE FROM culprits WHERE job = ?", SQL_VALUES(SQL_INTEGER(job)));
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        add_culprit(store, job, culprit, repository, pool);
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

static const struct {
    const char *name;
    const char *condition;
} FILTERS[] = {
    {"team", "team = ?"},
    {"user", "user = ?"},
    {"project", "project = ?"},
    {"status", "status = ?"},
    /* '~' sorts after every hexadecimal digit, which makes the prefix a range of the index. */
    {"commit", "id IN (SELECT job FROM terms, (SELECT lower(?) AS prefix)"
               " WHERE kind = 'commit' AND term >= prefix AND term < prefix || '~')"},
};

/* The jobs of rare names are looked up. For common ones it is quicker to try job after job, from
 * the last that can match, since the page soon fills. */
static const char *benchmark_condition(struct store *store, const char *part, int64_t *before)
{
    enum {
        RARE_USES = 30000
    };
    struct doc *names = sql_row(store,
                                "SELECT sum(uses) AS uses, max(last_job) AS last_job"
                                " FROM benchmark_names WHERE instr(lower(name), lower(?))",
                                SQL_VALUES(SQL_TEXT(part)));
    bool rare = doc_integer(names, "uses", 0) <= RARE_USES;
    int64_t last_job = doc_integer(names, "last_job", 0);
    *before = last_job < *before ? last_job + 1 : *before;
    doc_free(names);
    return rare ? "id IN (SELECT job FROM benchmark_names CROSS JOIN terms"
                  " ON kind = 'benchmark' AND term = name WHERE instr(lower(name), lower(?)))"
                : "EXISTS (SELECT 1 FROM terms WHERE job = id AND kind = 'benchmark'"
                  " AND instr(lower(term), lower(?)))";
}

struct doc *store_list_jobs(struct store *store, const struct doc *filters)
{
    int64_t limit = doc_integer(filters, "limit", STORE_DEFAULT_PAGE);
    limit = limit < 1 ? 1 : limit > STORE_LARGEST_PAGE ? STORE_LARGEST_PAGE : limit;

    struct sql_value values[COUNT_OF(FILTERS) + 4] = {
        SQL_INTEGER(doc_integer(filters, "before", INT64_MAX))};
    size_t count = 1;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT head FROM jobs WHERE id < ?");
    for (size_t at = 0; at < COUNT_OF(FILTERS); at++) {
        const char *wanted = doc_text_or(filters, FILTERS[at].name, "");
        if (*wanted) {
            buffer_format(&sql, " AND %s", FILTERS[at].condition);
            values[count++] = (struct sql_value)SQL_TEXT(wanted);
        }
    }
    const char *part = doc_text_or(filters, "benchmark", "");
    if (*part) {
        buffer_format(&sql, " AND %s", benchmark_condition(store, part, &values[0].integer));
        values[count++] = (struct sql_value)SQL_TEXT(part);
    }
    buffer_add_text(&sql, " ORDER BY id DESC LIMIT ?");
    values[count] = (struct sql_value)SQL_INTEGER(limit + 1);
    struct doc *jobs = sql_column(store, buffer_text(&sql), values);
    buffer_clear(&sql);

    struct doc *page = doc_new_map();
    doc_set_take(page, "jobs", jobs);
    if (doc_count(jobs) > (size_t)limit) {
        doc_remove_at(jobs, (size_t)limit);
        doc_set(page, "next", doc_get(doc_at(jobs, (size_t)limit - 1), "job"));
    }
    return page;
}

struct doc *store_suspects(struct store *store, const char *repository)
{
    return sql_column(store,
                      "SELECT DISTINCT commit_id FROM culprits WHERE repository = ?"
                      " ORDER BY job DESC LIMIT 200",
                      SQL_VALUES(SQL_TEXT(repository)));
}

struct doc *store_blamed_elsewhere(struct store *store, const char *commit, int64_t job)
{
    return sql_rows(store,
                    "SELECT job, pool, benchmarks FROM culprits WHERE commit_id = ? AND job <> ?"
                    " ORDER BY job DESC LIMIT 20",
                    SQL_VALUES(SQL_TEXT(commit), SQL_INTEGER(job)));
}

size_t store_forget_jobs(struct store *store, int64_t before_seconds)
{
    struct doc *old = sql_column(store, "SELECT id FROM jobs WHERE ended < ? LIMIT 50",
                                 SQL_VALUES(SQL_INTEGER(before_seconds)));
    DOC_EACH (job, old) {
        sql_write(store, "DELETE FROM jobs WHERE id = ?",
                  SQL_VALUES(SQL_INTEGER(doc_as_integer(job, 0))));
    }
    size_t count = doc_count(old);
    doc_free(old);
    return count;
}
