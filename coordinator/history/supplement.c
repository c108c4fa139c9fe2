/* What a checkout needs beside its commit's pack: history, tags and the content of LFS files. Each
 * answer is one archive, whose layout is in docs/protocol.md. */
#include <inttypes.h>
#include <string.h>

#include "common/archive.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/history/lfs.h"
#include "coordinator/history/pack.h"

enum {
    MAX_SHALLOW_BYTES = 16 << 20
};

/* One of a checkout's repositories. The outermost is number 0, and its submodules follow. */
struct part {
    size_t number;
    struct place place;
    const git_oid *commit;
};

struct supplement {
    struct mirror mirror;
    bool (*add_part)(struct supplement *, struct part, struct error *);
    size_t part_count;
    struct doc *members; /* From a name in the archive to the file that has its bytes. */
    char *folder;        /* For the files that are made here. */

    const struct doc *held; /* The agent's marks, and what they become. */
    struct doc *marks;
    struct buffer objects; /* To be packed, in the lines that `git pack-objects` reads. */
    bool with_lfs;

    struct table wanted; /* Of LFS ids. */
    char *lfs_path;      /* Of the first LFS file. */
};

static bool add_file(struct supplement *supplement, size_t number, const char *kind,
                     const struct buffer *text, struct error *error)
{
    if (text->size == 0) {
        return true;
    }
    char *name = text_format("%zu.%s", number, kind);
    char *path = text_format("%s/%s", supplement->folder, name);
    struct file file = {0};
    bool ok = file_open(&file, path, FILE_CREATE, error) &&
              file_write(&file, -1, text->bytes, text->size, error);
    file_close(&file);
    doc_set_text(supplement->members, name, path);
    free(path);
    free(name);
    return ok;
}

/* Marks record what the agent holds: under each key, the latest ids. The agent stores them and
 * sends them back without reading them. */
static void add_mark(struct supplement *supplement, const char *key, const char *id)
{
    struct doc *ids = doc_set_list(supplement->marks, key);
    const struct doc *old = doc_get(supplement->held, key);
    size_t count = doc_count(old);
    for (size_t i = count < PACK_MAX_HAVES ? 0 : count - PACK_MAX_HAVES + 1; i < count; i++) {
        doc_add(ids, doc_at(old, i));
    }
    doc_add_text(ids, id);
}

static bool is_short(const struct home *home, const char *commit)
{
    char *limit = text_format("--max-count=%d", PACK_MAX_COMMITS_WITH_TREES + 1);
    struct buffer count = {0};
    bool counted =
        git_program_run(home_call(home, GIT_WORDS("rev-list", "--count", limit, commit, "--")),
                        &count, &(struct error){0});
    bool fits = counted && strtol(buffer_text(&count), NULL, 10) <= PACK_MAX_COMMITS_WITH_TREES;
    buffer_clear(&count);
    free(limit);
    return fits;
}

/* Lists the ancestors that the agent lacks. Their folders come along, so that `git log -- PATH`
 * works, but not their files. */
static bool list_ancestors(struct supplement *supplement, const struct home *home, const char *key,
                           const char *commit, struct error *error)
{
    static const char *const WITH_TREES[] = {
        "rev-list", "--missing=allow-any", "--objects", "--filter=blob:none", "--stdin", NULL};
    const struct doc *held = doc_get(supplement->held, key);
    if (doc_has_text(held, commit)) {
        return true;
    }
    struct buffer revisions = {0};
    buffer_format(&revisions, "%s\n", commit);
    for (size_t i = 0; i < PACK_MAX_HAVES; i++) {
        git_oid id;
        if (repo_parse_id(doc_as_text(doc_at(held, i)), &id) &&
            repo_has_commit(home->alternate ? supplement->mirror.repository : home->repository,
                            &id)) {
            buffer_format(&revisions, "^%s\n", repo_id(&id).hex);
        }
    }
    struct git_call list = home_call(home, GIT_WORDS("rev-list", "--stdin"));
    list.input = &revisions;
    list.long_output = true;
    struct buffer lacking = {0};
    bool ok = git_program_run(list, &lacking, error);
    if (ok && lacking.size > 0 && is_short(home, commit)) {
        home_complete_trees(home, commit);
        list.words = WITH_TREES;
        buffer_truncate(&lacking, 0);
        ok = git_program_run(list, &lacking, error);
    }
    if (ok && lacking.size > 0) {
        buffer_add(&supplement->objects, lacking.bytes, lacking.size);
        add_mark(supplement, key, commit);
    }
    buffer_clear(&lacking);
    buffer_clear(&revisions);
    return ok;
}

static int stop_at_once(const char *name, git_oid *id, void *context)
{
    (void)name, (void)id, (void)context;
    return 1;
}

/* Only the tags of the commit's own history: the others would tell a build of what came later, and
 * an agent of refs that the project does not allow. */
static bool list_tags(struct supplement *supplement, const struct home *home, const char *key,
                      const char *commit, struct buffer *tags, struct error *error)
{
    if (git_tag_foreach(home->repository, stop_at_once, NULL) == 0) {
        return true;
    }
    struct git_call list =
        home_call(home, GIT_WORDS("for-each-ref", "--merged", commit,
                                  "--format=%(objectname) %(refname)", "refs/tags"));
    list.long_output = true;
    if (!git_program_run(list, tags, error)) {
        return false;
    }
    struct hash digest = hash_bytes(buffer_text(tags), tags->size);
    digest.hex[COMMIT_ID_DIGITS] = '\0';
    if (tags->size == 0 || doc_has_text(doc_get(supplement->held, key), digest.hex)) {
        return true;
    }
    for (const char *line = tags->bytes; *line; line += strcspn(line, "\n"), line += *line != 0) {
        git_oid id;
        git_tag *tag = NULL;
        /* A tag may be of another tag. */
        for (bool more = git_oid_fromstr(&id, line) == 0;
             more && git_tag_lookup(&tag, home->repository, &id) == 0; git_tag_free(tag)) {
            buffer_format(&supplement->objects, "%s\n", repo_id(&id).hex);
            id = *git_tag_target_id(tag);
        }
    }
    add_mark(supplement, key, digest.hex);
    return true;
}

static bool add_lfs_list(struct supplement *supplement, struct part part, struct error *error)
{
    struct lfs_files files = {0};
    struct buffer text = {0};
    bool ok = lfs_list(&supplement->mirror, part.commit, &files, error);
    for (size_t i = 0; i < files.count; i++) {
        const struct lfs_file *file = &files.items[i];
        buffer_format(&text, "%s %s %" PRId64 "\n", repo_id(&file->pointer).hex, file->oid,
                      file->size_bytes);
    }
    ok = ok && add_file(supplement, part.number, "lfs", &text, error);
    buffer_clear(&text);
    lfs_files_clear(&files);
    return ok;
}

static bool add_history(struct supplement *supplement, struct part part, struct error *error)
{
    struct home home;
    if (!home_open(&home, &supplement->mirror, part.place, part.commit, error)) {
        return false;
    }
    struct commit_id commit = repo_id(part.commit);
    struct buffer shallow = {0};
    struct buffer tags = {0};
    char *path = text_format("%sshallow", git_repository_commondir(home.repository));
    files_read(path, MAX_SHALLOW_BYTES, &shallow, &(struct error){0});
    /* Once a shallow clone is deepened, what the agent has of it is no longer all there is. */
    char *about = text_format("%s\n%s", part.place.path, buffer_text(&shallow));
    struct hash name = hash_bytes(about, strlen(about));
    char *commits_key = text_format("c%.16s", name.hex);
    char *tags_key = text_format("t%.16s", name.hex);
    struct error fault = {0};
    if (!list_ancestors(supplement, &home, commits_key, commit.hex, &fault) ||
        !list_tags(supplement, &home, tags_key, commit.hex, &tags, &fault)) {
        /* Few builds read the history, so damage far back in it must not stop the others. */
        log_warning("history-unread", "commit=%.12s %s", commit.hex, fault.message);
        buffer_truncate(&tags, 0);
        buffer_truncate(&shallow, 0);
        buffer_format(&shallow, "%s\n", commit.hex);
    }
    bool ok = add_file(supplement, part.number, "shallow", &shallow, error) &&
              add_file(supplement, part.number, "tags", &tags, error) &&
              (!supplement->with_lfs || add_lfs_list(supplement, part, error));
    free(tags_key);
    free(commits_key);
    free(about);
    free(path);
    buffer_clear(&tags);
    buffer_clear(&shallow);
    home_close(&home);
    return ok;
}

/* Git reuses the deltas that it has, and writes the index that the agent would have to compute. */
static bool pack_objects(struct supplement *supplement, struct error *error)
{
    if (supplement->objects.size == 0) {
        return true;
    }
    char *folder = text_format("%s/pack", supplement->folder);
    char *stem = text_format("%s/pack", folder);
    struct git_call call = {.git_folder = supplement->mirror.path,
                            .words = GIT_WORDS("pack-objects", "--progress", "--delta-base-offset",
                                               "--missing=allow-any", stem),
                            .input = &supplement->objects};
    bool ok = files_make_folder(folder, error) && git_program_run(call, NULL, error);
    doc_set_text(supplement->members, "pack", folder);
    free(stem);
    free(folder);
    return ok;
}

static bool add_lfs_content(struct supplement *supplement, struct part part, struct error *error)
{
    const struct mirror *mirror = &supplement->mirror;
    struct lfs_files files = {0};
    struct home home = {0};
    bool ok = lfs_list(mirror, part.commit, &files, error) &&
              (files.count == 0 || home_open(&home, mirror, part.place, part.commit, error));
    for (size_t i = 0; ok && i < files.count; i++) {
        if (table_remove(&supplement->wanted, files.items[i].oid)) {
            char *path = lfs_obtain(&home, part.commit, &files.items[i], error);
            doc_set_text(supplement->members, files.items[i].oid, path);
            ok = path != NULL;
            free(path);
        }
    }
    home_close(&home);
    lfs_files_clear(&files);
    return ok;
}

static bool note_first_lfs_file(struct supplement *supplement, struct part part,
                                struct error *error)
{
    struct lfs_files files = {0};
    bool ok = supplement->lfs_path || lfs_list(&supplement->mirror, part.commit, &files, error);
    if (files.count > 0) {
        supplement->lfs_path = text_copy(files.items[0].path);
    }
    lfs_files_clear(&files);
    return ok;
}

static bool visit_submodule(const struct submodule *submodule, int depth, void *context,
                            struct error *error)
{
    (void)depth;
    struct supplement *supplement = context;
    struct part part = {
        ++supplement->part_count, {submodule->full_path, submodule->url}, &submodule->commit};
    return supplement->add_part(supplement, part, error);
}

static bool add_parts(struct supplement *supplement, struct history_origin origin,
                      const char *commit, struct error *error)
{
    struct mirror *mirror = &supplement->mirror;
    git_oid id;
    if (!repo_parse_id(commit, &id)) {
        return error_set(error, ERROR_FAILED, "a commit's id must be 40 hexadecimal digits");
    }
    if (!mirror_open(mirror, origin, error)) {
        return false;
    }
    supplement->members = doc_new_map();
    /* Git renames a new pack out of the mirror, so this must be on the same file system. */
    supplement->folder = text_format("%s/objects/tmp_%.16s", mirror->path, hash_random().hex);
    return files_make_folder(supplement->folder, error) &&
           supplement->add_part(supplement, (struct part){0, submodule_top(mirror), &id}, error) &&
           submodule_each(mirror, &id, visit_submodule, supplement, error);
}

static bool write_archive(const struct supplement *supplement, const char *path,
                          struct error *error)
{
    struct archive_member *members = memory_array(doc_count(supplement->members), sizeof *members);
    size_t count = 0;
    DOC_EACH_MEMBER (member, supplement->members) {
        members[count++] = (struct archive_member){doc_as_text(member.value), member.key};
    }
    struct file out = {0};
    bool ok = file_open(&out, path, FILE_CREATE, error) &&
              archive_pack_members(members, count, ARCHIVE_LIMITS, &out, &(struct hash){0}, error);
    file_close(&out);
    free(members);
    return ok;
}

static void supplement_clear(struct supplement *supplement)
{
    if (supplement->folder) {
        files_remove(supplement->folder, &(struct error){0});
    }
    free(supplement->folder);
    free(supplement->lfs_path);
    table_clear(&supplement->wanted, NULL);
    buffer_clear(&supplement->objects);
    doc_free(supplement->members);
    mirror_close(&supplement->mirror);
}

bool history_write_ancestry(struct history_origin origin, const char *commit,
                            const struct doc *held, bool with_lfs, const char *archive_path,
                            struct doc *marks, struct error *error)
{
    struct supplement supplement = {
        .add_part = add_history, .held = held, .marks = marks, .with_lfs = with_lfs};
    bool ok = add_parts(&supplement, origin, commit, error) && pack_objects(&supplement, error) &&
              write_archive(&supplement, archive_path, error);
    supplement_clear(&supplement);
    return ok;
}

bool history_write_lfs(struct history_origin origin, const char *commit, const struct doc *wanted,
                       const char *archive_path, struct error *error)
{
    struct supplement supplement = {.add_part = add_lfs_content};
    DOC_EACH (oid, wanted) {
        if (text_is_hex(doc_as_text(oid), LFS_OID_DIGITS)) {
            table_put(&supplement.wanted, doc_as_text(oid), oid);
        }
    }
    bool ok = add_parts(&supplement, origin, commit, error) &&
              write_archive(&supplement, archive_path, error);
    supplement_clear(&supplement);
    return ok;
}

bool history_find_lfs(struct history_origin origin, const char *commit, char **path,
                      struct error *error)
{
    struct supplement supplement = {.add_part = note_first_lfs_file};
    bool ok = add_parts(&supplement, origin, commit, error);
    if (ok) {
        *path = text_copy(supplement.lfs_path);
    }
    supplement_clear(&supplement);
    return ok;
}
