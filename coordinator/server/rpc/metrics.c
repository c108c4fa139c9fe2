/* GET /metrics, in Prometheus's text format. */
#include "coordinator/server/rpc/handlers.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/server.h"
#include "coordinator/scheduler/advice.h"
#include "coordinator/server/hooks/secret.h"
#include "coordinator/store/accounts.h"

#define TOKEN_SETTING "metrics_token_file"

enum {
    SCRAPES_PER_MINUTE = 600
};

enum source {
    FROM_POOLS,
    FROM_SHARES,
    FROM_AGENTS,
    FROM_SET_ASIDE,
    FROM_DISKS,
    FROM_JOBS,
    FROM_WAITS,
    SOURCES
};

/* One sample for each row of its source. */
struct metric {
    const char *name;
    enum source source;
    const char *key;
    const char *help;
};

static const char *const LABELS[] = {"pool", "team", "state", "status", "agent", "cause"};

static const struct metric METRICS[] = {
    {"queued_tasks", FROM_POOLS, "queued", "Tasks that wait for a machine."},
    {"running_tasks", FROM_POOLS, "running", "Tasks that have a machine."},
    {"longest_wait_seconds", FROM_POOLS, "longest_wait_seconds",
     "How long the oldest queued task has waited."},
    {"started_tasks_total", FROM_WAITS, "granted", "Tasks given to a machine."},
    {"wait_seconds_total", FROM_WAITS, "seconds", "How long those tasks had waited, in all."},
    {"team_share", FROM_SHARES, "share", "The team's weight."},
    {"team_machine_seconds_total", FROM_SHARES, "total_seconds", "Machine time that it used."},
    {"team_recent_machine_seconds", FROM_SHARES, "recent_seconds",
     "The decayed use that decides whose turn it is."},
    {"team_queued_tasks", FROM_SHARES, "queued", "The team's tasks that wait for a machine."},
    {"team_running_tasks", FROM_SHARES, "running", "The team's tasks that have a machine."},
    {"agents", FROM_AGENTS, "agents", "Enrolled agents."},
    {"agent_set_aside", FROM_SET_ASIDE, "set_aside",
     "1 for each agent that is set aside, with the cause."},
    {"cache_bytes", FROM_DISKS, "bytes",
     "Disk in an agent's caches; without `agent`, the coordinator's artifacts."},
    {"jobs", FROM_JOBS, "jobs", "Stored jobs; the status of one that has ended is its verdict."},
};

/* States that no agent is in are listed too, so that a rule on one sees 0 rather than nothing. */
static struct doc *count_agents(const struct engine *engine)
{
    struct doc *pools = doc_new_map();
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        struct doc *counts = doc_get(pools, agent->member.pool);
        counts = counts ? counts : doc_set_map(pools, agent->member.pool);
        const char *state = agent_state_of(agent);
        doc_set_integer(counts, state, doc_integer(counts, state, 0) + 1);
    }
    struct doc *rows = doc_new_list();
    DOC_EACH_MEMBER (pool, pools) {
        for (const char *const *state = AGENT_STATES; *state; state++) {
            struct doc *row = doc_add_map(rows);
            doc_set_text(row, "pool", pool.key);
            doc_set_text(row, "state", *state);
            doc_set_integer(row, "agents", doc_integer(pool.value, *state, 0));
        }
    }
    doc_free(pools);
    return rows;
}

static void describe_agents(const struct engine *engine, struct doc *set_aside, struct doc *disks)
{
    doc_set_integer(doc_add_map(disks), "bytes",
                    engine->cache.kept_bytes + engine->cache.new_bytes);
    TABLE_EACH (entry, &engine->agents) {
        const struct agent *agent = entry->value;
        struct doc *row = doc_new_map();
        doc_set_text(row, "pool", agent->member.pool);
        doc_set_text(row, "agent", agent->member.name);
        doc_set_integer(row, "bytes", agent->cache_bytes);
        doc_add(disks, row);
        if (agent->state == SCHEDULER_SET_ASIDE) {
            doc_add_take(set_aside, doc_copy(row));
            doc_set_integer(doc_at(set_aside, doc_count(set_aside) - 1), "set_aside", 1);
            doc_set_text(doc_at(set_aside, doc_count(set_aside) - 1), "cause",
                         health_cause(engine->health, agent->member.name));
        }
        doc_free(row);
    }
}

/* Labels need no escaping: they are our own words, or names of letters, digits and `.-_@+`. */
static void write_sample(const struct metric *metric, const struct doc *row, struct buffer *out)
{
    buffer_format(out, "culprit_%s", metric->name);
    bool labelled = false;
    for (size_t i = 0; i < COUNT_OF(LABELS); i++) {
        const char *value = doc_text(row, LABELS[i]);
        if (value) {
            buffer_format(out, "%c%s=\"%s\"", labelled ? ',' : '{', LABELS[i], value);
            labelled = true;
        }
    }
    buffer_format(out, "%s %.15g\n", labelled ? "}" : "", doc_number(row, metric->key, 0));
}

static void scrape(struct http_request *request, void *context)
{
    struct engine *engine = context;
    struct doc *sources[SOURCES] = {
        [FROM_POOLS] = advice_pools(engine->scheduler, engine_now_ms(engine)),
        [FROM_SHARES] = advice_shares(engine->scheduler, engine_now_ms(engine)),
        [FROM_AGENTS] = count_agents(engine),
        [FROM_JOBS] = store_count_jobs(engine->store),
        [FROM_WAITS] = doc_new_list(),
        [FROM_SET_ASIDE] = doc_new_list(),
        [FROM_DISKS] = doc_new_list(),
    };
    describe_agents(engine, sources[FROM_SET_ASIDE], sources[FROM_DISKS]);
    doc_add_take(sources[FROM_WAITS], advice_waits(engine->scheduler));
    struct buffer out = {0};
    for (const struct metric *metric = METRICS; metric < METRICS + COUNT_OF(METRICS); metric++) {
        buffer_format(&out, "# HELP culprit_%s %s\n# TYPE culprit_%s %s\n", metric->name,
                      metric->help, metric->name,
                      text_ends(metric->name, "_total") ? "counter" : "gauge");
        DOC_EACH (row, sources[metric->source]) {
            write_sample(metric, row, &out);
        }
    }
    http_reply(request, 200, "text/plain; version=0.0.4; charset=utf-8", out.bytes, out.size);
    buffer_clear(&out);
    for (size_t i = 0; i < SOURCES; i++) {
        doc_free(sources[i]);
    }
}

static void screen(struct http_request *request, void *context)
{
    const struct engine *engine = context;
    char *token = secret_read(engine->folder, engine->settings, TOKEN_SETTING);
    if (!http_has_token(request, token)) {
        http_add_header(request, "WWW-Authenticate", "Bearer");
        http_reply_error(request, 401, ERROR_REFUSED,
                         "name a file with a token as `" TOKEN_SETTING
                         "` in lab.yaml, and send it as `Authorization: Bearer TOKEN`");
    }
    free(token);
}

void service_serve_metrics(struct service *service, struct http_server *server)
{
    http_server_add(server, (struct http_route){.method = "GET",
                                                .path = "/metrics",
                                                .requests_per_minute = SCRAPES_PER_MINUTE,
                                                .screen = screen,
                                                .handle = scrape,
                                                .context = service->engine});
}
