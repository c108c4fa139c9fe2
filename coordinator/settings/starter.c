#include "coordinator/settings/starter.h"

#include <stdlib.h>

#include "common/files.h"
#include "common/text.h"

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

bool starter_write(const char *lab_folder, const struct doc *addresses, struct error *error)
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
