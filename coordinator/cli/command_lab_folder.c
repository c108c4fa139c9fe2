/* The commands that an operator runs beside a lab's folder. They need no key. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/address.h"
#include "common/files.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/console.h"
#include "coordinator/cli/warnings.h"
#include "coordinator/config/members/acts.h"
#include "coordinator/config/members/members.h"
#include "coordinator/config/schema/schema.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/report/format.h"
#include "coordinator/server/daemon/daemon.h"
#include "coordinator/server/local/local.h"
#include "coordinator/store/store.h"

enum {
    DEFAULT_OVERLAP_SECONDS = 24 * 3600
};

static int exit_code(bool ok)
{
    return ok ? EXIT_DONE : EXIT_WITH_ERROR;
}

static int run_init(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    bool ok = doc_get(invocation->flags, "listen") ||
              error_set(error, ERROR_INPUT,
                        "say where agents and users connect, such as --listen tcp://0.0.0.0:7700");
    ok = ok && settings_write_starter(folder, invocation->flags, error) &&
         members_init(folder, error);
    if (ok) {
        struct doc *word = doc_new_list();
        doc_add_text(word, folder);
        char *quoted = format_command(word);
        console_note("Made a lab in %s. Describe a project in %s/projects/NAME.yaml, then:\n"
                     "  culprit lab enroll %s agent NAME --pool POOL > NAME.key\n"
                     "  culprit lab enroll %s user NAME --team TEAM > NAME.key\n"
                     "  culprit lab serve %s",
                     folder, folder, quoted, quoted, quoted);
        free(quoted);
        doc_free(word);
    }
    return exit_code(ok);
}

static bool describe_member(const struct invocation *invocation, struct member *member,
                            struct error *error)
{
    const struct doc *flags = invocation->flags;
    const char *kind = invocation_operand(invocation, 1);
    const char *name = invocation_operand(invocation, 2);
    bool agent = text_equal(kind, "agent");
    if (!agent && !text_equal(kind, "user")) {
        return error_set(error, ERROR_INPUT, "enroll an `agent` or a `user`, not '%.60s'", kind);
    }
    if (agent ? doc_get(flags, "team") || doc_get(flags, "admin")
              : doc_get(flags, "pool") || doc_get(flags, "role")) {
        return error_set(error, ERROR_INPUT,
                         "--pool and --role are for agents; --team and --admin are for users");
    }
    if (!doc_get(flags, agent ? "pool" : "team")) {
        return error_set(error, ERROR_INPUT, "%s",
                         agent ? "an agent needs --pool POOL" : "a user needs --team TEAM");
    }
    *member = (struct member){
        .kind = agent ? MEMBER_AGENT : MEMBER_USER,
        .admin = doc_flag(flags, "admin"),
        .builds = agent && !doc_text_is(flags, "role", "bench"),
        .benches = agent && !doc_text_is(flags, "role", "build"),
    };
    snprintf(member->name, sizeof member->name, "%s", name);
    snprintf(member->team, sizeof member->team, "%s", doc_text_or(flags, "team", ""));
    snprintf(member->pool, sizeof member->pool, "%s", doc_text_or(flags, "pool", ""));
    return schema_check_name(name, error);
}

/* The shell has probably made the file readable by all, and it is about to hold a secret. */
static bool print_key(const struct key_file *key, struct error *error)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) && fchmod(STDOUT_FILENO, S_IRUSR | S_IWUSR) != 0) {
        /* As under `sudo -u`, where the file is the caller's. */
        console_warn("others can read the key file; make it private with `chmod 600`");
    }
    struct buffer out = {0};
    key_file_format(key, &out);
    console_print(&out);
    buffer_clear(&out);
    return console_flush(error);
}

/* The change has been made, so the command succeeds even if this does not. */
static void log_act_take(const char *folder, const char *act, char *subject)
{
    struct error error;
    if (!acts_leave(folder, act, subject, &error)) {
        console_warn("`culprit lab log` will not list this: %s", error.message);
    }
    free(subject);
}

static int run_enroll(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    struct member member;
    struct key_file key;
    struct doc *settings =
        describe_member(invocation, &member, error) ? settings_read(folder, error) : NULL;
    char *address = settings ? settings_address(settings, error) : NULL;
    if (address) {
        warnings_about_member(folder, settings, &member);
    }
    bool ok =
        address && members_enroll(folder, &member,
                                  doc_text_or(invocation->flags, "address", address), &key, error);
    if (ok && !print_key(&key, error)) {
        /* Nobody holds the key, so the name should not stay taken. */
        members_revoke(folder, member.name, &(struct error){0});
        ok = false;
    }
    if (ok && member.kind == MEMBER_AGENT) {
        log_act_take(folder, "enroll",
                     text_format("agent %s in pool %s", member.name, member.pool));
    } else if (ok) {
        log_act_take(folder, "enroll",
                     text_format("%s %s of team %s", member.admin ? "admin" : "user", member.name,
                                 member.team));
    }
    free(address);
    doc_free(settings);
    return exit_code(ok);
}

static bool rekey_lab(const char *folder, struct error *error)
{
    struct key public_key;
    if (!members_rekey_lab(folder, &public_key, error)) {
        return false;
    }
    log_act_take(folder, "rekey", text_copy("the lab's own key"));
    console_note("Replaced the lab's key. Restart the coordinator, and put this line, which is no "
                 "secret, in place of the `lab:` line of every key file:");
    console_print_line("lab: %s", public_key.hex);
    return true;
}

static int run_rekey(const struct invocation *invocation, struct error *error)
{
    const struct doc *flags = invocation->flags;
    const char *folder = invocation_operand(invocation, 0);
    const char *name = invocation_operand(invocation, 1);
    if (doc_flag(flags, "own") ? name || doc_get(flags, "overlap") || doc_get(flags, "address")
                               : !name) {
        error_fill(error, ERROR_INPUT,
                   "name an agent or a user, or give only --own for the lab's key");
        return EXIT_WITH_ERROR;
    }
    if (!name) {
        return exit_code(rekey_lab(folder, error));
    }
    double overlap_seconds = doc_number(flags, "overlap", DEFAULT_OVERLAP_SECONDS);
    struct doc *settings = settings_read(folder, error);
    char *address = settings ? settings_address(settings, error) : NULL;
    bool ok = address && members_rekey(folder, name, doc_text_or(flags, "address", address),
                                       (int64_t)(1000 * overlap_seconds), print_key, error);
    if (ok) {
        struct quantity overlap = quantity_duration(overlap_seconds);
        log_act_take(folder, "rekey", text_format("%s, with an overlap of %s", name, overlap.text));
        console_note("The old key of %s stops working %s%s.", name,
                     overlap_seconds > 0 ? "in " : "now", overlap_seconds > 0 ? overlap.text : "");
    }
    free(address);
    doc_free(settings);
    return exit_code(ok);
}

static bool check_kind(const char *folder, const char *kind, const char *name, struct error *error)
{
    if (!text_equal(kind, "user") && !text_equal(kind, "agent")) {
        return error_set(error, ERROR_INPUT, "revoke one name at a time");
    }
    struct members members = {0};
    members_refresh(&members, folder);
    const struct member *member = members_named(&members, name);
    bool ok = !member || (member->kind == MEMBER_AGENT) == text_equal(kind, "agent") ||
              error_set(error, ERROR_INPUT, "%s is %s; nothing was revoked", name,
                        member->kind == MEMBER_AGENT ? "an agent" : "a user");
    members_clear(&members);
    return ok;
}

static int run_revoke(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    size_t count = doc_count(invocation->operands);
    const char *name = invocation_operand(invocation, count - 1);
    bool ok = members_lab_secret(folder, &(struct key){0}, error) &&
              (count == 2 || check_kind(folder, invocation_operand(invocation, 1), name, error)) &&
              members_revoke(folder, name, error);
    if (ok) {
        log_act_take(folder, "revoke", text_copy(name));
        console_print_line("Revoked the key of %s.", name);
    }
    return exit_code(ok);
}

static int run_serve(const struct invocation *invocation, struct error *error)
{
    return exit_code(daemon_serve_lab(invocation_operand(invocation, 0), error));
}

static bool check_key(const char *path, const char *name, void *count, struct error *error)
{
    if (!text_ends(name, ".json")) {
        return true;
    }
    ++*(int64_t *)count;
    return member_read(path, &(struct member){0}, error);
}

static int run_check(const struct invocation *invocation, struct error *error)
{
    const char *folder = invocation_operand(invocation, 0);
    char *keys = text_format("%s/keys", folder);
    int64_t key_count = 0;
    bool quick = doc_flag(invocation->flags, "quick");
    struct doc *settings = settings_read(folder, error);
    bool ok = settings && settings_check_whole(settings, error) &&
              members_lab_secret(folder, &(struct key){0}, error) &&
              files_each(keys, check_key, &key_count, error) &&
              (quick || store_check(folder, error));
    if (ok) {
        warnings_about_lab(folder, settings);
        console_print_line(
            "%s is in order: its settings, %s, %s%s.", folder,
            format_count((int64_t)doc_count(doc_get(settings, "projects")), "project").text,
            format_count(key_count, "key").text, quick ? "" : " and its store");
    }
    doc_free(settings);
    free(keys);
    return exit_code(ok);
}

static int run_local_coordinator(const struct invocation *invocation, struct error *error)
{
    (void)error;
    return local_serve(invocation_operand(invocation, 0));
}

#define ONE_FOLDER .operands = "DIR", .least_operands = 1, .most_operands = 1

static const struct flag_group INIT_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"listen",
         "ADDRESS",
         "tcp://HOST:PORT, for agents and users; 0.0.0.0 is every interface",
         {.check = address_check_lab}},
        {"address",
         "ADDRESS",
         "what key files tell their owners to dial (default: --listen, with this machine's name "
         "for 0.0.0.0)",
         {.check = address_check_lab}},
        {"http",
         "HOST:PORT",
         "for web pages, webhooks and metrics (default: none)",
         {.check = address_check_http}},
        {0},
    }};

const struct command LAB_INIT_COMMAND = {
    .name = "lab init",
    ONE_FOLDER,
    .summary = "make a lab's folder",
    .details =
        "Writes a commented lab.yaml and the lab's secret key. It changes no lab that exists.",
    .examples = {"culprit lab init lab --listen tcp://0.0.0.0:7700 --http 127.0.0.1:8080"},
    .groups = {&INIT_FLAGS},
    .run = run_init,
};

static const struct flag_group ENROLL_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"pool",
         "POOL",
         "an agent's pool: machines whose measurements stand for each other's",
         {.check = schema_check_name}},
        {"role",
         "ROLE",
         "what an agent does (default: both)",
         {.type = FIELD_CHOICE, .choices = (const char *const[]){"build", "bench", "both", NULL}}},
        {"team", "TEAM", "a user's team", {.check = schema_check_name}},
        {"admin", NULL, "let a user drain agents, and cancel or raise any job", {0}},
        {"address",
         "ADDRESS",
         "the tcp://HOST:PORT that this key dials (default: the lab's)",
         {.check = address_check_lab}},
        {0},
    }};

const struct command LAB_ENROLL_COMMAND = {
    .name = "lab enroll",
    .operands = "DIR agent|user NAME",
    .least_operands = 3,
    .most_operands = 3,
    .summary = "print a key file for a new agent or user",
    .details =
        "The file is a secret, and the lab keeps no copy. It works at once on a running lab.",
    .examples = {"culprit lab enroll lab agent bench1 --pool linux-x64 > bench1.key",
                 "culprit lab enroll lab user me --team jit > me.key"},
    .groups = {&ENROLL_FLAGS},
    .run = run_enroll,
};

const struct command LAB_SERVE_COMMAND = {
    .name = "lab serve",
    ONE_FOLDER,
    .summary = "run the lab's coordinator",
    .details =
        "Logs to stderr. SIGHUP rereads lab.yaml and the projects; SIGTERM stops it, and its "
        "jobs go on at the next start.",
    .examples = {"culprit lab serve lab"},
    .run = run_serve,
};

const struct command LAB_REVOKE_COMMAND = {
    .name = "lab revoke",
    .operands = "DIR [agent|user] NAME",
    .least_operands = 2,
    .most_operands = 3,
    .summary = "withdraw an agent's or a user's key",
    .details = "Takes effect at once on a running lab. The name can then be enrolled again.",
    .examples = {"culprit lab revoke lab bench1"},
    .run = run_revoke,
};

static const struct flag_group REKEY_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"overlap",
         "TIME",
         "how long the old key still works; 0 if it has leaked (default: 1d)",
         {.type = FIELD_DURATION}},
        {"address",
         "ADDRESS",
         "the tcp://HOST:PORT that this key dials (default: the lab's)",
         {.check = address_check_lab}},
        {"own", NULL, "replace the lab's own key, in place of a member's", {0}},
        {0},
    }};

const struct command LAB_REKEY_COMMAND = {
    .name = "lab rekey",
    .operands = "DIR [NAME]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "print a new key file for an agent or a user, or replace the lab's own key",
    .details =
        "The member keeps its team or pool and its rights, and both keys work until the "
        "overlap ends.\n"
        "With --own, the coordinator takes the new key at its next start. Members keep their "
        "keys, and change the one line of their key files that this prints.",
    .examples = {"culprit lab rekey lab bench1 --overlap 7d > bench1.key",
                 "culprit lab rekey lab --own"},
    .groups = {&REKEY_FLAGS},
    .run = run_rekey,
};

static const struct flag_group CHECK_FLAGS = {
    .title = "Options",
    .flags = (const struct flag[]){
        {"quick", NULL, "leave out the store, all of which is read otherwise", {0}},
        {0},
    }};

const struct command LAB_CHECK_COMMAND = {
    .name = "lab check",
    ONE_FOLDER,
    .summary = "check a lab's settings, projects, keys and store",
    .details =
        "Changes nothing, and is safe beside a running lab. Run it after an edit, before SIGHUP. "
        "It warns of missing files, and of names that look misspelt.",
    .examples = {"culprit lab check lab"},
    .groups = {&CHECK_FLAGS},
    .run = run_check,
};

const struct command LOCAL_COORDINATOR_COMMAND = {
    .name = "local-coordinator",
    ONE_FOLDER,
    .run = run_local_coordinator,
};
