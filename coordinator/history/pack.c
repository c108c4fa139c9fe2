#include "coordinator/history/pack.h"

#include "common/quantity.h"
#include "coordinator/history/home.h"
#include "coordinator/history/repo.h"
#include "coordinator/history/submodule.h"

static const char DOING[] = "read the commit's files";

/* What the agent holds in one place: commits, or the trees at one path of them. */
struct held {
    git_oid ids[PACK_MAX_HAVES];
    size_t count;
};

struct packing {
    git_repository *repository;
    git_odb *objects;
    git_packbuilder *builder;
    struct buffer path;   /* Of what is being packed. */
    int64_t size_bytes;   /* Of the files packed so far. */
    struct oid_set trees; /* Those packed so far. */
    int64_t limit_bytes;
    struct doc *submodules;
    /* For each depth of submodules, the commit now being packed, and those held in its place. */
    git_oid commits[SUBMODULE_MAX_DEPTH + 1];
    struct held held[SUBMODULE_MAX_DEPTH + 1];
};

static bool held_has(const struct held *held, const git_oid *id)
{
    for (size_t i = 0; i < held->count; i++) {
        if (git_oid_equal(&held->ids[i], id)) {
            return true;
        }
    }
    return false;
}

static void held_add(struct held *held, const git_oid *id)
{
    if (held->count < PACK_MAX_HAVES && !held_has(held, id)) {
        held->ids[held->count++] = *id;
    }
}

static bool insert(struct packing *packing, const git_oid *id, struct error *error)
{
    return repo_ok(git_packbuilder_insert(packing->builder, id, NULL), DOING, error);
}

static bool refuse_missing(const struct packing *packing, struct error *error)
{
    return error_set(
        error, ERROR_FAILED,
        "the repository lacks /%.500s of commit %.12s; look for damage with `git fsck`",
        buffer_text(&packing->path), repo_id(&packing->commits[0]).hex);
}

static bool was_read(const struct packing *packing, int result, struct error *error)
{
    return result == GIT_ENOTFOUND ? refuse_missing(packing, error) : repo_ok(result, DOING, error);
}

static bool add_file(struct packing *packing, const git_oid *id, struct error *error)
{
    size_t size_bytes = 0;
    git_object_t type;
    if (!was_read(packing, git_odb_read_header(&size_bytes, &type, packing->objects, id), error)) {
        return false;
    }
    if (size_bytes > PACK_MAX_FILE_BYTES) {
        return error_set(error, ERROR_INPUT,
                         "the commit's file %.500s is larger than the limit of %s",
                         buffer_text(&packing->path), quantity_size(PACK_MAX_FILE_BYTES).text);
    }
    packing->size_bytes += (int64_t)size_bytes;
    if (packing->size_bytes > packing->limit_bytes) {
        return error_set(error, ERROR_INPUT,
                         "the commit's files add up to more than the limit of %s; leave a large "
                         "submodule empty with ! in `submodule_urls`",
                         quantity_size(PACK_MAX_BYTES).text);
    }
    return insert(packing, id, error);
}

static struct held counterparts(const git_tree_entry *entry, git_tree *const *others, size_t count)
{
    struct held found = {0};
    for (size_t i = 0; i < count && !held_has(&found, git_tree_entry_id(entry)); i++) {
        const git_tree_entry *other = git_tree_entry_byname(others[i], git_tree_entry_name(entry));
        if (other && git_tree_entry_type(other) == git_tree_entry_type(entry)) {
            held_add(&found, git_tree_entry_id(other));
        }
    }
    return found;
}

static bool add_tree(struct packing *packing, const git_oid *id, const struct held *held, int depth,
                     struct error *error);

static bool add_entry(struct packing *packing, const git_tree_entry *entry, const struct held *held,
                      int depth, struct error *error)
{
    const git_oid *id = git_tree_entry_id(entry);
    size_t outer_size = packing->path.size;
    buffer_add_text(&packing->path, git_tree_entry_name(entry));
    bool ok = true;
    if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
        buffer_add_char(&packing->path, '/');
        ok = add_tree(packing, id, held, depth + 1, error);
    } else if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && !held_has(held, id)) {
        ok = add_file(packing, id, error);
    }
    buffer_truncate(&packing->path, outer_size);
    return ok;
}

/* Walks the tree beside those held at the same path, so the cost follows what changed. */
static bool add_tree(struct packing *packing, const git_oid *id, const struct held *held, int depth,
                     struct error *error)
{
    if (held_has(held, id) || !oid_set_add(&packing->trees, id)) {
        return true;
    }
    if (depth > PACK_MAX_FOLDER_DEPTH) {
        return error_set(error, ERROR_INPUT, "the commit has folders more than %d deep",
                         PACK_MAX_FOLDER_DEPTH);
    }
    git_tree *others[PACK_MAX_HAVES];
    size_t count = 0;
    for (size_t i = 0; i < held->count; i++) {
        count += git_tree_lookup(&others[count], packing->repository, &held->ids[i]) == 0;
    }
    git_tree *tree = NULL;
    bool ok = was_read(packing, git_tree_lookup(&tree, packing->repository, id), error) &&
              insert(packing, id, error);
    for (size_t i = 0; ok && i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        struct held same_name = counterparts(entry, others, count);
        ok = add_entry(packing, entry, &same_name, depth, error);
    }
    git_tree_free(tree);
    for (size_t i = 0; i < count; i++) {
        git_tree_free(others[i]);
    }
    return ok;
}

/* `git show` and `git diff HEAD~` read the parents' files, even with `-s`. The commit can be built
 * without them, so what is missing or too large is left out. */
static void add_parents(const struct packing *packing, const git_commit *commit,
                        const struct held *trees)
{
    struct held held = {0};
    held_add(&held, git_commit_tree_id(commit));
    for (size_t i = 0; i < trees->count; i++) {
        held_add(&held, &trees->ids[i]);
    }
    struct packing parents = {.repository = packing->repository,
                              .objects = packing->objects,
                              .builder = packing->builder,
                              .limit_bytes = PACK_MAX_PARENT_BYTES};
    for (unsigned i = 0; i < git_commit_parentcount(commit) && i < PACK_MAX_HAVES; i++) {
        git_tree *tree = repo_tree_of(packing->repository, git_commit_parent_id(commit, i));
        if (tree) {
            add_tree(&parents, git_tree_id(tree), &held, 0, &(struct error){0});
        }
        git_tree_free(tree);
    }
    oid_set_clear(&parents.trees);
    buffer_clear(&parents.path);
}

static bool add_commit(struct packing *packing, int depth, struct error *error)
{
    struct held trees = {0};
    for (size_t i = 0; i < packing->held[depth].count; i++) {
        git_tree *tree = repo_tree_of(packing->repository, &packing->held[depth].ids[i]);
        if (tree) {
            held_add(&trees, git_tree_id(tree));
        }
        git_tree_free(tree);
    }
    const git_oid *id = &packing->commits[depth];
    git_commit *commit = NULL;
    bool ok = was_read(packing, git_commit_lookup(&commit, packing->repository, id), error) &&
              insert(packing, id, error) &&
              add_tree(packing, git_commit_tree_id(commit), &trees, 0, error);
    if (ok && !held_has(&packing->held[depth], id)) {
        add_parents(packing, commit, &trees);
    }
    git_commit_free(commit);
    return ok;
}

/* A held commit brought its submodules along. That this one was among them is certain only if it
 * has the same .gitmodules. */
static bool add_submodule(const struct submodule *submodule, int depth, void *context,
                          struct error *error)
{
    struct packing *packing = context;
    git_repository *repository = packing->repository;
    const struct held *parents = &packing->held[depth - 1];
    git_oid ours = {0};
    repo_find(repository, &packing->commits[depth - 1], ".gitmodules", GIT_OBJECT_BLOB, &ours);
    packing->commits[depth] = submodule->commit;
    packing->held[depth].count = 0;
    for (size_t i = 0; i < parents->count; i++) {
        git_oid theirs;
        if (repo_find(repository, &parents->ids[i], ".gitmodules", GIT_OBJECT_BLOB, &theirs) &&
            git_oid_equal(&ours, &theirs) &&
            repo_find(repository, &parents->ids[i], submodule->path, GIT_OBJECT_COMMIT, &theirs)) {
            held_add(&packing->held[depth], &theirs);
        }
    }
    struct doc *entry = doc_add_map(packing->submodules);
    doc_set_text(entry, "path", submodule->full_path);
    doc_set_text(entry, "commit", repo_id(&submodule->commit).hex);
    buffer_truncate(&packing->path, 0);
    buffer_format(&packing->path, "%s/", submodule->full_path);
    return add_commit(packing, depth, error);
}

bool history_write_pack(struct history_origin origin, const char *commit, const struct doc *have,
                        const char *pack_path, struct doc **submodules, struct error *error)
{
    struct packing packing = {.limit_bytes = PACK_MAX_BYTES};
    struct mirror mirror = {0};
    if (!repo_parse_id(commit, &packing.commits[0])) {
        return error_set(error, ERROR_FAILED, "a commit's id must be 40 hexadecimal digits");
    }
    if (!mirror_open(&mirror, origin, error)) {
        return false;
    }
    packing.repository = mirror.repository;
    packing.submodules = doc_new_list();
    for (size_t i = 0; i < PACK_MAX_HAVES; i++) {
        git_oid id;
        if (repo_parse_id(doc_as_text(doc_at(have, i)), &id)) {
            held_add(&packing.held[0], &id);
        }
    }
    bool ok = repo_ok(git_repository_odb(&packing.objects, mirror.repository), DOING, error) &&
              repo_ok(git_packbuilder_new(&packing.builder, mirror.repository), DOING, error) &&
              home_complete(&mirror, submodule_top(&mirror), &packing.commits[0], error) &&
              add_commit(&packing, 0, error) &&
              submodule_each(&mirror, &packing.commits[0], add_submodule, &packing, error) &&
              pack_file_write(packing.builder, pack_path, error);
    if (ok) {
        *submodules = doc_share(packing.submodules);
    }
    doc_free(packing.submodules);
    oid_set_clear(&packing.trees);
    buffer_clear(&packing.path);
    git_packbuilder_free(packing.builder);
    git_odb_free(packing.objects);
    mirror_close(&mirror);
    return ok;
}
