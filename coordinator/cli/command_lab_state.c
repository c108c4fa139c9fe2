/* The commands that ask a running lab about its machines and its queue, or change them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
#include "coordinator/config/members/members.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/report/format.h"

struct column {
    const char *heading;
    enum grid_fit fit;
};

/* A request whose answer is a list, and how that reads as a table. */
struct listing {
    const char *request;
    const char *key;
    const char *if_empty;
    void (*add_rows)(struct grid *grid, const struct doc *item);
    struct column columns[10]; /* Ends with {0}. */
};

static int print_answer_take(const struct invocation *invocation, const struct listing *listing,
                             struct doc *answer)
{
    const struct doc *items = doc_get(answer, listing->key);
    if (doc_flag(invocation->flags, "json")) {
        console_print_json(answer);
    } else if (doc_count(items) == 0) {
        console_note("%s", listing->if_empty);
    } else {
        struct grid *grid = grid_new();
        for (const struct column *column = listing->columns; column->heading; column++) {
            grid_column(grid, column->heading, column->fit);
        }
        DOC_EACH (item, items) {
            listing->add_rows(grid, item);
        }
        console_print_grid_take(grid);
    }
    doc_free(answer);
    return EXIT_DONE;
}

static int print_listing(const struct invocation *invocation, const struct listing *listing,
                         struct error *error)
{
    struct doc *answer = session_ask_lab(invocation, listing->request, invocation->options, error);
    return answer ? print_answer_take(invocation, listing, answer) : EXIT_WITH_ERROR;
}

static void add_number(struct grid *grid, const struct doc *item, const char *key)
{
    grid_format(grid, "%s", format_number(doc_number(item, key, NAN)).text);
}

static void add_duration(struct grid *grid, const struct doc *item, const char *key)
{
    grid_format(grid, "%s", format_duration(doc_number(item, key, NAN)).text);
}

static void add_agent(struct grid *grid, const struct doc *agent)
{
    grid_cell(grid, doc_text(agent, "agent"));
    grid_cell(grid, doc_text(agent, "pool"));
    grid_cell(grid, doc_text_is(agent, "role", "both") ? NULL : doc_text(agent, "role"));
    grid_cell(grid, doc_text(agent, "state"));
    grid_tint(grid,
              doc_get(agent, "reason") || !doc_flag(agent, "online") ? TINT_WARNING : TINT_NONE);
    grid_format(grid, "%s%s%s", doc_text_or(agent, "os", ""), doc_get(agent, "os") ? "-" : "",
                doc_text_or(agent, "arch", ""));
    add_number(grid, agent, "cores");
    /* One column, since a reason needs all the room that is left. */
    if (doc_get(agent, "job")) {
        grid_format(grid, "job %" PRId64 ": %s, %s", doc_integer(agent, "job", 0),
                    doc_text_or(agent, "doing", ""),
                    format_duration(doc_number(agent, "seconds", 0)).text);
    } else if (!doc_flag(agent, "online") && !doc_get(agent, "reason") &&
               doc_get(agent, "last_seen")) {
        grid_format(grid, "last seen %s", format_time(doc_number(agent, "last_seen", NAN)).text);
    } else {
        grid_cell(grid, doc_text_or(agent, "reason", doc_text(agent, "cpu")));
    }
}

static int run_agents(const struct invocation *invocation, struct error *error)
{
    static const struct listing AGENTS = {
        .request = "agents",
        .key = "agents",
        .if_empty = "No agents. `culprit lab enroll` adds one.",
        .add_rows = add_agent,
        .columns = {{"agent", GRID_LEFT},
                    {"pool", GRID_LEFT},
                    {"only", GRID_LEFT},
                    {"state", GRID_LEFT},
                    {"platform", GRID_LEFT},
                    {"cores", GRID_RIGHT},
                    {"note", GRID_PROSE}},
    };
    return print_listing(invocation, &AGENTS, error);
}

static void add_user(struct grid *grid, const struct doc *user)
{
    bool admin = doc_flag(user, "admin");
    bool own_code = doc_flag(user, "own_code");
    grid_cell(grid, doc_text(user, "user"));
    grid_cell(grid, doc_text(user, "team"));
    grid_format(grid, "%s%s%s", admin ? "admin" : "", admin && own_code ? ", " : "",
                own_code ? "own_code" : "");
    grid_format(grid, "%.16s", doc_text_or(user, "key", ""));
    grid_cell(grid, doc_get(user, "old_key_ends")
                        ? format_time(doc_number(user, "old_key_ends", NAN)).text
                        : NULL);
}

static int run_users(const struct invocation *invocation, struct error *error)
{
    static const struct listing USERS = {
        .request = "users",
        .key = "users",
        .if_empty = "No users. `culprit lab enroll` adds one.",
        .add_rows = add_user,
        .columns = {{"user", GRID_LEFT},
                    {"team", GRID_LEFT},
                    {"rights", GRID_LEFT},
                    {"public key", GRID_LEFT},
                    {"old key ends", GRID_LEFT}},
    };
    const char *folder = invocation_operand(invocation, 0);
    if (!folder) {
        return print_listing(invocation, &USERS, error);
    }
    struct doc *settings = settings_read(folder, error);
    if (!settings) {
        return EXIT_WITH_ERROR;
    }
    struct members members = {0};
    members_refresh(&members, folder);
    struct doc *answer = doc_new_map();
    doc_set_take(answer, "users", members_list_users(&members, doc_get(settings, "teams")));
    members_clear(&members);
    doc_free(settings);
    return print_answer_take(invocation, &USERS, answer);
}

static void add_queued_job(struct grid *grid, const struct doc *job)
{
    grid_format(grid, "%" PRId64, doc_integer(job, "job", 0));
    grid_cell(grid, doc_text(job, "team"));
    grid_cell(grid, doc_text(job, "user"));
    grid_cell(grid, doc_text(job, "pool"));
    add_number(grid, job, "place");
    add_duration(grid, job, "waited_seconds");
    add_duration(grid, job, "start_seconds");
    if (doc_text(job, "reason")) {
        grid_cell(grid, doc_text(job, "reason"));
    } else {
        grid_format(grid, "running on %s",
                    format_count(doc_integer(job, "running", 0), "agent").text);
    }
}

static int run_queue(const struct invocation *invocation, struct error *error)
{
    static const struct listing QUEUE = {
        .request = "queue",
        .key = "jobs",
        .if_empty = "Nothing runs or waits.",
        .add_rows = add_queued_job,
        .columns = {{"job", GRID_RIGHT},
                    {"team", GRID_LEFT},
                    {"user", GRID_LEFT},
                    {"pool", GRID_LEFT},
                    {"place", GRID_RIGHT},
                    {"waited", GRID_RIGHT},
                    {"starts in", GRID_RIGHT},
                    {"state", GRID_PROSE}},
    };
    return print_listing(invocation, &QUEUE, error);
}

static void add_use(struct grid *grid, const struct doc *row)
{
    grid_format(grid, "%s", format_percent(doc_number(row, "share_fraction", NAN)).text);
    grid_format(grid, "%s", format_percent(doc_number(row, "use_fraction", NAN)).text);
    add_duration(grid, row, "machine_seconds");
}

static void add_team(struct grid *grid, const struct doc *team)
{
    grid_cell(grid, doc_text(team, "team"));
    grid_cell(grid, "(all)");
    add_number(grid, team, "share");
    add_use(grid, team);
    DOC_EACH (pool, doc_get(team, "pools")) {
        grid_cell(grid, NULL);
        grid_cell(grid, doc_text(pool, "pool"));
        grid_cell(grid, NULL);
        add_use(grid, pool);
    }
}

static int run_usage(const struct invocation *invocation, struct error *error)
{
    static const struct listing USAGE = {
        .request = "usage",
        .key = "teams",
        .if_empty = "No teams.",
        .add_rows = add_team,
        .columns = {{"team", GRID_LEFT},
                    {"pool", GRID_LEFT},
                    {"share", GRID_RIGHT},
                    {"due", GRID_RIGHT},
                    {"used", GRID_RIGHT},
                    {"machine time", GRID_RIGHT}},
    };
    return print_listing(invocation, &USAGE, error);
}

static void add_act(struct grid *grid, const struct doc *act)
{
    grid_format(grid, "%" PRId64, doc_integer(act, "entry", 0));
    grid_format(grid, "%s", format_time(doc_number(act, "time", NAN)).text);
    grid_cell(grid, doc_text(act, "user"));
    grid_cell(grid, doc_text(act, "act"));
    grid_cell(grid, doc_text(act, "subject"));
}

static int run_log(const struct invocation *invocation, struct error *error)
{
    static const struct listing ACTS = {
        .request = "admin-log",
        .key = "acts",
        .if_empty = "Nothing has been done yet.",
        .add_rows = add_act,
        .columns = {{"entry", GRID_RIGHT},
                    {"time", GRID_LEFT},
                    {"who", GRID_LEFT},
                    {"act", GRID_LEFT},
                    {"subject", GRID_PROSE}},
    };
    return print_listing(invocation, &ACTS, error);
}

static int run_drain(const struct invocation *invocation, struct error *error)
{
    const char *agent = invocation_operand(invocation, 0);
    bool undo = doc_flag(invocation->flags, "undo");
    struct doc *body = doc_new_map();
    doc_set_text(body, "agent", agent);
    doc_set_flag(body, "undo", undo);
    struct doc *answer = session_ask_lab(invocation, "drain", body, error);
    if (answer && doc_flag(invocation->flags, "json")) {
        console_print_json(body);
    } else if (answer) {
        console_print_line(undo ? "%s takes tasks again."
                                : "%s finishes its task and takes no other, until --undo.",
                           agent);
    }
    int code = answer ? EXIT_DONE : EXIT_WITH_ERROR;
    doc_free(answer);
    doc_free(body);
    return code;
}

const struct command LAB_AGENTS_COMMAND = {
    .name = "lab agents",
    .summary = "list the lab's machines and what each is doing",
    .examples = {"culprit lab agents --lab me.key"},
    .groups = {&PLACE_FLAGS, &JSON_FLAGS},
    .run = run_agents,
};

const struct command LAB_USERS_COMMAND = {
    .name = "lab users",
    .operands = "[DIR]",
    .most_operands = 1,
    .summary = "list the lab's users, with their teams and rights",
    .details = "For admins. Given the lab's folder, it needs no key and no running coordinator.",
    .examples = {"culprit lab users --lab admin.key", "culprit lab users lab"},
    .groups = {&PLACE_FLAGS, &JSON_FLAGS},
    .run = run_users,
};

const struct command LAB_QUEUE_COMMAND = {
    .name = "lab queue",
    .summary = "show why each job waits, and for how long it may",
    .examples = {"culprit lab queue --lab me.key"},
    .groups = {&PLACE_FLAGS, &JSON_FLAGS},
    .run = run_queue,
};

static const struct flag_group USAGE_FLAGS = {
    .title = "Options",
    .target = FLAGS_OPTIONS,
    .flags = (const struct flag[]){
        {"since",
         "TIME",
         "how far back to count (default: 7d)",
         {.key = "since_seconds", .type = FIELD_DURATION, .least = 1}},
        {0},
    }};

const struct command LAB_USAGE_COMMAND = {
    .name = "lab usage",
    .summary = "show each team's share against its use",
    .examples = {"culprit lab usage --since 30d --lab me.key"},
    .groups = {&USAGE_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_usage,
};

static const struct flag_group DRAIN_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"undo", NULL, "give it tasks again, also if it was set aside", {0}},
        {0},
    }};

const struct command LAB_DRAIN_COMMAND = {
    .name = "lab drain",
    .operands = "AGENT",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "take a machine out once its task ends, or give it back",
    .details = "For admins.",
    .examples = {"culprit lab drain bench1 --lab admin.key",
                 "culprit lab drain bench1 --undo --lab admin.key"},
    .groups = {&DRAIN_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_drain,
};

static const struct flag_group LOG_FLAGS = {
    .title = "Options",
    .target = FLAGS_OPTIONS,
    .flags = (const struct flag[]){
        {"before",
         "ENTRY",
         "only those older than this entry",
         {.type = FIELD_COUNT, .least = 1, .most = 1e15}},
        {"limit", "N", "at most so many", {.type = FIELD_COUNT, .least = 1, .most = 1e15}},
        {0},
    }};

const struct command LAB_LOG_COMMAND = {
    .name = "lab log",
    .summary = "list who changed keys, rights, jobs and agents, newest first",
    .details = "For admins.",
    .examples = {"culprit lab log --lab admin.key"},
    .groups = {&LOG_FLAGS, &PLACE_FLAGS, &JSON_FLAGS},
    .run = run_log,
};
