#include "common/archive_contents.h"

#include <inttypes.h>
#include <string.h>

#include "common/glob.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/quantity.h"
#include "common/text.h"

enum {
    MAX_LINK_HOPS = 40 /* As in Linux. */
};

struct choice {
    struct archive_contents *contents;
    const char *folder; /* Name of the folder being listed. */
    bool matched;
};

static bool add(struct choice choice, const char *source, const char *name, bool follow,
                struct error *error);

bool archive_within_limits(struct archive_limits limits, int64_t entries, int64_t size_bytes,
                           struct error *error)
{
    if (entries > limits.entries) {
        return error_set(error, ERROR_INPUT, "more files than the limit of %" PRId64,
                         limits.entries);
    }
    if (size_bytes > limits.size_bytes) {
        return error_set(error, ERROR_INPUT, "the files are larger than the limit of %s",
                         quantity_size(limits.size_bytes).text);
    }
    return !limits.interrupted || !limits.interrupted() ||
           error_set(error, ERROR_STALE, "interrupted");
}

bool archive_check_name(const char *name, struct error *error)
{
    int depth = 0;
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        depth++;
    }
    if (depth > ARCHIVE_MAX_DEPTH) {
        return error_set(error, ERROR_INPUT, "'%.100s...' lies deeper than the limit of %d folders",
                         name, ARCHIVE_MAX_DEPTH);
    }
    return strlen(name) <= ARCHIVE_MAX_NAME_BYTES ||
           error_set(error, ERROR_INPUT,
                     "the path '%.100s...' is longer than the limit of %d bytes", name,
                     ARCHIVE_MAX_NAME_BYTES);
}

/* The part of an absolute path that lies inside the root, or NULL. */
static const char *inside(const char *root, const char *path)
{
    if (!root || !text_starts(path, root)) {
        return NULL;
    }
    path += strlen(root);
    return *path == '/' ? path + 1 : *path ? NULL : ".";
}

/* An absolute link into the tree would lead nowhere once the tree has moved. */
static char *movable_target(const char *root, const char *source, const char *name)
{
    char *target = metadata_read_link(source);
    const char *inner = inside(root, target);
    if (!inner) {
        return target;
    }
    struct buffer relative = {0};
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        buffer_add_text(&relative, "../");
    }
    buffer_add_text(&relative, inner);
    free(target);
    return buffer_release(&relative);
}

static bool add_child(const char *path, const char *name, void *context, struct error *error)
{
    const struct choice *choice = context;
    if (text_equal(name, ".git")) {
        return true;
    }
    char *full_name = text_format("%s%s%s", choice->folder, *choice->folder ? "/" : "", name);
    bool ok = add(*choice, path, full_name, false, error);
    free(full_name);
    return ok;
}

static bool add(struct choice choice, const char *source, const char *name, bool follow,
                struct error *error)
{
    if (!archive_check_name(name, error)) {
        return false;
    }
    struct archive_contents *contents = choice.contents;
    struct file_status status = follow ? files_status(source) : files_link_status(source);
    size_t known_kind = 0;
    if (status.kind == FILE_ABSENT || status.kind == FILE_SPECIAL ||
        table_get_index(&contents->kinds_by_name, name, &known_kind)) {
        return true;
    }
    if (*name) {
        table_put_index(&contents->kinds_by_name, name, status.kind);
        status.size_bytes = status.kind == FILE_REGULAR ? status.size_bytes : 0;
        contents->size_bytes += status.size_bytes;
        *MEMORY_APPEND(contents->entries, contents->count, contents->capacity) =
            (struct packed_entry){
                .name = text_copy(name),
                .source = contents->root ? NULL : text_copy(source),
                .link_target =
                    status.kind == FILE_LINK ? movable_target(contents->root, source, name) : NULL,
                .status = status,
            };
    }
    choice.folder = name;
    return archive_within_limits(contents->limits, (int64_t)contents->count, contents->size_bytes,
                                 error) &&
           (status.kind != FILE_FOLDER || files_each(source, add_child, &choice, error));
}

/* The name, within the tree, that a link points at; NULL if it points outside. */
static char *name_of_target(const char *root, const char *source, const char *name)
{
    char *target = movable_target(root, source, name);
    char *joined = target && *target != '/' ? text_format("%s/../%s", name, target) : NULL;
    char *target_name = joined ? glob_normalize(joined) : NULL;
    free(joined);
    free(target);
    return target_name;
}

static bool is_same_file(const char *left, const char *right)
{
    char *real_left = files_real_path(left);
    char *real_right = files_real_path(right);
    bool same = text_equal(real_left, real_right);
    free(real_right);
    free(real_left);
    return same;
}

/* A link that leaves the tree is replaced by its target, which the next build may overwrite. So is
 * one whose `..` follows a linked folder, and so does not lead where it seems to. */
static bool add_with_targets(struct choice choice, const char *path, const char *name, int hops,
                             struct error *error)
{
    const char *root = choice.contents->root;
    char *target_name = name_of_target(root, path, name);
    char *target = target_name ? text_format("%s/%s", root, target_name) : NULL;
    bool stays_link = target && hops < MAX_LINK_HOPS && is_same_file(path, target);
    bool ok = (!stays_link || add_with_targets(choice, target, target_name, hops + 1, error)) &&
              add(choice, path, name, !stays_link, error);
    free(target);
    free(target_name);
    return ok;
}

static bool add_match(const char *path, const char *name, void *context, struct error *error)
{
    struct choice *choice = context;
    if (!files_exist(path)) {
        return true;
    }
    choice->matched = true;
    char *real = choice->contents->limits.confined ? files_real_path(path) : NULL;
    bool escapes = choice->contents->limits.confined && !inside(choice->contents->root, real);
    free(real);
    if (escapes) {
        return error_set(error, ERROR_INPUT,
                         "'%s' leads out of the checkout, which this agent does not follow; have "
                         "the build copy it in",
                         name);
    }
    return add_with_targets(*choice, path, name, 0, error);
}

static bool add_pattern(struct choice choice, const char *pattern, struct error *error)
{
    char *clean = pattern ? glob_normalize(pattern) : NULL;
    if (!clean) {
        return error_set(error, ERROR_INPUT, "'%s' is not a relative path inside the checkout",
                         pattern ? pattern : "");
    }
    bool ok = glob_each(choice.contents->root, clean, add_match, &choice, error);
    free(clean);
    return ok && (choice.matched || error_set(error, ERROR_INPUT, "nothing matches '%s'", pattern));
}

static bool lies_behind_link(const struct archive_contents *contents, const char *name)
{
    bool behind = false;
    for (const char *slash = name; !behind && (slash = strchr(slash, '/')); slash++) {
        char *parent = text_copy_part(name, (size_t)(slash - name));
        size_t kind = 0;
        behind = table_get_index(&contents->kinds_by_name, parent, &kind) && kind == FILE_LINK;
        free(parent);
    }
    return behind;
}

static void clear_entry(struct packed_entry *entry)
{
    free(entry->name);
    free(entry->source);
    free(entry->link_target);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct packed_entry *)left)->name,
                  ((const struct packed_entry *)right)->name);
}

/* What is named through a packed link is reached through it, and may not be unpacked there. */
static void finish(struct archive_contents *contents)
{
    size_t kept = 0;
    for (size_t i = 0; i < contents->count; i++) {
        if (lies_behind_link(contents, contents->entries[i].name)) {
            clear_entry(&contents->entries[i]);
        } else {
            contents->entries[kept++] = contents->entries[i];
        }
    }
    contents->count = kept;
    if (kept > 0) {
        qsort(contents->entries, kept, sizeof *contents->entries, by_name);
    }
}

bool archive_contents_of_tree(struct archive_contents *contents, const char *root,
                              const struct doc *patterns, struct error *error)
{
    contents->root = files_real_path(root);
    if (!contents->root) {
        return error_set(error, ERROR_INPUT, "%s does not exist", root);
    }
    struct choice choice = {.contents = contents};
    bool ok = doc_count(patterns) > 0 || add(choice, contents->root, "", true, error);
    DOC_EACH (pattern, patterns) {
        ok = ok && add_pattern(choice, doc_as_text(pattern), error);
    }
    finish(contents);
    return ok;
}

bool archive_contents_of_members(struct archive_contents *contents,
                                 const struct archive_member *members, size_t count,
                                 struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        enum file_kind kind = files_status(members[i].source).kind;
        char *name = glob_normalize(members[i].name);
        if (kind != FILE_REGULAR && kind != FILE_FOLDER) {
            ok = error_set(error, ERROR_INPUT, "%s is not a file or folder", members[i].source);
        } else if (!name || (!*name && kind != FILE_FOLDER)) {
            ok = error_set(error, ERROR_INPUT, "'%s' is not a relative path inside the checkout",
                           members[i].name);
        } else {
            ok = add((struct choice){.contents = contents}, members[i].source, name, true, error);
        }
        free(name);
    }
    finish(contents);
    return ok;
}

char *archive_contents_source(const struct archive_contents *contents,
                              const struct packed_entry *entry)
{
    return contents->root ? text_format("%s/%s", contents->root, entry->name)
                          : text_copy(entry->source);
}

void archive_contents_clear(struct archive_contents *contents)
{
    for (size_t i = 0; i < contents->count; i++) {
        clear_entry(&contents->entries[i]);
    }
    free(contents->entries);
    free(contents->root);
    table_clear(&contents->kinds_by_name, NULL);
    *contents = (struct archive_contents){0};
}
