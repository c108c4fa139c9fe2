#include "agent/origins.h"

#include <string.h>

#include "agent/accesses.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    BLOCK_BYTES = 32 << 10,
    MAX_UNMATCHED = 200,
    MAX_TAIL_NAMES = 5,
};

/* By falling strength. Only the strongest is reported. */
enum finding {
    FINDING_INSTALLED,
    FINDING_WORK_TREE,
    FINDING_COPY,
    FINDING_SHARED,
    FINDING_PROGRAM,
    FINDING_NONE,
};

static const char *const FINDINGS[] = {"installed", "work-tree", "copy", "shared", "program"};

/* Folders of a project that an installation leaves out of a file's path. */
static const char *const SOURCE_FOLDERS[] = {"", "src/", "lib/", "python/"};
static const char *const OUTPUT_FOLDERS[] = {"",       "src/", "bin/",
                                             "build/", "out/", "target/release/"};

struct comparison {
    const struct origins_end *ends;
    char *work_tree;
    enum finding finding;
    const char *path;
    bool ran_own_code;
    struct doc *unmatched;
};

static bool have_equal_bytes(const char *one, const char *other)
{
    const char *paths[] = {one, other};
    struct file_status statuses[] = {files_status(one), files_status(other)};
    struct file files[2] = {0};
    char blocks[2][BLOCK_BYTES];
    size_t got[2] = {1, 1};
    struct error ignored;
    bool equal = statuses[0].size_bytes == statuses[1].size_bytes;
    for (int side = 0; side < 2; side++) {
        equal = equal && statuses[side].kind == FILE_REGULAR &&
                file_open(&files[side], paths[side], FILE_READ, &ignored);
    }
    while (equal && got[0] > 0) {
        equal = file_read(&files[0], -1, blocks[0], BLOCK_BYTES, &got[0], &ignored) &&
                file_read(&files[1], -1, blocks[1], BLOCK_BYTES, &got[1], &ignored) &&
                got[0] == got[1] && memcmp(blocks[0], blocks[1], got[0]) == 0;
    }
    file_close(&files[0]);
    file_close(&files[1]);
    return equal;
}

static bool equals_file_in(const char *path, const char *folder, const char *name)
{
    char *other = text_format("%s/%s", folder, name);
    bool equal = have_equal_bytes(path, other);
    free(other);
    return equal;
}

static bool has_file(const char *folder, const char *name)
{
    char *path = text_format("%s/%s", folder, name);
    bool found = files_status(path).kind == FILE_REGULAR;
    free(path);
    return found;
}

static bool is_machine_code(const char *folder, const char *name)
{
    char *path = files_path_from(folder, name);
    char start[5] = "";
    struct file file = {0};
    if (file_open(&file, path, FILE_READ, &(struct error){0})) {
        file_read(&file, 0, start, sizeof start - 1, &(size_t){0}, &(struct error){0});
    }
    file_close(&file);
    free(path);
    return text_equal(start, "\177ELF");
}

static bool differs(const struct comparison *comparison, const char *name)
{
    char *first = text_format("%s/%s", comparison->ends[0].folder, name);
    bool equal = equals_file_in(first, comparison->ends[1].folder, name);
    free(first);
    return !equal;
}

/* Whether both ends have their own, different versions of a file, and neither launch used them. */
static bool is_passed_over(const struct comparison *comparison, const char *name)
{
    for (int side = 0; side < 2; side++) {
        const struct origins_end *end = &comparison->ends[side];
        if (doc_get(doc_get(end->files, "own"), name) || !has_file(end->folder, name)) {
            return false;
        }
    }
    return differs(comparison, name);
}

static bool is_in_packages(const char *path)
{
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") ||
           strstr(path, "/node_modules/");
}

/* Other people's code that is kept in the work tree, as in a venv or a conda environment. */
static bool is_dependency(const char *work_tree, const char *path)
{
    bool found = is_in_packages(path);
    for (const char *slash = path + strlen(work_tree);
         !found && (slash = strchr(slash + 1, '/'));) {
        char *folder = text_copy_part(path, (size_t)(slash - path));
        found = has_file(folder, "pyvenv.cfg") || has_file(folder, "conda-meta/history");
        free(folder);
    }
    return found;
}

/* A like name alone proves little: the file must also equal one of the project's versions, or lie
 * at the top of a folder of packages. */
static bool copies(const struct comparison *comparison, const char *path, const char *tail,
                   const char *name)
{
    if (!is_passed_over(comparison, name)) {
        return false;
    }
    char *above = text_copy_part(path, (size_t)(tail - path));
    bool packaged = text_ends(above, "-packages/");
    free(above);
    return packaged ||
           (files_status(path).size_bytes > 0 &&
            (equals_file_in(path, comparison->ends[0].folder, name) ||
             equals_file_in(path, comparison->ends[1].folder, name) ||
             (comparison->work_tree && equals_file_in(path, comparison->work_tree, name))));
}

/* Whether a file elsewhere stands in for one of the project's, as after an earlier installation. */
static bool is_copy(const struct comparison *comparison, const char *path)
{
    bool found = false;
    const char *tail = path + strlen(path);
    for (int names = 1; !found && names <= MAX_TAIL_NAMES && tail > path + 1; names++) {
        for (tail--; tail > path && tail[-1] != '/'; tail--) {
        }
        for (size_t at = 0; !found && at < COUNT_OF(SOURCE_FOLDERS); at++) {
            char *name = text_format("%s%s", SOURCE_FOLDERS[at], tail);
            found = copies(comparison, path, tail, name);
            free(name);
        }
        for (size_t at = 0; !found && names == 1 && at < COUNT_OF(OUTPUT_FOLDERS); at++) {
            char *name = text_format("%s%s", OUTPUT_FOLDERS[at], tail);
            found = is_passed_over(comparison, name) && is_machine_code("", path) &&
                    is_machine_code(comparison->ends[0].folder, name);
            free(name);
        }
    }
    return found;
}

/* Whether the file no longer holds what this end's build would have it hold. A file that only the
 * earlier build wrote is a download that the later one found in place. */
static bool is_overwritten(const struct origins_end *end, const struct origins_end *other,
                           const char *path)
{
    const char *own = doc_text(doc_get(end->installed, "files"), path);
    const char *others = doc_text(doc_get(other->installed, "files"), path);
    return others && (own ? !text_equal(own, others)
                          : doc_integer(end->installed, "time_ms", INT64_MAX) <
                                doc_integer(other->installed, "time_ms", 0));
}

static enum finding judge(struct comparison *comparison, int side, const char *path, int64_t flags)
{
    const struct origins_end *other = &comparison->ends[!side];
    if (is_overwritten(&comparison->ends[side], other, path)) {
        return FINDING_INSTALLED;
    }
    const char *name = accesses_below(path, comparison->work_tree);
    bool is_projects =
        name && !text_starts(name, ".git/") && !is_dependency(comparison->work_tree, path);
    if (is_projects && is_passed_over(comparison, name)) {
        return FINDING_WORK_TREE;
    }
    if (is_projects && !has_file(comparison->ends[side].folder, name) &&
        doc_count(comparison->unmatched) < MAX_UNMATCHED) {
        doc_set_flag(comparison->unmatched, name, true);
    }
    if (comparison->finding > FINDING_COPY && is_copy(comparison, path)) {
        return FINDING_COPY;
    }
    int64_t others_flags = doc_integer(doc_get(other->files, "outside"), path, 0);
    if (flags & ACCESS_RUN && others_flags & ACCESS_WRITE) {
        return FINDING_SHARED;
    }
    return is_projects && !comparison->ran_own_code && is_machine_code("", path) ? FINDING_PROGRAM
                                                                                 : FINDING_NONE;
}

/* Gives the first file by name that a launch read in its own folder and that differs. */
static const char *compare_own(struct comparison *comparison)
{
    const char *differing = NULL;
    for (int side = 0; side < 2; side++) {
        const struct origins_end *end = &comparison->ends[side];
        DOC_EACH_MEMBER (file, doc_get(end->files, "own")) {
            comparison->ran_own_code =
                comparison->ran_own_code || is_machine_code(end->folder, file.key);
            if (!(doc_as_integer(file.value, 0) & ACCESS_WRITE) &&
                (!differing || strcmp(file.key, differing) < 0) && differs(comparison, file.key)) {
                differing = file.key;
            }
        }
    }
    return differing;
}

struct doc *origins_compare(const struct origins_end ends[2], const char *work_tree)
{
    struct comparison comparison = {
        .ends = ends,
        .work_tree = work_tree ? files_real_path(work_tree) : NULL,
        .finding = FINDING_NONE,
        .unmatched = doc_new_map(),
    };
    struct doc *answer = doc_new_map();
    doc_set_text(answer, "differing", compare_own(&comparison));
    for (int side = 0; side < 2; side++) {
        DOC_EACH_MEMBER (file, doc_get(ends[side].files, "outside")) {
            /* What a launch writes itself is a log, a lock or its own output. */
            int64_t flags = doc_as_integer(file.value, 0);
            enum finding finding =
                flags & ACCESS_WRITE ? FINDING_NONE : judge(&comparison, side, file.key, flags);
            if (finding < comparison.finding) {
                comparison.finding = finding;
                comparison.path = file.key;
            }
        }
    }
    if (comparison.finding != FINDING_NONE) {
        doc_set_text(answer, "finding", FINDINGS[comparison.finding]);
        doc_set_text(answer, "path", comparison.path);
    }
    doc_set_take(answer, "work_tree_files", doc_sorted_keys(comparison.unmatched));
    doc_free(comparison.unmatched);
    free(comparison.work_tree);
    return answer;
}
