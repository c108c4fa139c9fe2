#include "coordinator/config/settings/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/address.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/config/schema/schema.h"

enum {
    MANY = 1000000
};

static const char *const SYSTEMS[] = {"linux", "windows", NULL};
static const char *const ARCHITECTURES[] = {"x64", "arm64", NULL};

/* `6m` is six minutes. If six months were meant, it would delete nearly every job. */
static bool check_retention(const char *duration, struct error *error)
{
    return !(text_ends(duration, "m") || text_ends(duration, "M")) ||
           error_set(error, ERROR_INPUT,
                     "'%.60s' would be minutes; write days, such as 180d, or else `min`", duration);
}

static const struct field TEAM[] = {
    {.key = "share", .type = FIELD_NUMBER, .fallback = "1", .least = 0.001, .most = MANY},
    {.key = "own_code", .type = FIELD_FLAG, .fallback = "false"},
    {.key = "max_jobs", .type = FIELD_COUNT, .least = 1, .most = MANY},
    {.key = "max_machines", .type = FIELD_COUNT, .least = 1, .most = MANY},
    {.key = "pools", .type = FIELD_TEXTS, .check = schema_check_name},
    {0},
};

static const struct field REQUIREMENTS[] = {
    {.key = "os", .type = FIELD_CHOICE, .choices = SYSTEMS},
    {.key = "arch", .type = FIELD_CHOICE, .choices = ARCHITECTURES},
    {.key = "cpu"},
    {.key = "features", .type = FIELD_TEXTS},
    {.key = "min_cores", .type = FIELD_COUNT, .least = 1, .most = MANY},
    {0},
};

static const struct field SLURM[] = {
    {.key = "max_agents", .type = FIELD_COUNT, .required = true, .least = 1, .most = 1000},
    {.key = "partition"},
    {.key = "time_limit", .type = FIELD_DURATION, .fallback = "8h", .least = 60},
    {.key = "idle", .type = FIELD_DURATION, .fallback = "2m", .least = 1},
    {.key = "agent"},
    {.key = "work"},
    {.key = "options", .type = FIELD_TEXTS},
    {.key = "agent_options", .type = FIELD_TEXTS},
    {0},
};

static const struct field POOL[] = {
    {.key = "require", .type = FIELD_RECORD, .fields = REQUIREMENTS},
    {.key = "measure_together", .type = FIELD_FLAG, .fallback = "false"},
    {.key = "slurm", .type = FIELD_RECORD, .fields = SLURM},
    {0},
};

static const struct field MATCH[] = {
    {.key = "repo"},
    {.key = "queue"},
    {.key = "os"},
    {.key = "arch"},
    {.key = "configs", .type = FIELD_TEXT_MAP},
    {0},
};

static const struct field ROUTE[] = {
    {.key = "match", .type = FIELD_RECORD, .fields = MATCH},
    {.key = "project", .required = true, .check = schema_check_name},
    {.key = "pool", .check = schema_check_name},
    {.key = "team", .check = schema_check_name},
    {0},
};

static const struct field POLL[] = {
    {.key = "repo", .required = true, .check = schema_check_forge_repo},
    {.key = "label", .required = true},
    {0},
};

static const struct field FORGE[] = {
    {.key = "token_file"},
    {.key = "secret_file"},
    {.key = "senders", .type = FIELD_TEXTS},
    {.key = "people", .type = FIELD_TEXTS},
    {.key = "answer_unrouted", .type = FIELD_FLAG, .fallback = "true"},
    {.key = "quote_logs", .type = FIELD_FLAG, .fallback = "false"},
    {.key = "mention", .type = FIELD_TEXTS},
    {.key = "poll", .type = FIELD_RECORDS, .fields = POLL},
    {.key = "poll_every", .type = FIELD_DURATION, .fallback = "1m", .least = 0.1},
    {.key = "look_back", .type = FIELD_DURATION, .fallback = "1d"},
    {.key = "gather", .type = FIELD_DURATION, .fallback = "5s"},
    {.key = "edit_every", .type = FIELD_DURATION, .fallback = "1m", .least = 0.1},
    {.key = "pause", .type = FIELD_DURATION, .fallback = "1s", .least = 0.001},
    {.key = "timeout", .type = FIELD_DURATION, .fallback = "30s", .least = 0.1},
    {0},
};

static const struct field APP[] = {
    {.key = "id", .required = true},
    {.key = "installation", .type = FIELD_COUNT, .required = true, .least = 1, .most = 1e15},
    {.key = "key_file", .required = true},
    {0},
};

static const struct field GITHUB[] = {
    {.key = "api", .fallback = "https://api.github.com", .check = schema_check_url},
    {.key = "app", .type = FIELD_RECORD, .fields = APP},
    {.fields = FORGE},
};

static const struct field GITEA[] = {
    {.key = "api", .required = true, .check = schema_check_url},
    {.fields = FORGE},
};

static const struct field WEBHOOK[] = {
    {.key = "url", .required = true, .check = schema_check_url},
    {.key = "secret_file"},
    {.key = "teams", .type = FIELD_TEXTS, .check = schema_check_name},
    {.key = "events", .type = FIELD_TEXTS},
    {.key = "chat", .type = FIELD_FLAG, .fallback = "false"},
    {0},
};

static const struct field WEB[] = {
    {.key = "url", .check = schema_check_url},
    {.key = "public", .type = FIELD_FLAG, .fallback = "false"},
    {0},
};

const struct field SETTINGS_FIELDS[] = {
    {.key = "listen", .check = address_check_lab},
    {.key = "address", .check = address_check_lab},
    {.key = "http", .check = address_check_http},
    {.key = "lease", .type = FIELD_DURATION, .fallback = "30s", .least = 0.1},
    {.key = "half_life", .type = FIELD_DURATION, .fallback = "1d", .least = 1},
    {.key = "cache_size", .type = FIELD_SIZE, .fallback = "20GiB"},
    {.key = "retention", .type = FIELD_DURATION, .least = 1, .check = check_retention},
    {.key = "teams", .type = FIELD_NAMED, .fields = TEAM, .check = schema_check_name},
    {.key = "pools", .type = FIELD_NAMED, .fields = POOL, .check = schema_check_name},
    {.key = "alerts", .type = FIELD_RECORDS, .fields = ROUTE},
    {.key = "alert_token_file"},
    {.key = "metrics_token_file"},
    {.key = "github", .type = FIELD_RECORD, .fields = GITHUB},
    {.key = "gitea", .type = FIELD_RECORD, .fields = GITEA},
    {.key = "webhooks", .type = FIELD_RECORDS, .fields = WEBHOOK},
    {.key = "web", .type = FIELD_RECORD, .fields = WEB},
    {0},
};

static bool read_project(const char *path, const char *file_name, void *projects,
                         struct error *error)
{
    /* Editors keep their locks and drafts beside the file, under names with a dot in front. */
    if (file_name[0] == '.' || !(text_ends(file_name, ".yaml") || text_ends(file_name, ".yml"))) {
        return true;
    }
    char *name = text_copy_part(file_name, (size_t)(strrchr(file_name, '.') - file_name));
    bool ok = schema_check_name(name, error) || error_wrap(error, "%s", path);
    if (ok && doc_get(projects, name)) {
        ok = error_set(error, ERROR_INPUT, "%s: %s.yaml describes this project too", path, name);
    }
    struct doc *recipe = ok ? recipe_read(path, error) : NULL;
    if (recipe) {
        doc_set_take(projects, name, recipe);
    }
    free(name);
    return recipe != NULL;
}

static struct doc *complete(struct doc *settings)
{
    static const char *const MAPS[] = {"teams", "pools", "projects"};
    schema_fill_defaults(SETTINGS_FIELDS, settings);
    for (size_t at = 0; at < COUNT_OF(MAPS); at++) {
        if (!doc_get(settings, MAPS[at])) {
            doc_set_map(settings, MAPS[at]);
        }
    }
    return settings;
}

struct doc *settings_default(void)
{
    return complete(doc_new_map());
}

struct doc *settings_read(const char *lab_folder, struct error *error)
{
    char *path = text_format("%s/lab.yaml", lab_folder);
    char *projects = text_format("%s/projects", lab_folder);
    struct doc *settings = NULL;
    if (files_exist(path)) {
        settings = schema_read(SETTINGS_FIELDS, path, error);
    } else {
        error_fill(error, ERROR_NOT_FOUND,
                   "%s is not a lab's folder: it has no lab.yaml; `culprit lab init` makes one",
                   lab_folder);
    }
    if (settings) {
        complete(settings);
    }
    if (settings && files_exist(projects) &&
        !files_each(projects, read_project, doc_get(settings, "projects"), error)) {
        doc_free(settings);
        settings = NULL;
    }
    free(projects);
    free(path);
    return settings;
}

static bool check_listen(const struct doc *settings, struct error *error)
{
    return doc_get(settings, "listen") ||
           error_set(error, ERROR_INPUT, "lab.yaml has no `listen: tcp://HOST:PORT`");
}

char *settings_address(const struct doc *settings, struct error *error)
{
    if (!check_listen(settings, error)) {
        return NULL;
    }
    const char *address = doc_text_or(settings, "address", doc_text(settings, "listen"));
    bool everywhere = text_starts(address, "tcp://0.0.0.0:") || text_starts(address, "tcp://*:") ||
                      text_starts(address, "tcp://[::]:");
    char host[HOST_NAME_MAX + 1] = "";
    if (!everywhere || gethostname(host, sizeof host - 1) != 0) {
        return text_copy(address);
    }
    return text_format("tcp://%s%s", host, strrchr(address, ':'));
}

static bool runs_on(const struct doc *recipe, const char *pool, struct error *error)
{
    bool runs = false;
    for (const char *const *os = SYSTEMS; *os && !runs; os++) {
        struct doc *flat = recipe_resolve(recipe, NULL, *os, pool, error);
        runs =
            flat && (doc_get(flat, "repo") || error_set(error, ERROR_INPUT, "`repo:` is missing"));
        doc_free(flat);
    }
    return runs;
}

static bool runs_anywhere(const struct doc *recipe, struct error *error)
{
    DOC_EACH_MEMBER (pool, doc_get(recipe, "pools")) {
        if (runs_on(recipe, pool.key, error)) {
            return true;
        }
    }
    return runs_on(recipe, NULL, error);
}

bool settings_check_whole(const struct doc *settings, struct error *error)
{
    const struct doc *projects = doc_get(settings, "projects");
    DOC_EACH_MEMBER (project, projects) {
        if (!runs_anywhere(project.value, error)) {
            return error_wrap(error, "projects/%s.yaml", project.key);
        }
    }
    DOC_EACH (route, doc_get(settings, "alerts")) {
        const char *project = doc_text(route, "project");
        if (!doc_get(projects, project)) {
            return error_set(
                error, ERROR_INPUT,
                "lab.yaml: alerts[%zu] names the project '%s', but there is no projects/%s.yaml",
                route_index, project, project);
        }
    }
    return check_listen(settings, error);
}

static const char EXAMPLES[] =
    "# A team or pool that is only named in `culprit lab enroll` has the defaults.\n"
    "# teams:\n"
    "#   jit:\n"
    "#     share: 3          # its weight when teams compete for a pool; default 1\n"
    "#     own_code: true    # may send its own commands, files and unpushed commits\n"
    "# pools:\n"
    "#   avx512:\n"
    "#     require: {os: linux, features: [avx512]}\n"
    "\n"
    "# Each file projects/NAME.yaml is a recipe, which users name with --project NAME:\n"
    "#   repo: https://example.com/widget.git\n"
    "#   build: make -j8\n"
    "#   bench: ./bench\n"
    "\n"
    "# The first route that matches an alert takes it.\n"
    "# alerts:\n"
    "#   - match: {repo: example/widget}\n"
    "#     project: widget\n"
    "#     pool: avx512\n"
    "#     team: jit\n";

static void add_address(const struct doc *addresses, const char *key, const char *meaning,
                        const char *example, struct buffer *out)
{
    const char *value = doc_text(addresses, key);
    /* YAML gives a meaning to the first character of `[::1]:80` and of `*:80`. */
    const char *quote = text_starts(value, "[") || text_starts(value, "*") ? "'" : "";
    buffer_format(out, "# %s\n%s%s: %s%s%s\n\n", meaning, value ? "" : "# ", key, quote,
                  value ? value : example, quote);
}

bool settings_write_starter(const char *lab_folder, const struct doc *addresses,
                            struct error *error)
{
    struct buffer text = {0};
    buffer_add_text(&text, "# A Culprit lab. After an edit, run `culprit lab check` and send "
                           "SIGHUP to `culprit lab serve`.\n"
                           "# docs/settings.md lists every key.\n\n");
    add_address(addresses, "listen", "Where agents and users connect.", "", &text);
    add_address(addresses, "address", "What new key files dial, if not the above.",
                "tcp://lab.example.com:7700", &text);
    add_address(addresses, "http", "Web pages, webhooks and metrics.", "127.0.0.1:8080", &text);
    buffer_add_text(&text, EXAMPLES);

    char *path = text_format("%s/lab.yaml", lab_folder);
    char *projects = text_format("%s/projects", lab_folder);
    bool ok = !files_exist(path) ||
              error_set(error, ERROR_INPUT, "%s is a lab already; edit %s to change it", lab_folder,
                        path);
    ok = ok && files_make_folder(projects, error) &&
         files_write(path, text.bytes, text.size, 0644, error);
    free(projects);
    free(path);
    buffer_clear(&text);
    return ok;
}
