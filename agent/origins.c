#include <string.h>

#include "agent/accesses.h"
#include "agent/run.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    BLOCK_BYTES = 32 << 10,
    MAX_UNMATCHED = 200,
};

/* Findings, strongest first. Only the strongest is reported. */
enum finding {
    FINDING_INSTALLED,
    FINDING_WORK_TREE,
    FINDING_COPY,
    FINDING_SHARED,
    FINDING_PROGRAM,
    FINDING_ELSEWHERE,
    FINDING_NONE,
};

static const char *const FINDINGS[] = {"installed", "work-tree", "copy",
                                       "shared",    "program",   "elsewhere"};

/* Folders of a project that an installation leaves out of a file's path. */
static const char *const SOURCE_FOLDERS[] = {"", "src/", "lib/", "python/"};

/* Where the system keeps its own tools. */
static const char *const SYSTEM_FOLDERS[] = {"/bin/",      "/sbin/",   "/lib",        "/usr/bin/",
                                             "/usr/sbin/", "/usr/lib", "/nix/store/", "/snap/"};
static const char *const TOOLS[] = {"python*", "pypy*", "node", "deno",     "bun", "ruby*",
                                    "perl*",   "php*",  "lua*", "java",     "sh",  "bash",
                                    "dash",    "zsh",   "*awk", "valgrind*"};

struct comparison {
    const struct origins_end *ends;
    char *work_tree;
    enum finding finding;
    const char *path;
    bool ran_own_code;
    const char *differing;
    struct doc *unmatched;
    struct doc *namesakes; /* From the base name of a file used outside the folder to the project's
                              files of that name. */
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

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool add_namesakes(const char *path, const char *name, void *context, struct error *error)
{
    struct comparison *comparison = context;
    if (files_link_status(path).kind == FILE_FOLDER) {
        files_each(path, add_namesakes, comparison, error);
    } else if (doc_get(comparison->namesakes, name)) {
        const char *own = accesses_below(path, comparison->ends[0].folder);
        if (is_passed_over(comparison, own)) {
            doc_add_text(doc_get(comparison->namesakes, name), own);
        }
    }
    return true;
}

static void find_namesakes(struct comparison *comparison)
{
    for (int side = 0; side < 2; side++) {
        DOC_EACH_MEMBER (file, doc_get(comparison->ends[side].files, "outside")) {
            doc_set_list(comparison->namesakes, last_name(file.key));
        }
    }
    files_each(comparison->ends[0].folder, add_namesakes, comparison, &(struct error){0});
}

/* Whether `path` is where the project's file `name` would be in another clone of the project, or
 * once installed as a package. */
static bool is_in_place_of(const char *path, const char *name)
{
    bool found = false;
    for (size_t at = 0; !found && at < COUNT_OF(SOURCE_FOLDERS); at++) {
        const char *tail =
            text_starts(name, SOURCE_FOLDERS[at]) ? name + strlen(SOURCE_FOLDERS[at]) : NULL;
        if (tail && text_ends(path, tail)) {
            char *above = text_copy_part(path, strlen(path) - strlen(tail));
            char *git = text_format("%s.git", above);
            found = text_ends(above, "-packages/") ||
                    (at == 0 && text_ends(above, "/") && files_exist(git));
            free(git);
            free(above);
        }
    }
    return found;
}

/* Whether a file elsewhere stands in for one of the project's, as after an earlier installation.
 * The same name alone proves little, except among compiled programs and libraries. */
static bool is_copy(const struct comparison *comparison, const char *path)
{
    const struct origins_end *ends = comparison->ends;
    DOC_EACH (namesake, doc_get(comparison->namesakes, last_name(path))) {
        const char *name = doc_as_text(namesake);
        if (is_in_place_of(path, name) ||
            (is_machine_code("", path) && is_machine_code(ends[0].folder, name)) ||
            (files_status(path).size_bytes > 0 &&
             (equals_file_in(path, ends[0].folder, name) ||
              equals_file_in(path, ends[1].folder, name) ||
              (comparison->work_tree && equals_file_in(path, comparison->work_tree, name))))) {
            return true;
        }
    }
    return false;
}

/* A compiled program that is neither the system's nor an interpreter. */
static bool is_users_program(const char *path)
{
    bool known = text_starts_with_any(path, SYSTEM_FOLDERS, COUNT_OF(SYSTEM_FOLDERS));
    for (size_t at = 0; at < COUNT_OF(TOOLS); at++) {
        known |= text_glob(TOOLS[at], last_name(path));
    }
    return !known && is_machine_code("", path);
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
    /* A launch that shows its own code may well have fetched a tool into a cache. */
    bool is_tool = comparison->differing && strstr(path, "/.cache/");
    if (others_flags & ACCESS_WRITE && !is_tool &&
        (flags & ACCESS_RUN || is_machine_code("", path))) {
        return FINDING_SHARED;
    }
    if (is_projects && !comparison->ran_own_code && is_machine_code("", path)) {
        return FINDING_PROGRAM;
    }
    bool opened_own = doc_count(doc_get(comparison->ends[side].files, "own")) > 0 ||
                      doc_count(doc_get(other->files, "own")) > 0;
    return !opened_own && flags & ACCESS_RUN && is_users_program(path) ? FINDING_ELSEWHERE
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
        .namesakes = doc_new_map(),
    };
    find_namesakes(&comparison);
    struct doc *answer = doc_new_map();
    comparison.differing = compare_own(&comparison);
    doc_set_text(answer, "differing", comparison.differing);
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
    doc_free(comparison.namesakes);
    free(comparison.work_tree);
    return answer;
}
