#include "coordinator/store/trends.h"

#include <math.h>
#include <sqlite3.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/sql.h"

#define PLACE(place) SQL_TEXT((place).project), SQL_TEXT((place).pool)
#define MEMBER(map, key) SQL_TEXT(doc_text((map), (key)))

static int64_t integer_take(struct doc *cell)
{
    int64_t integer = doc_as_integer(cell, 0);
    doc_free(cell);
    return integer;
}

/* The branch */

struct doc *store_branch_positions(struct store *store, const char *project)
{
    struct doc *rows =
        sql_rows(store, "SELECT commit_id, position FROM branch_commits WHERE project = ?",
                 SQL_VALUES(SQL_TEXT(project)));
    struct doc *positions = doc_new_map();
    DOC_EACH (row, rows) {
        doc_set(positions, doc_text(row, "commit_id"), doc_get(row, "position"));
    }
    doc_free(rows);
    return positions;
}

struct doc *store_branch_tags(struct store *store, const char *project)
{
    char *name = text_format("tags %s", project);
    struct doc *tags = store_value(store, name);
    free(name);
    return tags;
}

void store_save_survey(struct store *store, const char *project, const struct doc *survey)
{
    DOC_EACH (commit, doc_get(survey, "dropped")) {
        sql_write(store,
                  "UPDATE branch_commits SET position = 0 WHERE project = ? AND commit_id = ?",
                  SQL_VALUES(SQL_TEXT(project), SQL_TEXT(doc_as_text(commit))));
    }
    DOC_EACH (commit, doc_get(survey, "commits")) {
        sql_write(store, "REPLACE INTO branch_commits VALUES (?, ?, ?, ?, ?)",
                  SQL_VALUES(SQL_TEXT(project), MEMBER(commit, "commit"),
                             SQL_INTEGER(doc_integer(commit, "position", 0)),
                             SQL_INTEGER(doc_integer(commit, "time", 0)), MEMBER(commit, "title")));
    }
    struct doc *tags = store_branch_tags(store, project);
    if (!tags || !doc_equal(tags, doc_get(survey, "tags"))) {
        char *name = text_format("tags %s", project);
        store_set_value(store, name, doc_get(survey, "tags"));
        free(name);
    }
    doc_free(tags);
}

int64_t store_branch_position(struct store *store, const char *project, const char *commit)
{
    return integer_take(
        sql_cell(store, "SELECT position FROM branch_commits WHERE project = ? AND commit_id = ?",
                 SQL_VALUES(SQL_TEXT(project), SQL_TEXT(commit))));
}

/* Results */

struct doc *store_trend_pools(struct store *store, const char *project)
{
    return sql_column(store, "SELECT DISTINCT pool FROM readings WHERE project = ? ORDER BY pool",
                      SQL_VALUES(SQL_TEXT(project)));
}

void store_load_series(struct store *store, struct trend_place place, struct trend *trend)
{
    struct doc *rows = sql_rows(store,
                                "SELECT benchmark, metric, unit, higher FROM series"
                                " WHERE project = ? AND pool = ? ORDER BY number",
                                SQL_VALUES(PLACE(place)));
    DOC_EACH (row, rows) {
        struct trend_series series = {doc_text(row, "benchmark"), doc_text(row, "metric"),
                                      doc_text(row, "unit"), doc_integer(row, "higher", 0) != 0};
        trend_find_series(trend, series, &(double){1});
    }
    doc_free(rows);
}

static struct doc *find_row(struct store *store, struct trend_place place, const char *commit)
{
    return sql_row(
        store,
        "SELECT id AS row, machine FROM readings WHERE project = ? AND pool = ? AND commit_id = ?",
        SQL_VALUES(PLACE(place), SQL_TEXT(commit)));
}

bool store_has_readings(struct store *store, struct trend_place place, const char *commit)
{
    struct doc *row = find_row(store, place, commit);
    bool found = row != NULL;
    doc_free(row);
    return found;
}

void store_read_row(struct store *store, const struct doc *row, size_t first, size_t count,
                    double *values)
{
    sqlite3_blob *blob = NULL;
    bool opened = row && (sqlite3_blob_open(store->database, "main", "readings", "numbers",
                                            doc_integer(row, "row", 0), 0, &blob) == SQLITE_OK ||
                          sql_note_failure(store));
    size_t stored = opened ? (size_t)sqlite3_blob_bytes(blob) / sizeof *values : 0;
    size_t present = stored <= first ? 0 : stored - first < count ? stored - first : count;
    if (present > 0 && sqlite3_blob_read(blob, values, (int)(present * sizeof *values),
                                         (int)(first * sizeof *values)) != SQLITE_OK) {
        sql_note_failure(store);
        present = 0;
    }
    sqlite3_blob_close(blob);
    for (size_t at = present; at < count; at++) {
        values[at] = NAN;
    }
}

void store_load_row(struct store *store, const struct doc *row, struct trend *trend)
{
    size_t at = trend_add_commit(trend, doc_text(row, "commit"), doc_text(row, "machine"));
    struct trend_commit *commit = &trend->commits[at];
    commit->count = commit->capacity = trend->series_count;
    commit->values = memory_array(commit->count + 1, sizeof *commit->values);
    store_read_row(store, row, 0, commit->count, commit->values);
}

struct doc *store_trend_rows(struct store *store, struct trend_place place, int64_t limit)
{
    return sql_rows(
        store,
        "SELECT * FROM (SELECT id AS row, commit_id AS \"commit\", machine, position, time, title"
        " FROM readings JOIN branch_commits USING (project, commit_id)"
        " WHERE project = ? AND pool = ? AND position > 0 AND length(numbers) > 0"
        " ORDER BY position DESC LIMIT ?) ORDER BY position",
        SQL_VALUES(PLACE(place), SQL_INTEGER(limit)));
}

bool store_add_trend(struct store *store, struct trend_place place, const struct trend *news,
                     struct error *error)
{
    struct trend stored = {0};
    store_load_series(store, place, &stored);
    size_t known = stored.series_count;
    size_t *numbers = memory_array(news->series_count + 1, sizeof *numbers);
    double *factors = memory_array(news->series_count + 1, sizeof *factors);
    for (size_t i = 0; i < news->series_count; i++) {
        numbers[i] = trend_find_series(&stored, news->series[i], &factors[i]);
    }
    bool ok =
        trend_check_size(&stored, error) || error_wrap(error, "the history of %s", place.pool);
    for (size_t i = known; ok && i < stored.series_count; i++) {
        const struct trend_series *series = &stored.series[i];
        sql_write(store, "INSERT INTO series VALUES (?, ?, ?, ?, ?, ?, ?)",
                  SQL_VALUES(PLACE(place), SQL_INTEGER((int64_t)i), SQL_TEXT(series->benchmark),
                             SQL_TEXT(series->metric), SQL_TEXT(series->unit),
                             SQL_INTEGER(series->higher_is_better)));
    }
    double *values = memory_array(stored.series_count + 1, sizeof *values);
    for (size_t at = 0; ok && at < news->commit_count; at++) {
        const struct trend_commit *commit = &news->commits[at];
        struct doc *row = find_row(store, place, commit->id);
        store_read_row(store, row, 0, stored.series_count, values);
        for (size_t i = 0; i < commit->count; i++) {
            values[numbers[i]] =
                isnan(commit->values[i]) ? values[numbers[i]] : commit->values[i] * factors[i];
        }
        size_t count = stored.series_count;
        while (count > 0 && isnan(values[count - 1])) {
            count--;
        }
        sql_write(store,
                  "REPLACE INTO readings (project, pool, commit_id, machine, numbers) VALUES (?, "
                  "?, ?, ?, ?)",
                  SQL_VALUES(PLACE(place), SQL_TEXT(commit->id),
                             SQL_TEXT(commit->machine ? commit->machine : doc_text(row, "machine")),
                             SQL_BLOB(values, count * sizeof *values)));
        doc_free(row);
    }
    free(values);
    free(factors);
    free(numbers);
    trend_clear(&stored);
    return ok;
}

/* Suspicions */

void store_add_suspicion(struct store *store, const struct doc *suspicion)
{
    sql_write(store, "REPLACE INTO suspicions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(doc_integer(suspicion, "job", 0)),
                         MEMBER(suspicion, "project"), MEMBER(suspicion, "pool"),
                         MEMBER(suspicion, "baseline"), MEMBER(suspicion, "compare"),
                         SQL_INTEGER(doc_integer(suspicion, "improves", 0)),
                         SQL_JSON(doc_get(suspicion, "series")),
                         SQL_INTEGER(doc_integer(suspicion, "regression", 0))));
}

struct doc *store_suspicion(struct store *store, int64_t job)
{
    return sql_row(store, "SELECT * FROM suspicions WHERE job = ?", SQL_VALUES(SQL_INTEGER(job)));
}

struct doc *store_suspicions(struct store *store, struct trend_place place, int64_t position)
{
    return sql_rows(
        store,
        "SELECT first.position AS low, last.position AS high, improves, series FROM suspicions"
        " JOIN branch_commits first ON first.project = ?1 AND first.commit_id = baseline"
        " JOIN branch_commits last ON last.project = ?1 AND last.commit_id = compare"
        " WHERE suspicions.project = ?1 AND pool = ?2 AND low > 0 AND high > ?3",
        SQL_VALUES(PLACE(place), SQL_INTEGER(position)));
}

int64_t store_count_open_suspicions(struct store *store, const char *project)
{
    return integer_take(sql_cell(store,
                                 "SELECT count(*) FROM suspicions JOIN jobs ON id = job"
                                 " WHERE suspicions.project = ? AND ended IS NULL",
                                 SQL_VALUES(SQL_TEXT(project))));
}

/* Regressions */

void store_save_regression(struct store *store, struct doc *regression)
{
    if (!doc_integer(regression, "id", 0)) {
        doc_set_integer(regression, "id",
                        sql_write(store, "INSERT INTO regressions DEFAULT VALUES", NULL));
    }
    sql_write(store, "REPLACE INTO regressions VALUES (?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(doc_integer(regression, "id", 0)),
                         MEMBER(regression, "project"), MEMBER(regression, "state"),
                         MEMBER(regression, "commit"), SQL_JSON(regression)));
}

struct doc *store_regression(struct store *store, int64_t id)
{
    return sql_cell(store, "SELECT regression FROM regressions WHERE id = ?",
                    SQL_VALUES(SQL_INTEGER(id)));
}

struct doc *store_regression_of(struct store *store, const char *project, const char *commit)
{
    return sql_cell(store, "SELECT regression FROM regressions WHERE project = ? AND commit_id = ?",
                    SQL_VALUES(SQL_TEXT(project), SQL_TEXT(commit)));
}

struct doc *store_regressions(struct store *store, const char *project, const char *state,
                              int64_t before, int64_t limit)
{
    return sql_column(
        store,
        "SELECT regression FROM regressions WHERE project = ifnull(?, project)"
        " AND state = ifnull(?, state) AND id < ? ORDER BY id DESC LIMIT ?",
        SQL_VALUES(SQL_TEXT(project), SQL_TEXT(state), SQL_INTEGER(before), SQL_INTEGER(limit)));
}

struct doc *store_unfixed_regressions(struct store *store, const char *project)
{
    return sql_column(store,
                      "SELECT regression FROM regressions WHERE project = ?"
                      " AND state IN ('open', 'accepted') AND commit_id IS NOT NULL",
                      SQL_VALUES(SQL_TEXT(project)));
}
