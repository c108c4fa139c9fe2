#include "coordinator/store/masking.h"

#include <stdlib.h>

#include "common/text.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/sql.h"

/* Most observations quote no output, and need not be parsed. */
#define QUOTES_OUTPUT \
    "(instr(fact, '\"log\"') OR instr(fact, '\"reason\"') OR instr(fact, '\"output\"'))"

/* Takes rows of {id, value}. `update` is given the masked value and the id. */
static void mask_rows_take(struct store *store, struct doc *rows, const char *update,
                           struct doc *(*mask)(const struct secrets *, const struct doc *),
                           const struct secrets *secrets)
{
    DOC_EACH (row, rows) {
        struct doc *masked = mask(secrets, doc_get(row, "value"));
        if (masked != doc_get(row, "value")) {
            sql_write(store, update,
                      SQL_VALUES(SQL_JSON(masked), SQL_INTEGER(doc_integer(row, "id", 0))));
        }
        doc_free(masked);
    }
    doc_free(rows);
}

static void mask_logs(struct store *store, int64_t job, const struct secrets *secrets)
{
    struct doc *entries =
        sql_rows(store, "SELECT entry, text FROM logs WHERE job = ?", SQL_VALUES(SQL_INTEGER(job)));
    DOC_EACH (entry, entries) {
        char *masked = secrets_mask(secrets, doc_text(entry, "text"), SECRETS_OUTPUT);
        if (!text_equal(masked, doc_text(entry, "text"))) {
            sql_write(store, "UPDATE logs SET text = ? WHERE entry = ?",
                      SQL_VALUES(SQL_TEXT(masked), SQL_INTEGER(doc_integer(entry, "entry", 0))));
        }
        free(masked);
    }
    doc_free(entries);
}

void store_mask_job(struct store *store, int64_t job, const struct secrets *secrets)
{
    static const struct {
        const char *select;
        const char *update;
        struct doc *(*mask)(const struct secrets *, const struct doc *);
    } COLUMNS[] = {
        {"SELECT id, head AS value FROM jobs WHERE id = ?", "UPDATE jobs SET head = ? WHERE id = ?",
         secrets_mask_report},
        {"SELECT job AS id, report AS value FROM reports WHERE job = ?",
         "UPDATE reports SET report = ? WHERE job = ?", secrets_mask_report},
        {"SELECT id, fact AS value FROM facts WHERE job = ? AND " QUOTES_OUTPUT,
         "UPDATE facts SET fact = ? WHERE id = ?", secrets_mask_output},
        {"SELECT rowid AS id, fact AS value FROM builds"
         " WHERE key IN (SELECT build_key FROM facts WHERE job = ?) AND " QUOTES_OUTPUT,
         "UPDATE builds SET fact = ? WHERE rowid = ?", secrets_mask_output},
    };
    for (size_t at = 0; at < sizeof COLUMNS / sizeof *COLUMNS; at++) {
        mask_rows_take(store, sql_rows(store, COLUMNS[at].select, SQL_VALUES(SQL_INTEGER(job))),
                       COLUMNS[at].update, COLUMNS[at].mask, secrets);
    }
    mask_logs(store, job, secrets);
    struct doc *spec = store_spec(store, job);
    if (secrets_mask_command(secrets, doc_get(spec, "request"))) {
        store_save_spec(store, job, spec);
    }
    doc_free(spec);
}

void store_mask_builds(struct store *store, const struct secrets *secrets)
{
    mask_rows_take(
        store,
        sql_rows(store, "SELECT rowid AS id, fact AS value FROM builds WHERE " QUOTES_OUTPUT, NULL),
        "UPDATE builds SET fact = ? WHERE rowid = ?", secrets_mask_output, secrets);
}
