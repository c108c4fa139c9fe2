/* The commands that ask a running lab about its machines and its queue, or change them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "coordinator/cli/console.h"
#include "coordinator/cli/session.h"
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

static int print_listing(const struct invocation *invocation, const struct listing *listing,
                         struct error *error)
{
    struct doc *answer = session_ask(invocation, listing->request, invocation->options, error);
    if (!answer) {
        return EXIT_WITH_ERROR;
    }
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
    grid_cell(grid, doc_text(agent, "role"));
    grid_cell(grid, doc_text(agent, "state"));
    grid_cell(grid, doc_text(agent, "reason"));
}

static int run_agents(const struct invocation *invocation, struct error *error)
{
    static const struct listing AGENTS = {"agents",
                                          "agents",
                                          "No agents. `culprit lab enroll` adds one.",
                                          add_agent,
                                          {{"agent", GRID_LEFT},
                                           {"pool", GRID_LEFT},
                                           {"role", GRID_LEFT},
                                           {"state", GRID_LEFT},
                                           {"note", GRID_PROSE}}};
    return print_listing(invocation, &AGENTS, error);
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
    static const struct listing QUEUE = {"queue",
                                         "jobs",
                                         "Nothing runs or waits.",
                                         add_queued_job,
                                         {{"job", GRID_RIGHT},
                                          {"team", GRID_LEFT},
                                          {"user", GRID_LEFT},
                                          {"pool", GRID_LEFT},
                                          {"place", GRID_RIGHT},
                                          {"waited", GRID_RIGHT},
                                          {"starts in", GRID_RIGHT},
                                          {"state", GRID_PROSE}}};
    return print_listing(invocation, &QUEUE, error);
}

static void add_team(struct grid *grid, const struct doc *team)
{
    grid_cell(grid, doc_text(team, "team"));
    add_number(grid, team, "share");
    add_duration(grid, team, "machine_seconds");
}

static int run_usage(const struct invocation *invocation, struct error *error)
{
    static const struct listing USAGE = {
        "usage",
        "teams",
        "No teams.",
        add_team,
        {{"team", GRID_LEFT}, {"share", GRID_RIGHT}, {"machine time", GRID_RIGHT}}};
    return print_listing(invocation, &USAGE, error);
}

static int run_drain(const struct invocation *invocation, struct error *error)
{
    const char *agent = invocation_operand(invocation, 0);
    bool undo = doc_flag(invocation->flags, "undo");
    struct doc *body = doc_new_map();
    doc_set_text(body, "agent", agent);
    doc_set_flag(body, "undo", undo);
    struct doc *answer = session_ask(invocation, "drain", body, error);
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
         "how far back to count, such as 7d",
         {.key = "since_seconds", .type = FIELD_DURATION, .least = 1}},
        {0},
    }};

const struct command LAB_USAGE_COMMAND = {
    .name = "lab usage",
    .summary = "show each team's share against its use",
    .examples = {"culprit lab usage --since 7d --lab me.key"},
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
