#include "coordinator/engine/masking.h"

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/masking.h"

#define UNMASKED "unmasked" /* Set by a migration. */

enum {
    MAX_FILE_BYTES = 4096,
    SHORTEST_HOOK_BYTES = 16
};

/* A file that cannot be read is logged by whatever needs it. */
static void add_file(struct engine *engine, const char *path)
{
    struct error error;
    struct buffer saved = {0};
    struct buffer converted = {0};
    bool ok = files_read(path, MAX_FILE_BYTES, &saved, &error);
    const char *bytes = buffer_text(&saved);
    size_t size = saved.size;
    if (ok && text_decode(&bytes, &size, &converted, &error)) {
        struct doc *text = doc_new_text_part(bytes, size);
        const char *start = doc_as_text(text) + strspn(doc_as_text(text), " \t\r\n");
        char *secret = text_copy_part(start, strcspn(start, "\r\n"));
        secrets_add(&engine->secrets, secret);
        free(secret);
        doc_free(text);
    }
    buffer_clear(&converted);
    buffer_clear(&saved);
}

static void add_path(struct doc *paths, const char *folder, const char *name)
{
    char *path = files_path_from(folder, name);
    doc_add_text(paths, path);
    free(path);
}

/* Every setting whose name ends in `_file` names a secret's file. */
static void add_named_files(struct doc *paths, const char *folder, const struct doc *settings)
{
    DOC_EACH_MEMBER (member, settings) {
        const char *name = text_ends(member.key, "_file") ? doc_as_text(member.value) : NULL;
        if (name) {
            add_path(paths, folder, name);
        } else if (!text_equal(member.key, "projects")) {
            add_named_files(paths, folder, member.value);
        }
    }
    DOC_EACH (item, settings) {
        add_named_files(paths, folder, item);
    }
}

/* The whole folder is not named, since it may also hold an agent's work folder or scripts that
 * recipes call. */
struct doc *masking_private_paths(const struct engine *engine)
{
    static const char *const PRIVATE[] = {"lab.secret",     "lab.yaml", "keys", "culprit.db",
                                          "culprit.db-wal", "mirrors",  "blobs"};
    char *folder = files_real_path(engine->folder);
    if (!folder) {
        return NULL;
    }
    struct doc *paths = doc_new_list();
    for (size_t at = 0; at < COUNT_OF(PRIVATE); at++) {
        add_path(paths, folder, PRIVATE[at]);
    }
    DOC_EACH_MEMBER (project, doc_get(engine->settings, "projects")) {
        for (int spelling = 0; spelling < 2; spelling++) {
            char *name = text_format("projects/%s.%s", project.key, spelling ? "yml" : "yaml");
            add_path(paths, folder, name);
            free(name);
        }
    }
    add_named_files(paths, folder, engine->settings);
    free(folder);
    return paths;
}

void masking_read_lab(struct engine *engine)
{
    struct secrets *secrets = &engine->secrets;
    secrets_clear(secrets);
    secrets->public_keys = &engine->members.by_key;
    secrets_collect(secrets, engine->settings);
    struct doc *paths = doc_new_list();
    add_path(paths, engine->folder, "lab.secret");
    add_named_files(paths, engine->folder, engine->settings);
    DOC_EACH (path, paths) {
        add_file(engine, doc_as_text(path));
    }
    doc_free(paths);
    /* Whoever knows the end of a chat service's webhook can post there. */
    DOC_EACH (hook, doc_get(engine->settings, "webhooks")) {
        const char *end = strrchr(doc_text_or(hook, "url", ""), '/');
        if (end && end[-1] != '/' && strlen(end + 1) >= SHORTEST_HOOK_BYTES) {
            secrets_add(secrets, end + 1);
        }
    }
    struct doc *environment = environment_current();
    secrets_collect_environment(secrets, environment);
    doc_free(environment);
}

struct secrets masking_of_job(const struct engine *engine, const struct doc *spec,
                              const struct doc *local)
{
    struct secrets secrets = {.outer = &engine->secrets};
    secrets_collect(&secrets, doc_get(spec, "request"));
    secrets_collect(&secrets, doc_get(spec, "project"));
    secrets_collect_environment(&secrets, doc_get(local, "environment"));
    return secrets;
}

void masking_upgrade_store(struct engine *engine)
{
    struct store *store = engine->store;
    struct doc *unmasked = store_value(store, UNMASKED);
    if (!unmasked) {
        return;
    }
    doc_free(unmasked);
    struct doc *jobs = store_all_jobs(store);
    log_info("store-masking", "jobs=%zu", doc_count(jobs));
    DOC_EACH (number, jobs) {
        struct doc *spec = store_spec(store, doc_as_integer(number, 0));
        struct secrets secrets = masking_of_job(engine, spec, NULL);
        store_mask_job(store, doc_as_integer(number, 0), &secrets);
        secrets_clear(&secrets);
        doc_free(spec);
    }
    doc_free(jobs);
    store_mask_builds(store, &engine->secrets);
    store_set_value(store, UNMASKED, NULL);
}

static bool holds_secret(const struct engine *engine, const struct doc *value,
                         enum secrets_text kind)
{
    char *masked = secrets_mask(&engine->secrets, doc_as_text(value), kind);
    bool holds = !text_equal(masked, doc_as_text(value));
    free(masked);
    DOC_EACH (word, value) {
        holds |= holds_secret(engine, word, kind);
    }
    return holds;
}

static bool disarm_part(const struct engine *engine, struct doc *part, struct error *error)
{
    static const char *const COMMANDS[] = {"build",   "bench", "prepare", "diagnose",
                                           "profile", "setup", "run"};
    for (int bench = 0; part && bench < 2; bench++) {
        struct doc *variables = doc_get(part, bench ? "bench_env" : "env");
        struct doc *names = doc_sorted_keys(variables);
        DOC_EACH (name, names) {
            const struct doc *value = doc_get(variables, doc_as_text(name));
            if (secrets_is_secret_name(doc_as_text(name)) ||
                holds_secret(engine, value, SECRETS_OUTPUT)) {
                doc_remove(variables, doc_as_text(name));
            }
        }
        doc_free(names);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(COMMANDS); i++) {
        ok = !holds_secret(engine, doc_get(part, COMMANDS[i]), SECRETS_MESSAGE) ||
             error_set(error, ERROR_DENIED,
                       "the recipe's `%s` holds a secret, which a fork's code could read; move it "
                       "to `env`",
                       COMMANDS[i]);
    }
    if (part) {
        doc_remove(part, "prebuilt");
    }
    DOC_EACH_MEMBER (pool, doc_get(part, "pools")) {
        ok = ok && disarm_part(engine, pool.value, error);
    }
    for (const char *const *key =
             (const char *const[]){"linux", "windows", "harness", "install", NULL};
         part && *key; key++) {
        ok = ok && disarm_part(engine, doc_get(part, *key), error);
    }
    return ok;
}

bool masking_disarm_recipe(const struct engine *engine, struct doc *recipe, const char *commit,
                           struct error *error)
{
    bool ok = disarm_part(engine, recipe, error);
    /* Variables go into the keys of builds, of incremental folders and of harnesses. */
    doc_set_text(doc_get(recipe, "env") ? doc_get(recipe, "env") : doc_set_map(recipe, "env"),
                 "CULPRIT_FORK", commit);
    return ok;
}
