#include "coordinator/store/accounts.h"

#include "common/clock.h"
#include "common/log.h"
#include "coordinator/store/sql.h"

#define FORGOTTEN "charges-forgotten"

static int64_t forgotten_before_ms(struct store *store)
{
    struct doc *value = store_value(store, FORGOTTEN);
    int64_t before_ms = doc_integer(value, "before_ms", 0);
    doc_free(value);
    return before_ms;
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
    if (before_ms > forgotten_before_ms(store)) {
        struct doc *value = doc_new_map();
        doc_set_integer(value, "before_ms", before_ms);
        store_set_value(store, FORGOTTEN, value);
        doc_free(value);
    }
}

struct doc *store_charges_since(struct store *store, int64_t since_ms)
{
    return sql_rows(
        store,
        "SELECT team, user, pool, total(seconds) AS seconds FROM ("
        "  SELECT team, user, pool, seconds FROM hourly_charges"
        "    WHERE hour > ?1 / 3600000"
        "  UNION ALL SELECT team, user, pool, seconds FROM charges"
        "    WHERE NOT ?2 AND ended_ms >= ?1 AND ended_ms < (?1 / 3600000 + 1) * 3600000"
        "  UNION ALL SELECT team, user, pool, seconds * (1 - ?1 % 3600000 / 3600000.0)"
        "    FROM hourly_charges WHERE ?2 AND hour = ?1 / 3600000"
        ") GROUP BY team, user, pool",
        SQL_VALUES(SQL_INTEGER(since_ms), SQL_INTEGER(since_ms < forgotten_before_ms(store))));
}

struct doc *store_count_jobs(struct store *store)
{
    return sql_rows(store, "SELECT status, count(*) AS jobs FROM jobs GROUP BY status", NULL);
}

static void add_act(struct store *store, int64_t time, const char *user, const char *act,
                    const char *subject, const char *file)
{
    log_info("admin-act", "user=%s act=%s subject=\"%s\"", user, act, subject);
    sql_write(store,
              "INSERT INTO admin_acts (time, user, act, subject, file) VALUES (?, ?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(time), SQL_TEXT(user), SQL_TEXT(act), SQL_TEXT(subject),
                         SQL_TEXT(file)));
}

void store_add_admin_act(struct store *store, const char *user, const char *act,
                         const char *subject)
{
    add_act(store, clock_unix_ms() / 1000, user, act, subject, NULL);
}

void store_add_key_act(struct store *store, const struct doc *act)
{
    const char *file = doc_text(act, "file");
    struct doc *known =
        sql_cell(store, "SELECT entry FROM admin_acts WHERE file = ?", SQL_VALUES(SQL_TEXT(file)));
    if (!known) {
        add_act(store, doc_integer(act, "time", 0), doc_text_or(act, "user", ""),
                doc_text_or(act, "act", ""), doc_text_or(act, "subject", ""), file);
    }
    doc_free(known);
}

struct doc *store_admin_acts(struct store *store, int64_t before, int64_t limit)
{
    return sql_rows(store,
                    "SELECT entry, time, user, act, subject FROM admin_acts WHERE entry < ? ORDER "
                    "BY entry DESC LIMIT ?",
                    SQL_VALUES(SQL_INTEGER(before), SQL_INTEGER(limit)));
}
