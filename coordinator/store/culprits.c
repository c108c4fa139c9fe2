#include "coordinator/store/culprits.h"

#include "coordinator/store/sql.h"

enum {
    MAX_SUSPECTS = 200,
    MAX_ELSEWHERE = 20
};

void store_add_culprit(struct store *store, int64_t job, const struct doc *culprit,
                       const char *repository, const char *pool)
{
    struct doc *hurt = doc_new_list();
    DOC_EACH (effect, doc_get(culprit, "effects")) {
        if (doc_text_is(effect, "change", "regression")) {
            doc_add(hurt, doc_get(effect, "benchmark"));
        }
    }
    bool undone = doc_get(culprit, "undone_by") || doc_get(culprit, "undoes");
    if (doc_text(culprit, "commit") && !undone && doc_count(hurt) > 0) {
        sql_write(store, "REPLACE INTO culprits VALUES (?, ?, ?, ?, ?, ?, ?)",
                  SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(doc_text(culprit, "commit")),
                             SQL_TEXT(repository), SQL_TEXT(pool),
                             SQL_TEXT(doc_text(culprit, "title")),
                             SQL_TEXT(doc_text(culprit, "author")), SQL_JSON(hurt)));
    }
    doc_free(hurt);
}

struct doc *store_suspects(struct store *store, const char *repository)
{
    return sql_column(store,
                      "SELECT DISTINCT commit_id FROM culprits WHERE repository = ?"
                      " ORDER BY job DESC LIMIT ?",
                      SQL_VALUES(SQL_TEXT(repository), SQL_INTEGER(MAX_SUSPECTS)));
}

struct doc *store_new_suspects(struct store *store, int64_t job)
{
    return sql_column(store,
                      "SELECT commit_id FROM culprits own WHERE job = ? AND NOT EXISTS"
                      " (SELECT 1 FROM culprits other INDEXED BY culprits_by_commit"
                      "  WHERE other.commit_id = own.commit_id"
                      "  AND other.repository = own.repository AND other.job <> own.job)",
                      SQL_VALUES(SQL_INTEGER(job)));
}

struct doc *store_blamed_elsewhere(struct store *store, const char *commit, int64_t job)
{
    return sql_rows(store,
                    "SELECT job, pool, benchmarks FROM culprits WHERE commit_id = ? AND job <> ?"
                    " ORDER BY job DESC LIMIT ?",
                    SQL_VALUES(SQL_TEXT(commit), SQL_INTEGER(job), SQL_INTEGER(MAX_ELSEWHERE)));
}

static void add_jobs(struct store *store, struct doc *culprit)
{
    static const char *const OBSERVATIONS[] = {"job",  "project",   "pools", "team",
                                               "user", "submitted", "alert", NULL};
    const char *commit = doc_text(culprit, "commit");
    struct doc *rows = sql_rows(store,
                                "SELECT head, benchmarks FROM culprits JOIN jobs ON id = job"
                                " WHERE commit_id = ? ORDER BY job DESC LIMIT ?",
                                SQL_VALUES(SQL_TEXT(commit), SQL_INTEGER(CULPRITS_MAX_JOBS)));
    doc_set(culprit, "commit_url", doc_get(doc_get(doc_at(rows, 0), "head"), "commit_url"));
    struct doc *jobs = doc_set_list(culprit, "jobs");
    DOC_EACH (row, rows) {
        struct doc *job = doc_add_map(jobs);
        doc_update_only(job, doc_get(row, "head"), OBSERVATIONS);
        doc_set(job, "benchmarks", doc_get(row, "benchmarks"));
    }
    doc_free(rows);
}

struct doc *store_list_culprits(struct store *store, const struct doc *question)
{
    int64_t limit = doc_integer(question, "limit", CULPRITS_DEFAULT_PAGE);
    limit = limit < 1 ? 1 : limit > CULPRITS_LARGEST_PAGE ? CULPRITS_LARGEST_PAGE : limit;
    /* Commits are ordered by the latest job that blamed them. */
    struct doc *culprits = sql_rows(
        store,
        "SELECT rowid AS place, commit_id AS \"commit\", title, author,"
        " (SELECT count(*) FROM culprits WHERE commit_id = blame.commit_id) AS job_count"
        " FROM culprits AS blame WHERE rowid < ? AND NOT EXISTS"
        " (SELECT 1 FROM culprits WHERE commit_id = blame.commit_id AND rowid > blame.rowid)"
        " ORDER BY rowid DESC LIMIT ?",
        SQL_VALUES(SQL_INTEGER(doc_integer(question, "before", INT64_MAX)),
                   SQL_INTEGER(limit + 1)));
    struct doc *page = doc_new_map();
    doc_set_take(page, "culprits", culprits);
    if (doc_count(culprits) > (size_t)limit) {
        doc_remove_at(culprits, (size_t)limit);
        doc_set(page, "next", doc_get(doc_at(culprits, (size_t)limit - 1), "place"));
    }
    DOC_EACH (culprit, culprits) {
        doc_remove(culprit, "place");
        add_jobs(store, culprit);
    }
    return page;
}
