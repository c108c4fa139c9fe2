#include "tests/support/lab.h"

#include <arpa/inet.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"

enum {
    LOWEST_PORT = 10000,
    PORTS = 20000,
    PATIENCE_MS = 120000
};

static void give_up(const char *what, const char *why)
{
    fprintf(stderr, "%s: %s\n", what, why);
    abort();
}

/* A port is free while its coordinator restarts, so a test holds a name for it until it ends. */
static bool claim(int port)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "culprit-test-port-%d", port);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool ours = holder >= 0 && bind(holder, (struct sockaddr *)&name, sizeof name) == 0;
    if (!ours && holder >= 0) {
        close(holder);
    }
    return ours;
}

int lab_free_port(void)
{
    for (;;) {
        struct hash dice = hash_random();
        dice.hex[6] = '\0';
        int port = LOWEST_PORT + (int)(strtol(dice.hex, NULL, 16) % PORTS);
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)port),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
        int probe = socket(AF_INET, SOCK_STREAM, 0);
        if (probe < 0) {
            give_up("lab_free_port", "no socket");
        }
        bool unused = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
        close(probe);
        if (unused && claim(port)) {
            return port;
        }
    }
}

void lab_enroll(const char *who)
{
    const char *name = who + strcspn(who, " ") + 1;
    shell_must("culprit lab enroll lab %s > %.*s.key", who, (int)strcspn(name, " "), name);
}

struct lab *lab_new(const char *settings)
{
    struct lab *lab = scratch_keep(memory_new(sizeof *lab));
    lab->port = lab_free_port();
    lab->http_port = lab_free_port();
    shell_must("culprit lab init lab --listen tcp://127.0.0.1:%d --http 127.0.0.1:%d", lab->port,
               lab->http_port);
    scratch_write("more.yaml", settings);
    shell_must("cat more.yaml >> lab/lab.yaml");
    lab_enroll("user admin --team ops --admin");
    return lab;
}

void lab_add_project(const char *name, const char *repository, const char *recipe)
{
    scratch_write(scratch_keep(text_format("lab/projects/%s.yaml", name)),
                  scratch_keep(text_format("repo: '%s'\n%s", repository, recipe)));
}

void lab_serve(struct lab *lab)
{
    lab->coordinator = shell_start("exec culprit lab serve lab");
    struct doc *about = link_call(lab_link("admin"), "about", NULL, NULL, &(struct error){0});
    if (!about) {
        give_up("the coordinator does not answer",
                shell_must("tail '%s'", lab->coordinator.err_path));
    }
    doc_free(about);
}

struct child lab_start_agent(const char *name, const char *flags)
{
    return shell_start("exec culprit-agent %s.key --work work-%s --host %s %s", name, name, name,
                       flags);
}

struct lab *lab_with_agents(const char *settings, const char *repository, const char *recipe,
                            int count, struct child *agents)
{
    struct lab *lab = lab_new(settings);
    lab_add_project("demo", repository, recipe);
    for (int number = 1; number <= count; number++) {
        lab_enroll(scratch_keep(text_format("agent a%d --pool main", number)));
    }
    lab_serve(lab);
    for (int number = 1; number <= count; number++) {
        struct child agent = lab_start_agent(scratch_keep(text_format("a%d", number)), "");
        if (agents) {
            agents[number - 1] = agent;
        }
    }
    return lab;
}

struct link *lab_link(const char *name)
{
    struct key_file key;
    struct error error;
    if (!key_file_read(scratch_path("%s.key", name), &key, &error)) {
        give_up(name, error.message);
    }
    return scratch_keep(link_new(&key, (struct link_options){.patience_ms = PATIENCE_MS}));
}

const struct doc *lab_ask(struct link *link, const char *type, const struct doc *body)
{
    struct error error;
    struct doc *answer = link_call(link, type, body, NULL, &error);
    if (!answer) {
        give_up(type, error.message);
    }
    return scratch_keep(answer);
}

struct error lab_refusal(struct link *link, const char *type, const struct doc *body)
{
    struct error error = {0};
    struct doc *answer = link_call(link, type, body, NULL, &error);
    if (answer) {
        give_up("no refusal", doc_to_json(answer, DOC_COMPACT));
    }
    return error;
}

int64_t lab_count(const char *sql)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *statement = NULL;
    sqlite3_open_v2(scratch_path("lab/culprit.db"), &database, SQLITE_OPEN_READONLY, NULL);
    sqlite3_busy_timeout(database, PATIENCE_MS);
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK ||
        sqlite3_step(statement) != SQLITE_ROW) {
        give_up(sql, sqlite3_errmsg(database));
    }
    int64_t count = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    sqlite3_close(database);
    return count;
}
