#include "coordinator/store/job_list.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"

static const struct {
    const char *name;
    const char *condition;
} FILTERS[] = {
    {"team", "team = ? COLLATE NOCASE"},
    {"user", "user = ? COLLATE NOCASE"},
    {"project", "project = ? COLLATE NOCASE"},
    {"status", "status = ?"},
    /* '~' sorts after every hexadecimal digit, which makes the prefix a range of the index. */
    {"commit", "id IN (SELECT job FROM terms, (SELECT lower(?) AS prefix)"
               " WHERE kind = 'commit' AND term >= prefix AND term < prefix || '~')"},
};

/* For a rare name, the index gives its jobs. For a common one it is quicker to scan jobs from the
 * newest that can match, since the page soon fills. */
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
        if (text_equal(FILTERS[at].name, "status") && text_equal(wanted, "paused")) {
            buffer_add_text(&sql, " AND status = 'queued' AND json_extract(head, '$.paused')");
        } else if (*wanted) {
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
