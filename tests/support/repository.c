#include "tests/support/repository.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/buffer.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"

enum {
    FIRST_TIME = 1700000000
};

struct repository {
    const char *path;
    struct buffer stream; /* For git fast-import. */
    int count;
    const char **ids;
};

struct repository *repository_new(const char *name)
{
    struct repository *repository = scratch_keep(memory_new(sizeof *repository));
    repository->path = scratch_path("%s", name);
    return repository;
}

static void add_file(struct buffer *stream, const struct change_file *file)
{
    if (file->gitlink) {
        buffer_format(stream, "M 160000 %s %s\n", file->gitlink, file->path);
    } else if (file->text) {
        buffer_format(stream, "M %s inline %s\ndata %zu\n%s\n",
                      text_starts(file->text, "#!") ? "755" : "644", file->path, strlen(file->text),
                      file->text);
    } else {
        buffer_format(stream, "D %s\n", file->path);
    }
}

int repository_add(struct repository *repository, struct change change)
{
    int number = ++repository->count;
    int parent = change.parent ? change.parent : number - 1;
    char *title = change.title ? text_copy(change.title) : text_format("Change %d", number);
    struct buffer *stream = &repository->stream;
    if (parent <= 0) {
        buffer_add_text(stream, "reset refs/heads/main\n");
    }
    buffer_format(stream, "commit refs/heads/main\nmark :%d\n", number);
    buffer_format(stream, "committer Test <test@example.invalid> %" PRId64 " +0000\n",
                  change.time ? change.time : FIRST_TIME + 60 * (int64_t)number);
    buffer_format(stream, "data %zu\n%s\n", strlen(title), title);
    free(title);
    if (parent > 0) {
        buffer_format(stream, "from :%d\n", parent);
    }
    if (change.merged) {
        buffer_format(stream, "merge :%d\n", change.merged);
    }
    for (size_t i = 0; i < CHANGE_MAX_FILES && change.files[i].path; i++) {
        add_file(stream, &change.files[i]);
    }
    return number;
}

int repository_write(struct repository *repository, const char *path, const char *text)
{
    return repository_add(repository, (struct change){.files = {{path, text, NULL}}});
}

int repository_bump(struct repository *repository, const struct repository *library, int number)
{
    char *modules = text_format("[submodule \"lib\"]\npath = lib\nurl = %s\n", library->path);
    struct change bump = {
        .title = "Update the library",
        .files = {{".gitmodules", modules, NULL}, {"lib", NULL, repository_id(library, number)}},
    };
    int added = repository_add(repository, bump);
    free(modules);
    return added;
}

int repository_add_notes(struct repository *repository, int count)
{
    for (int i = 0; i < count; i++) {
        char note[32];
        snprintf(note, sizeof note, "note %d\n", repository->count + 1);
        repository_write(repository, "notes", note);
    }
    return repository->count;
}

void repository_finish(struct repository *repository)
{
    buffer_format(&repository->stream,
                  "reset refs/tags/base\nfrom :1\nreset refs/tags/tip\nfrom :%d\n",
                  repository->count);
    const char *stream = scratch_write(".stream", repository->stream.bytes);
    buffer_clear(&repository->stream);
    const char *marks = shell_must("git init -q -b main \"%s\" && cd \"%s\" && "
                                   "git fast-import --quiet --export-marks=.git/marks <'%s' && "
                                   "git reset -q --hard && cat .git/marks",
                                   repository->path, repository->path, stream);
    repository->ids = scratch_keep(memory_array(repository->count + 1, sizeof(char *)));
    char *rest = (char *)marks;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *id = NULL;
        long number = strtol(line + 1, &id, 10);
        repository->ids[number] = id + 1;
    }
}

const char *repository_path(const struct repository *repository)
{
    return repository->path;
}

const char *repository_id(const struct repository *repository, int number)
{
    return repository->ids[number];
}

struct repository *repository_with_step(const char *name, int commits, int culprit)
{
    struct repository *repository = repository_new(name);
    repository_write(repository, "cost", "work: 100 ns\n");
    if (culprit > 1) {
        repository_add_notes(repository, culprit - 2);
        repository_add(repository, (struct change){.title = "Slow it down",
                                                   .files = {{"cost", "work: 150 ns\n", NULL}}});
    }
    repository_add_notes(repository, commits - repository->count);
    repository_finish(repository);
    return repository;
}
