#include "coordinator/store/agents.h"

#include "coordinator/store/sql.h"

enum {
    LISTED_MACHINES = 100
};

void store_save_agent(struct store *store, const char *name, const struct doc *traits, bool drained)
{
    sql_write(store,
              "INSERT INTO agents (name, traits, drained) VALUES (?1, ?2, ?3)"
              " ON CONFLICT DO UPDATE SET traits = ?2, drained = ?3",
              SQL_VALUES(SQL_TEXT(name), SQL_JSON(traits), SQL_INTEGER(drained)));
}

void store_save_agent_seen(struct store *store, const char *name, int64_t seen_ms)
{
    sql_write(store, "UPDATE agents SET seen_ms = ? WHERE name = ?",
              SQL_VALUES(SQL_INTEGER(seen_ms), SQL_TEXT(name)));
}

struct stored_agent store_load_agent(struct store *store, const char *name)
{
    struct doc *row = sql_row(store, "SELECT traits, drained, seen_ms FROM agents WHERE name = ?",
                              SQL_VALUES(SQL_TEXT(name)));
    struct stored_agent agent = {doc_share(doc_get(row, "traits")),
                                 doc_integer(row, "drained", 0) != 0,
                                 doc_integer(row, "seen_ms", 0)};
    doc_free(row);
    return agent;
}

void store_forget_agent(struct store *store, const char *name)
{
    sql_write(store, "DELETE FROM agents WHERE name = ?", SQL_VALUES(SQL_TEXT(name)));
}

void store_add_machine(struct store *store, int64_t job, const struct doc *machine)
{
    sql_write(
        store, "INSERT OR IGNORE INTO machines VALUES (?, ?, ?)",
        SQL_VALUES(SQL_INTEGER(job), SQL_TEXT(doc_text(machine, "agent")), SQL_JSON(machine)));
}

struct doc *store_machines(struct store *store, int64_t job)
{
    return sql_column(store, "SELECT machine FROM machines WHERE job = ? ORDER BY agent LIMIT ?",
                      SQL_VALUES(SQL_INTEGER(job), SQL_INTEGER(LISTED_MACHINES)));
}
