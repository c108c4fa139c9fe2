#include "coordinator/store/accounts.h"

#include "common/clock.h"
#include "common/log.h"
#include "coordinator/store/sql.h"

struct doc *store_charges_since(struct store *store, int64_t since_ms)
{
    return sql_rows(store,
                    "SELECT team, user, pool, total(seconds) AS seconds FROM ("
                    "  SELECT team, user, pool, seconds FROM hourly_charges"
                    "    WHERE hour > ?1 / 3600000"
                    "  UNION ALL SELECT team, user, pool, seconds FROM charges"
                    "    WHERE ended_ms >= ?1 AND ended_ms < (?1 / 3600000 + 1) * 3600000"
                    ") GROUP BY team, user, pool",
                    SQL_VALUES(SQL_INTEGER(since_ms)));
}

struct doc *store_count_jobs(struct store *store)
{
    return sql_rows(store, "SELECT status, count(*) AS jobs FROM jobs GROUP BY status", NULL);
}

void store_add_admin_act(struct store *store, const char *user, const char *act,
                         const char *subject)
{
    log_info("admin-act", "user=%s act=%s subject=\"%s\"", user, act, subject);
    sql_write(store, "INSERT INTO admin_acts (time, user, act, subject) VALUES (?, ?, ?, ?)",
              SQL_VALUES(SQL_INTEGER(clock_unix_ms() / 1000), SQL_TEXT(user), SQL_TEXT(act),
                         SQL_TEXT(subject)));
}

struct doc *store_admin_acts(struct store *store, int64_t before, int64_t limit)
{
    return sql_rows(store, "SELECT * FROM admin_acts WHERE entry < ? ORDER BY entry DESC LIMIT ?",
                    SQL_VALUES(SQL_INTEGER(before), SQL_INTEGER(limit)));
}
