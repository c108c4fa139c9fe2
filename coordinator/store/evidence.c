#include "coordinator/store/evidence.h"

#include "common/memory.h"
#include "coordinator/store/sql.h"

enum {
    LOG_PAGE_ENTRIES = 50,
    FAMILY_BUILDS = 300
};

void store_add_observation(struct store *store, int64_t job, const struct doc *observation,
                           struct observation_origin origin)
{
    sql_write(store,
              "INSERT INTO facts (job, task, attempt, build_key, artifact, failure, fact)"
              " VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(origin.task), SQL_INTEGER(origin.attempt),
                         SQL_TEXT(origin.build_key), SQL_TEXT(origin.artifact),
                         SQL_INTEGER(origin.failure), SQL_JSON(observation)));
}

/* Takes rows of {fact, build_key, artifact}. */
static struct stored_observations decode_observations_take(struct doc *rows)
{
    struct stored_observations observations = {
        memory_array(doc_count(rows), sizeof *observations.items), doc_count(rows), rows};
    DOC_EACH (row, rows) {
        observations.items[row_index] = (struct stored_observation){
            doc_get(row, "fact"), doc_text(row, "build_key"), doc_text(row, "artifact")};
    }
    return observations;
}

void stored_observations_clear(struct stored_observations *observations)
{
    free(observations->items);
    doc_free(observations->rows);
    *observations = (struct stored_observations){0};
}

struct stored_observations store_load_observations(struct store *store, int64_t job)
{
    return decode_observations_take(sql_rows(store,
                                             "SELECT fact, build_key, artifact FROM facts"
                                             " WHERE job = ? AND NOT withdrawn ORDER BY id",
                                             SQL_VALUES(SQL_INTEGER(job))));
}

struct stored_observations store_load_profiles(struct store *store, int64_t job)
{
    return decode_observations_take(
        sql_rows(store,
                 "SELECT fact FROM facts WHERE job = ? AND NOT withdrawn"
                 " AND json_extract(fact, '$.kind') = 'profile' ORDER BY id DESC",
                 SQL_VALUES(SQL_INTEGER(job))));
}

struct stored_observations store_load_build(struct store *store, const char *key)
{
    return decode_observations_take(
        sql_rows(store, "SELECT fact, key AS build_key, artifact FROM builds WHERE key = ?",
                 SQL_VALUES(SQL_TEXT(key))));
}

struct stored_observations store_load_family(struct store *store, const char *family)
{
    return decode_observations_take(
        sql_rows(store,
                 "SELECT fact, key AS build_key, artifact FROM builds WHERE family = ?"
                 " ORDER BY rowid DESC LIMIT ?",
                 SQL_VALUES(SQL_TEXT(family), SQL_INTEGER(FAMILY_BUILDS))));
}

struct doc *store_next_block(struct store *store, int64_t job, int64_t after)
{
    return sql_row(store,
                   "SELECT id AS entry, fact AS observation FROM facts WHERE job = ? AND id > ?"
                   " AND NOT withdrawn AND json_extract(fact, '$.kind') = 'block'"
                   " ORDER BY id LIMIT 1",
                   SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(after)));
}

bool store_has_result(struct store *store, int64_t task, int64_t attempt)
{
    struct doc *found = sql_cell(store, "SELECT id FROM facts WHERE task = ? AND attempt = ?",
                                 SQL_VALUES(SQL_INTEGER(task), SQL_INTEGER(attempt)));
    bool has = found != NULL;
    doc_free(found);
    return has;
}

void store_withdraw_observations(struct store *store, int64_t job, bool only_failures)
{
    sql_write(store, "UPDATE facts SET withdrawn = 1 WHERE job = ? AND failure >= ?",
              SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(only_failures)));
}

void store_save_build(struct store *store, const char *key, const char *family,
                      const char *artifact, const struct doc *observation)
{
    sql_write(store, "REPLACE INTO builds VALUES (?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_TEXT(key), SQL_TEXT(family),
                         SQL_INTEGER(doc_integer(observation, "time", 0)), SQL_TEXT(artifact),
                         SQL_JSON(observation)));
}

void store_forget_family(struct store *store, const char *family)
{
    sql_write(store, "DELETE FROM builds WHERE family = ?", SQL_VALUES(SQL_TEXT(family)));
}

void store_forget_builds(struct store *store, int64_t before_seconds)
{
    sql_write(store, "DELETE FROM builds WHERE made < ?", SQL_VALUES(SQL_INTEGER(before_seconds)));
}

struct doc *store_needed_blobs(struct store *store)
{
    return sql_column(store,
                      "SELECT DISTINCT artifact FROM jobs CROSS JOIN facts ON facts.job = jobs.id"
                      " WHERE status IN ('queued', 'running') AND artifact IS NOT NULL"
                      " UNION SELECT term FROM jobs CROSS JOIN terms ON job = id AND kind = 'blob'"
                      " WHERE status IN ('queued', 'running')",
                      NULL);
}

struct doc *store_given_blobs(struct store *store)
{
    return sql_column(store, "SELECT DISTINCT term FROM terms WHERE kind = 'blob'", NULL);
}

void store_add_log(struct store *store, int64_t job, int64_t now_seconds, const struct doc *entry)
{
    sql_write(store, "INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(now_seconds),
                         SQL_TEXT(doc_text(entry, "kind")), SQL_TEXT(doc_text(entry, "commit")),
                         SQL_TEXT(doc_text(entry, "agent")), SQL_TEXT(doc_text(entry, "outcome")),
                         SQL_TEXT(doc_text(entry, "text"))));
}

struct doc *store_logs(struct store *store, int64_t job, const char *commit_prefix, int64_t after)
{
    struct doc *entries = sql_rows(
        store,
        "SELECT entry, time, kind, commit_id AS \"commit\", agent, outcome, text FROM logs"
        " WHERE job = ?1 AND entry > ?2 AND (?3 IS NULL OR instr(commit_id, lower(?3)) = 1)"
        " ORDER BY entry LIMIT ?4",
        SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(after), SQL_TEXT(commit_prefix),
                   SQL_INTEGER(LOG_PAGE_ENTRIES)));
    struct doc *page = doc_new_map();
    doc_set_take(page, "logs", entries);
    if (doc_count(entries) == LOG_PAGE_ENTRIES) {
        doc_set(page, "next", doc_get(doc_at(entries, LOG_PAGE_ENTRIES - 1), "entry"));
    }
    return page;
}
