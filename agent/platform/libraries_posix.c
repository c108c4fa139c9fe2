/* A program that finds its library by an absolute rpath would otherwise load whichever build
 * stands in that checkout at the moment, or fall back on the system's copy without a word. */
#include <string.h>
#include <sys/mman.h>

#include "agent/platform/elf.h"
#include "agent/platform/platform.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/metadata.h"
#include "common/table.h"
#include "common/text.h"

struct program {
    const char *path;
    struct file_status status;
    const char *bytes;
    struct elf_link links[ELF_MAX_LINKS];
    size_t count;
};

struct walk {
    const char *root;
    bool (*visit)(struct walk *walk, const struct program *program, struct error *error);
    const char *checkout_name;
    struct doc *artifacts;
    struct table seen;
};

static bool visit_program(struct walk *walk, const char *path, struct file_status status,
                          struct error *error)
{
    struct file file = {0};
    if (!file_open(&file, path, FILE_READ, error)) {
        return false;
    }
    size_t size = (size_t)status.size_bytes;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
    file_close(&file);
    if (bytes == MAP_FAILED) {
        return error_set(error, ERROR_MACHINE, "cannot map %s into memory", path);
    }
    struct program program = {.path = path, .status = status, .bytes = bytes};
    program.count = elf_read_links(bytes, size, program.links);
    bool ok = walk->visit(walk, &program, error);
    munmap(bytes, size);
    return ok;
}

static bool visit_entry(const char *path, const char *name, void *walk, struct error *error)
{
    struct file_status status = files_link_status(path);
    if (status.kind == FILE_FOLDER) {
        return files_each(path, visit_entry, walk, error);
    }
    return status.kind != FILE_REGULAR || status.size_bytes == 0 ||
           !(status.executable || strstr(name, ".so")) || visit_program(walk, path, status, error);
}

/* The folder at the start of a search path, with $ORIGIN filled in. The caller frees it. */
static char *first_folder(const char *search_path, const struct program *program)
{
    size_t skipped = text_starts(search_path, "$ORIGIN")     ? strlen("$ORIGIN")
                     : text_starts(search_path, "${ORIGIN}") ? strlen("${ORIGIN}")
                                                             : 0;
    int origin_size = skipped ? (int)(strrchr(program->path, '/') - program->path) : 0;
    return text_format("%.*s%.*s", origin_size, program->path,
                       (int)strcspn(search_path + skipped, ":"), search_path + skipped);
}

static const char *next_folder(const char *search_path)
{
    const char *colon = strchr(search_path, ':');
    return colon ? colon + 1 : NULL;
}

static void add_if_built(struct walk *walk, const char *library)
{
    size_t root_size = strlen(walk->root);
    char *name = text_starts(library, walk->root) && library[root_size] == '/'
                     ? glob_normalize(library + root_size + strspn(library + root_size, "/"))
                     : NULL;
    if (name && files_status(library).kind == FILE_REGULAR && !table_get(&walk->seen, name)) {
        table_put(&walk->seen, name, walk);
        doc_add_text(walk->artifacts, name);
    }
    free(name);
}

static void search_folders(struct walk *walk, const struct program *program, const char *folders)
{
    for (; folders; folders = next_folder(folders)) {
        char *folder = first_folder(folders, program);
        for (size_t at = 0; at < program->count; at++) {
            char *library = text_format("%s/%s", folder, program->links[at].text);
            add_if_built(walk, library);
            free(library);
        }
        free(folder);
    }
}

static bool add_needed(struct walk *walk, const struct program *program, struct error *error)
{
    (void)error;
    for (size_t at = 0; at < program->count; at++) {
        if (program->links[at].is_search_path) {
            search_folders(walk, program, program->links[at].text);
        } else {
            add_if_built(walk, program->links[at].text);
        }
    }
    return true;
}

static bool visit_match(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    const struct walk *walk = context;
    char *real = files_real_path(path);
    bool ok = !text_starts(real, walk->root) || visit_entry(real, real, context, error);
    free(real);
    return ok;
}

bool platform_add_libraries(const char *checkout, struct doc *artifacts, struct error *error)
{
    struct walk walk = {.root = checkout, .visit = add_needed, .artifacts = artifacts};
    bool ok = true;
    /* The list grows meanwhile, so the libraries' own libraries are found too. */
    DOC_EACH (artifact, artifacts) {
        char *pattern = doc_as_text(artifact) ? glob_normalize(doc_as_text(artifact)) : NULL;
        ok = ok && (!pattern || glob_each(checkout, pattern, visit_match, &walk, error));
        free(pattern);
    }
    table_clear(&walk.seen, NULL);
    return ok;
}

/* Overwrites a checkout's path with "$ORIGIN/../..////". Keeping the length spares every other
 * byte, including texts that share this one's end. */
static bool redirect(const struct walk *walk, const struct program *program, const char *folder,
                     struct error *error)
{
    const char *name = strstr(folder, walk->checkout_name);
    size_t size = name ? (size_t)(name - folder) + strlen(walk->checkout_name) : 0;
    if (!name || *folder != '/' || size > strcspn(folder, ":") || !strchr("/:", folder[size])) {
        return true;
    }
    struct buffer text = {0};
    buffer_add_text(&text, "$ORIGIN");
    for (const char *slash = program->path + strlen(walk->root);
         (slash = strchr(slash + 1, '/'));) {
        buffer_add_text(&text, "/..");
    }
    while (text.size < size) {
        buffer_add_char(&text, '/');
    }
    struct file file = {0};
    bool ok = text.size > size ||
              (file_open(&file, program->path, FILE_UPDATE, error) &&
               file_write(&file, folder - program->bytes, text.bytes, size, error) &&
               metadata_set_modified(program->path, program->status.modified_ns, error));
    file_close(&file);
    buffer_clear(&text);
    return ok;
}

static bool redirect_all(struct walk *walk, const struct program *program, struct error *error)
{
    bool ok = true;
    for (size_t at = 0; at < program->count; at++) {
        for (const char *rest = program->links[at].text; ok && rest; rest = next_folder(rest)) {
            ok = redirect(walk, program, rest, error);
        }
    }
    return ok;
}

bool platform_redirect_libraries(const char *folder, const char *checkout_name, struct error *error)
{
    struct walk walk = {.root = folder, .visit = redirect_all, .checkout_name = checkout_name};
    return files_each(folder, visit_entry, &walk, error);
}
