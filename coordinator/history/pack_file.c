#include "coordinator/history/pack_file.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    CHUNK_BYTES = 256 << 10
};

struct output {
    struct file file;
    struct buffer waiting; /* libgit2 hands over a few bytes at a time. */
    struct error *error;
    bool failed;
};

static bool flush(struct output *output)
{
    output->failed =
        !file_write(&output->file, -1, output->waiting.bytes, output->waiting.size, output->error);
    buffer_truncate(&output->waiting, 0);
    return !output->failed;
}

static int write_part(void *bytes, size_t size, void *context)
{
    struct output *output = context;
    buffer_add(&output->waiting, bytes, size);
    return output->waiting.size < CHUNK_BYTES || flush(output) ? 0 : -1;
}

bool pack_file_write(git_packbuilder *builder, const char *path, struct error *error)
{
    struct output output = {.error = error};
    if (!file_open(&output.file, path, FILE_CREATE, error)) {
        return false;
    }
    int result = git_packbuilder_foreach(builder, write_part, &output);
    bool ok = !output.failed && repo_ok(result, "write a pack", error) && flush(&output);
    buffer_clear(&output.waiting);
    file_close(&output.file);
    return ok;
}

static bool refuse_pack(struct error *error)
{
    return error_set(error, ERROR_INPUT,
                     "the lab cannot use your unpushed commits (%s); they must build on commits "
                     "that the project has, so fetch from it and rebase, or push them",
                     repo_last_error());
}

static bool feed(git_indexer *indexer, struct file *file, struct error *error)
{
    git_indexer_progress progress = {0};
    char *chunk = memory_new(CHUNK_BYTES);
    bool ok = true;
    for (size_t got = CHUNK_BYTES; ok && got == CHUNK_BYTES;) {
        ok = file_read(file, -1, chunk, CHUNK_BYTES, &got, error) &&
             (git_indexer_append(indexer, chunk, got, &progress) == 0 || refuse_pack(error));
    }
    free(chunk);
    return ok && (git_indexer_commit(indexer, &progress) == 0 || refuse_pack(error));
}

bool pack_file_import(git_repository *repository, const char *path, struct error *error)
{
    const char *doing = "store the unpushed commits";
    git_indexer_options options;
    git_indexer_options_init(&options, GIT_INDEXER_OPTIONS_VERSION);
    options.verify = 1;
    char *folder = text_format("%sobjects/pack", git_repository_path(repository));
    struct file file = {0};
    git_odb *objects = NULL;
    git_indexer *indexer = NULL;
    bool ok = file_open(&file, path, FILE_READ, error) &&
              repo_ok(git_repository_odb(&objects, repository), doing, error) &&
              repo_ok(git_indexer_new(&indexer, folder, 0, objects, &options), doing, error) &&
              feed(indexer, &file, error) && repo_ok(git_odb_refresh(objects), doing, error);
    git_indexer_free(indexer);
    git_odb_free(objects);
    file_close(&file);
    free(folder);
    return ok;
}
