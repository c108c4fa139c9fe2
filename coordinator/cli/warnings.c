#include "coordinator/cli/warnings.h"

#include <string.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/history/workspace.h"
#include "coordinator/server/forge/kind.h"

/* The teams and the pools that have members, each as the keys of a map. */
struct roster {
    struct doc *teams;
    struct doc *pools;
};

static struct roster roster_read(const char *folder)
{
    struct roster roster = {doc_new_map(), doc_new_map()};
    struct members members = {0};
    members_refresh(&members, folder);
    TABLE_EACH (entry, &members.by_name) {
        const struct member *member = entry->value;
        bool agent = member->kind == MEMBER_AGENT;
        doc_set_flag(agent ? roster.pools : roster.teams, agent ? member->pool : member->team,
                     true);
    }
    members_clear(&members);
    return roster;
}

static void roster_clear(struct roster *roster)
{
    doc_free(roster->teams);
    doc_free(roster->pools);
}

/* For a name that is no key of `known`, the key that it may be a misspelling of; or NULL. */
static const char *near_miss(const struct doc *known, const char *name)
{
    return !name || doc_get(known, name) ? NULL : doc_suggest(known, name);
}

void warnings_about_member(const char *folder, const struct doc *settings,
                           const struct member *member)
{
    bool agent = member->kind == MEMBER_AGENT;
    const char *name = agent ? member->pool : member->team;
    struct roster roster = roster_read(folder);
    struct doc *known = agent ? roster.pools : roster.teams;
    doc_update(known, doc_get(settings, agent ? "pools" : "teams"));
    const char *meant = near_miss(known, name);
    if (meant) {
        console_warn("the %s %s is new; if you meant %s, revoke %s and enroll it again",
                     agent ? "pool" : "team", name, meant, member->name);
    }
    roster_clear(&roster);
}

/* Not the shell's own `${filter}`. */
static bool holds_placeholder(const char *command, const char *placeholder)
{
    const char *found = command ? strstr(command, placeholder) : NULL;
    return found && (found == command || found[-1] != '$');
}

void warnings_about_recipe(const char *lead, const struct doc *recipe)
{
    static const char *const COMMANDS[] = {"build", "prepare", "bench", "diagnose", "profile"};
    static const char *const PLACEHOLDERS[][2] = {
        {"{filter}", "CULPRIT_FILTER"},
        {"{benchmarks}", "CULPRIT_BENCHMARKS"},
        {"{harness}", "CULPRIT_HARNESS"},
        {"{dir}", "PWD"},
    };
    for (size_t command = 0; command < COUNT_OF(COMMANDS); command++) {
        for (size_t at = 0; at < COUNT_OF(PLACEHOLDERS); at++) {
            if (holds_placeholder(doc_text(recipe, COMMANDS[command]), PLACEHOLDERS[at][0])) {
                console_warn("%s`%s` is a string, in which %s is not replaced; use the variable "
                             "%s, or write the command as a list in a recipe",
                             lead, COMMANDS[command], PLACEHOLDERS[at][0], PLACEHOLDERS[at][1]);
            }
        }
    }
}

static void warn_of_name(const char *lead, const char *what, const struct doc *known,
                         const char *name)
{
    const char *meant = near_miss(known, name);
    if (meant) {
        console_warn("%snobody is enrolled in the %s %s; did you mean %s?", lead, what, name,
                     meant);
    }
}

static void warn_of_repo(const char *lead, const char *repo)
{
    if (repo && !workspace_is_url(repo) && !files_exist(repo)) {
        console_warn("%sthe repository %s does not exist", lead, repo);
    }
}

/* For a project, and in turn for each of its parts. */
static void warn_of_project(const char *lead, const struct doc *recipe, const struct roster *roster)
{
    if (!recipe) {
        return;
    }
    warnings_about_recipe(lead, recipe);
    warn_of_repo(lead, doc_text(recipe, "repo"));
    warn_of_repo(lead, doc_text(doc_get(recipe, "harness"), "repo"));
    warn_of_name(lead, "pool", roster->pools, doc_text(recipe, "build_pool"));
    warn_of_project(lead, doc_get(recipe, "linux"), roster);
    warn_of_project(lead, doc_get(recipe, "windows"), roster);
    DOC_EACH_MEMBER (pool, doc_get(recipe, "pools")) {
        warn_of_name(lead, "pool", roster->pools, pool.key);
        warn_of_project(lead, pool.value, roster);
    }
}

#define IN_SETTINGS "lab.yaml: "

static void warn_of_secret(const char *folder, const struct doc *holder, const char *key)
{
    const char *name = doc_text(holder, key);
    if (!name) {
        return;
    }
    char *path = files_path_from(folder, name);
    if (!files_exist(path)) {
        console_warn(IN_SETTINGS "`%s` names %s, which does not exist", key, path);
    }
    free(path);
}

void warnings_about_lab(const char *folder, const struct doc *settings)
{
    struct roster roster = roster_read(folder);
    DOC_EACH_MEMBER (pool, doc_get(settings, "pools")) {
        if (doc_get(pool.value, "slurm")) {
            doc_set_flag(roster.pools, pool.key, true); /* Its agents come and go. */
        }
    }
    warn_of_secret(folder, settings, "alert_token_file");
    warn_of_secret(folder, settings, "metrics_token_file");
    for (size_t i = 0; i < FORGE_KIND_COUNT; i++) {
        warn_of_secret(folder, doc_get(settings, FORGE_KINDS[i].name), "token_file");
        warn_of_secret(folder, doc_get(settings, FORGE_KINDS[i].name), "secret_file");
    }
    DOC_EACH (webhook, doc_get(settings, "webhooks")) {
        warn_of_secret(folder, webhook, "secret_file");
    }
    DOC_EACH_MEMBER (pool, doc_get(settings, "pools")) {
        warn_of_name(IN_SETTINGS, "pool", roster.pools, pool.key);
    }
    DOC_EACH_MEMBER (team, doc_get(settings, "teams")) {
        warn_of_name(IN_SETTINGS, "team", roster.teams, team.key);
        DOC_EACH (pool, doc_get(team.value, "pools")) {
            warn_of_name(IN_SETTINGS, "pool", roster.pools, doc_as_text(pool));
        }
    }
    DOC_EACH (route, doc_get(settings, "alerts")) {
        warn_of_name(IN_SETTINGS, "team", roster.teams, doc_text(route, "team"));
        warn_of_name(IN_SETTINGS, "pool", roster.pools, doc_text(route, "pool"));
    }
    DOC_EACH_MEMBER (project, doc_get(settings, "projects")) {
        char *lead = text_format("projects/%s.yaml: ", project.key);
        warn_of_project(lead, project.value, &roster);
        free(lead);
    }
    roster_clear(&roster);
}
