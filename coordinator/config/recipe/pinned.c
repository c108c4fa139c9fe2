/* The files of `with`, and where in a checkout each one lands. The command line adds
 * `work_tree` to the recipe: the top of the user's clone. */
#include <string.h>

#include "common/archive.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"

/* A path from outside the base folder has no relative path to keep, so it lands at the top. */
static char *place_in_checkout(const char *path, const char *base_folder)
{
    char *base = files_real_path(base_folder);
    bool inside = base && text_starts(path, base) && path[strlen(base)] == '/';
    char *name = glob_normalize(inside ? path + strlen(base) + 1 : path);
    free(base);
    if (name) {
        return name;
    }
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/') {
        end--;
    }
    size_t start = end;
    while (start > 0 && path[start - 1] != '/') {
        start--;
    }
    char *last = text_copy_part(path + start, end - start);
    name = glob_normalize(last);
    free(last);
    return name;
}

/* The place that the path has in the user's work tree; NULL if it lies outside, or is the top. */
static char *place_in_work_tree(const char *path, const char *work_tree)
{
    /* A link is pinned under its own name. */
    const char *slash = files_link_status(path).kind == FILE_LINK ? strrchr(path, '/') : NULL;
    char *folder = slash ? text_copy_part(path, (size_t)(slash - path)) : text_copy(path);
    char *real = files_real_path(folder);
    char *whole = text_format("%s%s", real ? real : "", slash ? slash : "");
    char *top = work_tree ? files_real_path(work_tree) : NULL;
    bool inside = top && text_starts(whole, top) && whole[strlen(top)] == '/';
    char *name = inside ? text_copy(whole + strlen(top) + 1) : NULL;
    free(top);
    free(whole);
    free(real);
    free(folder);
    return name;
}

/* `sources` maps each place in the checkout to the file that goes there. */
static bool add_place(struct doc *sources, const char *name, const char *source,
                      struct error *error)
{
    if (doc_get(sources, name) && !doc_text_is(sources, name, source)) {
        return error_set(error, ERROR_INPUT, "with: %s and %s would both become %s",
                         doc_text(sources, name), source, name);
    }
    doc_set_text(sources, name, source);
    return true;
}

/* A file of the user's work tree always replaces that file of the checkout, or each commit would
 * run its own version. A recipe's paths also land as they are written, from the top. */
static bool add_source(struct doc *sources, const char *path, const char *base_folder,
                       const char *work_tree, struct error *error)
{
    bool typed = text_equal(base_folder, ".");
    char *joined = files_path_from(base_folder, path);
    char *source = files_real_path(joined);
    char *own = place_in_work_tree(joined, work_tree);
    char *name = own && typed ? text_copy(own) : place_in_checkout(path, base_folder);
    bool ok = false;
    if (!source) {
        error_fill(error, ERROR_INPUT, "with: %s does not exist", typed ? path : joined);
    } else if (!name || !*name) {
        error_fill(error, ERROR_INPUT,
                   "with: '%s' would cover the whole checkout; name the files or folders in it",
                   path);
    } else {
        ok = add_place(sources, name, source, error) &&
             (!own || add_place(sources, own, source, error));
    }
    free(name);
    free(own);
    free(source);
    free(joined);
    return ok;
}

static bool pack(const struct doc *sources, const char *archive_path, struct error *error)
{
    struct archive_member *members = memory_array(doc_count(sources), sizeof *members);
    size_t count = 0;
    DOC_EACH_MEMBER (member, sources) {
        members[count++] = (struct archive_member){doc_as_text(member.value), member.key};
    }
    struct file out = {0};
    bool ok = file_open(&out, archive_path, FILE_CREATE, error) &&
              archive_pack_members(members, count, ARCHIVE_LIMITS, &out, &(struct hash){0}, error);
    file_close(&out);
    free(members);
    return ok || error_wrap(error, "with");
}

bool recipe_pin_files(const struct doc *resolved, const char *base_folder, const char *archive_path,
                      struct error *error)
{
    struct doc *sources = doc_new_map();
    bool ok = true;
    DOC_EACH (path, doc_get(resolved, "with")) {
        ok = ok && add_source(sources, doc_as_text(path), base_folder,
                              doc_text(resolved, "work_tree"), error);
    }
    ok = ok && pack(sources, archive_path, error);
    doc_free(sources);
    return ok;
}
