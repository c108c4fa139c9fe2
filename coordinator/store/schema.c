#include "coordinator/store/sql.h"

#include "common/memory.h"

static const char VERSION_1[] =
    "CREATE TABLE named_values (name TEXT PRIMARY KEY, value JSON TEXT) WITHOUT ROWID;"

    /* `head` is small and changes often; the columns before it repeat parts of it, for queries. */
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, request_key TEXT UNIQUE,"
    "  team TEXT, user TEXT, project TEXT, status TEXT, ended INTEGER, head JSON TEXT);"
    /* Each index holds the other filters too, so that a list reads only the heads that it shows. */
    "CREATE INDEX jobs_by_team ON jobs (team, id, user, project, status);"
    "CREATE INDEX jobs_by_user ON jobs (user, id, team, project, status);"
    "CREATE INDEX jobs_by_project ON jobs (project, id, team, user, status);"
    "CREATE INDEX jobs_by_status ON jobs (status, id, team, user, project);"
    "CREATE INDEX jobs_by_end ON jobs (ended) WHERE ended IS NOT NULL;"
    "CREATE TABLE specs (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,"
    "  spec JSON TEXT);"
    "CREATE TABLE reports (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,"
    "  report JSON TEXT);"

    /* What a job can be found by ('benchmark', 'commit'), and what it has pinned ('blob'). */
    "CREATE TABLE terms (job INTEGER REFERENCES jobs ON DELETE CASCADE, kind TEXT, term TEXT,"
    "  PRIMARY KEY (job, kind, term)) WITHOUT ROWID;"
    "CREATE INDEX terms_by_term ON terms (kind, term);"
    /* A search for part of a name scans this instead of `terms`, which is far larger. The counts
     * are upper bounds, since they do not fall when jobs are removed. */
    "CREATE TABLE benchmark_names (name TEXT PRIMARY KEY, uses INTEGER, last_job INTEGER)"
    "  WITHOUT ROWID;"
    "CREATE TRIGGER count_names AFTER INSERT ON terms WHEN new.kind = 'benchmark' BEGIN"
    "  INSERT INTO benchmark_names VALUES (new.term, 1, new.job) ON CONFLICT DO UPDATE"
    "  SET uses = uses + 1, last_job = max(last_job, new.job); END;"

    "CREATE TABLE culprits (job INTEGER REFERENCES jobs ON DELETE CASCADE, commit_id TEXT,"
    "  repository TEXT, pool TEXT, title TEXT, author TEXT, benchmarks JSON TEXT,"
    "  PRIMARY KEY (job, commit_id));"
    "CREATE INDEX culprits_by_commit ON culprits (commit_id);"
    "CREATE INDEX culprits_by_repository ON culprits (repository, job);"

    /* Only tasks that have not ended. `agent` is set while one is leased. */
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  job INTEGER REFERENCES jobs ON DELETE CASCADE, wish JSON TEXT,"
    "  attempt INTEGER DEFAULT 0, agent TEXT, granted_ms INTEGER, blobs JSON TEXT);"
    "CREATE INDEX tasks_by_job ON tasks (job);"

    /* A task gives at most one observation, however often its result arrives. */
    "CREATE TABLE facts (id INTEGER PRIMARY KEY, job INTEGER REFERENCES jobs ON DELETE CASCADE,"
    "  task INTEGER UNIQUE, attempt INTEGER, build_key TEXT, artifact TEXT, failure INTEGER,"
    "  withdrawn INTEGER DEFAULT 0, fact JSON TEXT);"
    "CREATE INDEX facts_by_job ON facts (job);"
    "CREATE VIEW launches AS SELECT job, task, launch.key AS position,"
    "  json_extract(fact, '$.agent') AS agent, json_extract(launch.value, '$.commit') AS commit_id,"
    "  iif(json_extract(launch.value, '$.warmup'), 'warm-up', json_extract(fact, '$.purpose'))"
    "    AS purpose,"
    "  json_extract(launch.value, '$.status') AS status,"
    "  json_extract(launch.value, '$.seconds') AS seconds,"
    "  json_extract(launch.value, '$.values') AS readings"
    "  FROM facts, json_each(fact, '$.launches') AS launch;"

    /* The latest of each. A family is the builds that differ only in commit and in being clean. */
    "CREATE TABLE builds (key TEXT PRIMARY KEY, family TEXT, made INTEGER, artifact TEXT,"
    "  fact JSON TEXT);"
    "CREATE INDEX builds_by_age ON builds (made);"
    "CREATE INDEX builds_by_family ON builds (family);"

    "CREATE TABLE logs (entry INTEGER PRIMARY KEY, job INTEGER REFERENCES jobs ON DELETE CASCADE,"
    "  time INTEGER, kind TEXT, commit_id TEXT, agent TEXT, outcome TEXT, text TEXT);"
    "CREATE INDEX logs_by_job ON logs (job);"

    "CREATE TABLE agents (name TEXT PRIMARY KEY, traits JSON TEXT, drained INTEGER) WITHOUT ROWID;"

    "CREATE TABLE machines (job INTEGER REFERENCES jobs ON DELETE CASCADE, agent TEXT,"
    "  machine JSON TEXT, PRIMARY KEY (job, agent)) WITHOUT ROWID;"

    /* Machine time, one row for each lease that ended. It outlives its job. */
    "CREATE TABLE charges (ended_ms INTEGER, team TEXT, user TEXT, pool TEXT, seconds REAL);"
    "CREATE INDEX charges_by_time ON charges (ended_ms);"
    /* The same by the hour, so that adding up a long period does not hold up the loop. */
    "CREATE TABLE hourly_charges (hour INTEGER, team TEXT, user TEXT, pool TEXT, seconds REAL,"
    "  PRIMARY KEY (hour, team, user, pool)) WITHOUT ROWID;"
    "CREATE TRIGGER add_hourly_charge AFTER INSERT ON charges BEGIN"
    "  INSERT INTO hourly_charges VALUES (new.ended_ms / 3600000, ifnull(new.team, ''),"
    "    ifnull(new.user, ''), ifnull(new.pool, ''), new.seconds)"
    "  ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds; END;"

    "CREATE TABLE admin_acts (entry INTEGER PRIMARY KEY, time INTEGER, user TEXT, act TEXT,"
    "  subject TEXT);"

    /* The same alert is the same job, whoever sends it. */
    "CREATE TABLE alert_jobs (identity TEXT PRIMARY KEY,"
    "  job INTEGER REFERENCES jobs ON DELETE CASCADE) WITHOUT ROWID;"
    "CREATE INDEX alert_jobs_by_job ON alert_jobs (job);"

    /* Posts from GitHub. `post` is dropped once read; the name stays, to tell a redelivery by. */
    "CREATE TABLE deliveries (id INTEGER PRIMARY KEY, name TEXT UNIQUE, received_ms INTEGER,"
    "  post JSON TEXT);"
    "CREATE INDEX deliveries_unread ON deliveries (id) WHERE post IS NOT NULL;"

    /* What one comment on GitHub answers. A time of 0 means that nothing is due. */
    "CREATE TABLE threads (key TEXT PRIMARY KEY, start_ms INTEGER, publish_ms INTEGER,"
    "  urgency INTEGER, thread JSON TEXT);"
    "CREATE INDEX threads_to_start ON threads (start_ms) WHERE start_ms > 0;"
    "CREATE INDEX threads_to_publish ON threads (publish_ms) WHERE publish_ms > 0;"
    "CREATE TABLE thread_jobs (job INTEGER REFERENCES jobs ON DELETE CASCADE, thread TEXT,"
    "  PRIMARY KEY (job, thread)) WITHOUT ROWID;"

    /* Calls of outgoing webhooks; `due_ms` is 0 once one is done. */
    "CREATE TABLE notices (name TEXT PRIMARY KEY, job INTEGER REFERENCES jobs ON DELETE CASCADE,"
    "  url TEXT, due_ms INTEGER, failures INTEGER);"
    "CREATE INDEX notices_by_job ON notices (job);"
    "CREATE INDEX notices_due ON notices (due_ms) WHERE due_ms > 0;";

static const char VERSION_2[] =
    "ALTER TABLE agents ADD COLUMN seen_ms INTEGER;"
    "ALTER TABLE tasks ADD COLUMN queued_ms INTEGER;"

    /* The file that an act was read from, so that it counts once. */
    "ALTER TABLE admin_acts ADD COLUMN file TEXT;"
    "CREATE UNIQUE INDEX admin_acts_by_file ON admin_acts (file) WHERE file IS NOT NULL;"

    /* Only the engine knows the secrets that version 1 kept in logs; see engine/masking.h. */
    "INSERT INTO named_values SELECT 'unmasked', '{}'"
    "  WHERE EXISTS (SELECT 1 FROM jobs) OR EXISTS (SELECT 1 FROM builds);"

    /* Names are looked up in any letter case. */
    "DROP INDEX jobs_by_team; DROP INDEX jobs_by_user; DROP INDEX jobs_by_project;"
    "CREATE INDEX jobs_by_team ON jobs (team COLLATE NOCASE, id, user, project, status);"
    "CREATE INDEX jobs_by_user ON jobs (user COLLATE NOCASE, id, team, project, status);"
    "CREATE INDEX jobs_by_project ON jobs (project COLLATE NOCASE, id, team, user, status);";

static const char VERSION_3[] =
    /* `position` is on the first-parent line of the project's branch, or 0. */
    "CREATE TABLE branch_commits (project TEXT, commit_id TEXT, position INTEGER, time INTEGER,"
    "  title TEXT, PRIMARY KEY (project, commit_id)) WITHOUT ROWID;"
    "CREATE TABLE series (project TEXT, pool TEXT, number INTEGER, benchmark TEXT, metric TEXT,"
    "  unit TEXT, higher INTEGER, PRIMARY KEY (project, pool, number)) WITHOUT ROWID;"
    /* `numbers` has a little-endian double for each series: a row for each would be ten times as
     * large. It is empty for a commit that could not be measured. */
    "CREATE TABLE readings (id INTEGER PRIMARY KEY, project TEXT, pool TEXT, commit_id TEXT,"
    "  machine TEXT, numbers BLOB, UNIQUE (project, pool, commit_id));"
    /* Each bisect that a history has started. Like regressions, they outlive their jobs. */
    "CREATE TABLE suspicions (job INTEGER PRIMARY KEY, project TEXT, pool TEXT, baseline TEXT,"
    "  compare TEXT, improves INTEGER, series JSON TEXT, regression INTEGER);"
    "CREATE INDEX suspicions_by_project ON suspicions (project, pool);"
    "CREATE TABLE regressions (id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT, state TEXT,"
    "  commit_id TEXT, regression JSON TEXT);"
    "CREATE INDEX regressions_by_project ON regressions (project, state);"
    "ALTER TABLE threads ADD COLUMN forge TEXT DEFAULT 'github';"
    /* A notice that has one is about a regression, and not about a job. */
    "ALTER TABLE notices ADD COLUMN payload JSON TEXT;";

const char *const SCHEMA_MIGRATIONS[] = {VERSION_1, VERSION_2, VERSION_3};
const size_t SCHEMA_VERSION = COUNT_OF(SCHEMA_MIGRATIONS);
