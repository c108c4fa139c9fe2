#include "coordinator/cli/revisions.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/cli/console.h"
#include "coordinator/history/workspace.h"

/* Once, though one command may make several requests. */
static void warn_of_edits(struct workspace *workspace)
{
    static bool warned;
    if (warned) {
        return;
    }
    warned = true;
    if (workspace_has_edits(workspace)) {
        console_warn("uncommitted edits are not measured; commit them, or pin files with --with");
    }
}

static bool resolve_range(struct workspace *workspace, const struct doc *request,
                          struct commit_id *baseline, struct commit_id *compare,
                          struct error *error)
{
    struct revision_range range = {
        .baseline = doc_text(request, "baseline"),
        .compare = doc_text(request, "compare"),
        .merge_base = doc_flag(request, "merge_base"),
        .any_pair = doc_text_is(request, "kind", "compare"),
    };
    return workspace_resolve_range(workspace, range, baseline, compare, error);
}

static void pin(struct doc *request, const struct commit_id *baseline,
                const struct commit_id *compare)
{
    doc_set_text(request, "baseline", baseline->hex);
    doc_set_text(request, "compare", compare->hex);
    doc_remove(request, "merge_base");
}

bool revisions_pin_here(struct doc *request, const char *folder, char **root, struct error *error)
{
    struct workspace *workspace = workspace_open(folder, error);
    struct commit_id baseline;
    struct commit_id compare;
    bool ok = workspace && resolve_range(workspace, request, &baseline, &compare, error);
    if (ok) {
        pin(request, &baseline, &compare);
        warn_of_edits(workspace);
        *root = text_copy(workspace_root(workspace));
    }
    workspace_free(workspace);
    return ok;
}

static bool is_ours_alone(struct workspace *workspace, const char *revision)
{
    char *name = text_copy_part(revision, strcspn(revision, "~^"));
    char *remote = text_format("refs/remotes/%s", name);
    bool ours = text_equal(name, "HEAD") || text_ends(name, "_HEAD") || text_equal(name, "@") ||
                strstr(name, "@{") || text_starts(name, ":/") ||
                text_starts(name, "refs/remotes/") ||
                workspace_resolve(workspace, remote, &(struct commit_id){0}, &(struct error){0});
    free(remote);
    free(name);
    return ours;
}

static bool pin_if_ours(struct workspace *workspace, struct doc *request, const char *end,
                        struct error *error)
{
    struct commit_id commit;
    if (!is_ours_alone(workspace, doc_text(request, end))) {
        return true;
    }
    if (!workspace_resolve(workspace, doc_text(request, end), &commit, error)) {
        return false;
    }
    doc_set_text(request, end, commit.hex);
    warn_of_edits(workspace);
    return true;
}

static bool send_unpushed(struct session *session, struct workspace *workspace, struct doc *request,
                          struct error *error)
{
    struct commit_id baseline;
    struct commit_id compare;
    if (!resolve_range(workspace, request, &baseline, &compare, &(struct error){0})) {
        return true; /* The lab may know better, and otherwise says what is wrong. */
    }
    const char *pack = session_draft(session, error);
    bool written = false;
    if (!pack || !workspace_pack_unpushed(workspace, &baseline, &compare, pack, &written, error)) {
        return false;
    }
    if (!written) {
        return true;
    }
    console_note("Sending unpushed commits from %s", workspace_root(workspace));
    struct hash blob;
    if (!session_upload_draft(session, &blob, error)) {
        return false;
    }
    doc_set_text(request, "pack", blob.hex);
    pin(request, &baseline, &compare);
    warn_of_edits(workspace);
    return true;
}

bool revisions_pin_for_lab(struct session *session, struct doc *request, const char *folder,
                           struct error *error)
{
    const struct doc *about = session_about(session, error);
    if (!about) {
        return false;
    }
    struct workspace *workspace = workspace_open(folder ? folder : ".", error);
    if (!workspace) {
        return !folder;
    }
    bool ok = pin_if_ours(workspace, request, "baseline", error) &&
              pin_if_ours(workspace, request, "compare", error) &&
              (!doc_flag(about, "own_code") || send_unpushed(session, workspace, request, error));
    workspace_free(workspace);
    return ok;
}
