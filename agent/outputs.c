#include "agent/outputs.h"

#include <string.h>

#include "agent/platform/platform.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"

/* Before its bytes are read, so that memory stays within the limit too. */
static bool count_output(struct outputs *outputs, const char *name, int64_t size_bytes,
                         struct error *error)
{
    outputs->size_bytes += (size_t)size_bytes;
    outputs->name_bytes += strlen(name);
    if (outputs->size_bytes > OUTPUTS_MAX_LAUNCH_BYTES) {
        return error_set(error, ERROR_INPUT,
                         "the launch's results are larger than the limit of %d MiB; name fewer "
                         "files in `results`",
                         OUTPUTS_MAX_LAUNCH_BYTES >> 20);
    }
    return (doc_count(outputs->list) < OUTPUTS_MAX_FILES &&
            outputs->name_bytes <= OUTPUTS_MAX_NAME_BYTES) ||
           error_set(error, ERROR_INPUT,
                     "the launch's results pass the limit of %d files, or of %d MiB for their "
                     "names; name fewer files in `results`",
                     OUTPUTS_MAX_FILES, OUTPUTS_MAX_NAME_BYTES >> 20);
}

/* Lists what was added to the data since `start`. */
static void list_output(struct outputs *outputs, const char *name, size_t start)
{
    size_t size = outputs->data->size - start;
    struct doc *output = doc_add_map(outputs->list);
    doc_set_text(output, "name", name);
    doc_set_integer(output, "offset", (int64_t)(outputs->data_offset + start));
    doc_set_integer(output, "size", (int64_t)size);
}

bool outputs_add_stdout(struct outputs *outputs, const char *name, const struct buffer *bytes,
                        struct error *error)
{
    if (!count_output(outputs, name, (int64_t)bytes->size, error)) {
        return false;
    }
    size_t start = outputs->data->size;
    buffer_add(outputs->data, buffer_text(bytes), bytes->size);
    list_output(outputs, name, start);
    return true;
}

/* The agent may read what the command may not, so a link must not lead it out of the folder. */
static bool is_inside(const struct outputs *outputs, const char *path)
{
    char *root = files_real_path(outputs->folder);
    char *real = files_real_path(path);
    bool inside = root && text_starts(real, root) &&
                  (!real[strlen(root)] || strchr(SYSTEM_SLASHES, real[strlen(root)]));
    free(real);
    free(root);
    return inside;
}

static bool note_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct outputs *outputs = context;
    struct file_status status = files_link_status(path);
    if (!table_get(&outputs->before, path)) {
        table_put(&outputs->before, path, memory_copy(&status, sizeof status));
    }
    return status.kind != FILE_FOLDER || files_each(path, note_entry, outputs, error);
}

static bool is_picture(const char *path)
{
    return text_ends(path, ".html") || text_ends(path, ".svg") || text_ends(path, ".png");
}

static bool add_file(struct outputs *outputs, const char *path, int64_t size_bytes,
                     struct error *error)
{
    const char *name = path + strlen(outputs->folder) + 1;
    size_t start = outputs->data->size;
    if (!count_output(outputs, name, size_bytes, error) ||
        !files_read(path, (size_t)size_bytes, outputs->data, error)) {
        return false;
    }
    list_output(outputs, name, start);
    return true;
}

static bool take_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct outputs *outputs = context;
    const struct file_status *before = table_get(&outputs->before, path);
    struct file_status status = files_link_status(path);
    if (status.kind == FILE_FOLDER) {
        return files_each(path, take_entry, outputs, error) &&
               (before || platform_remove(path, error));
    }
    if (status.kind != FILE_REGULAR || (before && before->modified_ns == status.modified_ns &&
                                        before->size_bytes == status.size_bytes)) {
        return true;
    }
    return (is_picture(path) || add_file(outputs, path, status.size_bytes, error)) &&
           platform_remove(path, error);
}

static bool note_match(const char *path, const char *name, void *outputs, struct error *error)
{
    return !is_inside(outputs, path) || note_entry(path, name, outputs, error);
}

static bool take_match(const char *path, const char *name, void *outputs, struct error *error)
{
    return !is_inside(outputs, path) || take_entry(path, name, outputs, error);
}

static bool visit_matches(struct outputs *outputs, files_visitor *visit, struct error *error)
{
    char *pattern = glob_normalize(outputs->pattern);
    bool ok = pattern ? glob_each(outputs->folder, pattern, visit, outputs, error)
                      : error_set(error, ERROR_INPUT,
                                  "`results` must lie inside the launch's folder, unlike '%s'",
                                  outputs->pattern);
    free(pattern);
    return ok;
}

bool outputs_survey(struct outputs *outputs, struct error *error)
{
    outputs_clear(outputs);
    return !outputs->pattern || visit_matches(outputs, note_match, error);
}

bool outputs_collect_files(struct outputs *outputs, struct error *error)
{
    size_t count = doc_count(outputs->list);
    return visit_matches(outputs, take_match, error) &&
           (doc_count(outputs->list) > count ||
            error_set(error, ERROR_INPUT, "the launch wrote nothing at '%s', which `results` names",
                      outputs->pattern));
}

void outputs_drop(struct outputs *outputs)
{
    for (size_t count = doc_count(outputs->list); count > 0; count--) {
        int64_t offset = doc_integer(doc_at(outputs->list, count - 1), "offset", 0);
        buffer_truncate(outputs->data, (size_t)offset - outputs->data_offset);
        doc_remove_at(outputs->list, count - 1);
    }
}

void outputs_clear(struct outputs *outputs)
{
    table_clear(&outputs->before, free);
}
