#include <git2.h>
#include <git2/sys/filter.h>
#include <string.h>

#include "agent/git.h"
#include "agent/lease.h"
#include "common/encoding.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define FILTER_NAME "culprit"

enum {
    READ_BYTES = 256 << 10
};

/* libgit2 keeps its filters for the whole process. */
static git_filter filter;
static const struct table *lfs_contents;

/* One file on its way to the disk. It has either content in LFS or an encoding. */
struct conversion {
    git_writestream stream; /* First, since libgit2 hands this back. */
    git_writestream *next;
    const char *content_path;
    char *encoding;
    struct buffer text;
};

static int take_bytes(git_writestream *stream, const char *bytes, size_t size)
{
    buffer_add(&((struct conversion *)stream)->text, bytes, size);
    return 0;
}

static int write_content(const char *path, git_writestream *next)
{
    struct error error;
    struct file file = {0};
    char *block = memory_new(READ_BYTES);
    bool ok = file_open(&file, path, FILE_READ, &error);
    for (size_t got = READ_BYTES; ok && got == READ_BYTES;) {
        ok = !lease_interrupted() && file_read(&file, -1, block, READ_BYTES, &got, &error) &&
             next->write(next, block, got) == 0;
    }
    file_close(&file);
    free(block);
    return ok ? 0 : -1;
}

/* As in git, text that cannot be converted is written as it is. */
static int write_encoded(char *encoding, const struct buffer *text, git_writestream *next)
{
    struct buffer encoded = {0};
    /* UTF-16LE-BOM and UTF-16BE-BOM are names of git's own. */
    if (text_ends(encoding, "e-bom")) {
        encoding[strlen(encoding) - strlen("-bom")] = '\0';
        buffer_add_text(&encoded, text_ends(encoding, "le") ? "\xFF\xFE" : "\xFE\xFF");
    }
    const char *name = text_equal(encoding, "latin-1") ? "iso-8859-1" : encoding;
    const struct buffer *chosen =
        text->size > 0 && encoding_convert(name, text, &encoded) ? &encoded : text;
    int result = next->write(next, buffer_text(chosen), chosen->size);
    buffer_clear(&encoded);
    return result;
}

static int finish(git_writestream *stream)
{
    struct conversion *conversion = (struct conversion *)stream;
    git_writestream *next = conversion->next;
    int result = conversion->content_path
                     ? write_content(conversion->content_path, next)
                     : write_encoded(conversion->encoding, &conversion->text, next);
    int closed = next->close(next);
    return result < 0 ? result : closed;
}

static void keep_until_cleanup(git_writestream *stream)
{
    (void)stream;
}

static int choose(git_filter *self, void **payload, const git_filter_source *source,
                  const char **attributes)
{
    (void)self;
    if (git_filter_source_mode(source) != GIT_FILTER_TO_WORKTREE) {
        return GIT_PASSTHROUGH;
    }
    const git_oid *blob = git_filter_source_id(source);
    bool in_lfs = blob && GIT_ATTR_HAS_VALUE(attributes[0]) && text_equal(attributes[0], "lfs");
    struct conversion conversion = {
        .stream = {.write = take_bytes, .close = finish, .free = keep_until_cleanup},
        .content_path = in_lfs ? table_get(lfs_contents, git_oid_tostr_s(blob)) : NULL,
    };
    if (!conversion.content_path && !GIT_ATTR_HAS_VALUE(attributes[1])) {
        return GIT_PASSTHROUGH;
    }
    conversion.encoding = conversion.content_path ? NULL : text_lower_case(attributes[1]);
    *payload = memory_copy(&conversion, sizeof conversion);
    return 0;
}

static int open_stream(git_writestream **stream, git_filter *self, void **payload,
                       const git_filter_source *source, git_writestream *next)
{
    (void)self, (void)source;
    struct conversion *conversion = *payload;
    conversion->next = next;
    *stream = &conversion->stream;
    return 0;
}

static void clean_up(git_filter *self, void *payload)
{
    (void)self;
    struct conversion *conversion = payload;
    if (conversion) {
        buffer_clear(&conversion->text);
        free(conversion->encoding);
        free(conversion);
    }
}

int smudge_start(const struct table *lfs)
{
    lfs_contents = lfs;
    filter = (git_filter){.version = GIT_FILTER_VERSION,
                          .attributes = "filter working-tree-encoding",
                          .check = choose,
                          .stream = open_stream,
                          .cleanup = clean_up};
    /* This priority puts it after the conversion of line endings, as in git. */
    return git_filter_register(FILTER_NAME, &filter, GIT_FILTER_DRIVER_PRIORITY);
}

void smudge_stop(void)
{
    if (lfs_contents) {
        git_filter_unregister(FILTER_NAME);
    }
    lfs_contents = NULL;
}
