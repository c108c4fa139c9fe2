#include "coordinator/history/history.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/state.h"

struct history *history_new(struct history_origin origin, const struct doc *ignore_paths)
{
    struct history *history = memory_new(sizeof *history);
    history->mirrors = text_copy(origin.mirrors);
    history->repository = text_copy(origin.repository);
    history->url = text_copy(origin.url);
    history->submodule_urls = doc_share(origin.submodule_urls);
    history->ignore_paths = doc_share(ignore_paths);
    return history;
}

void history_set_dependencies(struct history *history, const struct doc *dependencies)
{
    doc_free(history->dependencies);
    history->dependencies = doc_share(dependencies);
}

void history_free(struct history *history)
{
    if (!history) {
        return;
    }
    history_rest(history);
    while (history->frames) {
        struct frame *frame = history->frames;
        history->frames = frame->older;
        free(frame->path);
        free(frame->full_path);
        free(frame->url);
        doc_free(frame->pins);
        free(frame);
    }
    table_clear(&history->nodes, free);
    free(history->lines);
    free(history->suspects);
    doc_free(history->ignore_paths);
    doc_free(history->dependencies);
    doc_free(history->submodule_urls);
    free(history->url);
    free(history->repository);
    free(history->mirrors);
    free(history);
}

bool history_wake(struct history *history, struct error *error)
{
    struct history_origin origin = {history->mirrors, history->repository, history->submodule_urls,
                                    history->url};
    return history->mirror.repository || mirror_open(&history->mirror, origin, error);
}

void history_drop_lines(struct history *history)
{
    for (size_t i = 0; i < history->line_count; i++) {
        free((struct search_commit *)history->lines[i].commits);
    }
    history->line_count = 0;
}

void history_rest(struct history *history)
{
    history_drop_lines(history);
    mirror_close(&history->mirror);
}

void history_add_suspect(struct history *history, const char *commit)
{
    git_oid id;
    if (repo_parse_id(commit, &id)) {
        *MEMORY_APPEND(history->suspects, history->suspect_count, history->suspect_capacity) = id;
    }
}

struct node history_node(const struct history *history, const char *commit)
{
    const struct node *known = table_get(&history->nodes, commit);
    struct node plain = {0};
    repo_parse_id(commit, &plain.real);
    return known ? *known : plain;
}

void history_put_node(struct history *history, const char *commit, struct node node)
{
    free(table_get(&history->nodes, commit));
    table_put(&history->nodes, commit, memory_copy(&node, sizeof node));
}

bool history_predecessor(struct history *history, const struct node *node, git_oid *predecessor)
{
    git_commit *commit = NULL;
    bool found = git_commit_lookup(&commit, history->mirror.repository, &node->real) == 0 &&
                 node->parent < git_commit_parentcount(commit);
    if (found) {
        *predecessor = *git_commit_parent_id(commit, node->parent);
    }
    git_commit_free(commit);
    return found;
}

struct commit_id history_shown(const struct history *history, const char *commit)
{
    struct node node = history_node(history, commit);
    return repo_id(&node.real);
}

const char *history_dependency(const struct history *history, const char *commit)
{
    const struct frame *frame = history_node(history, commit).frame;
    return frame && frame->pins ? frame->url : NULL;
}

/* What the commit has at `path`, or the commit of the submodule in which that lies. */
static bool find_content(git_repository *repository, const char *commit, const char *path,
                         git_oid *found)
{
    git_oid id;
    if (!repo_parse_id(commit, &id)) {
        return false;
    }
    char *part = text_copy(path);
    bool present = repo_find(repository, &id, part, GIT_OBJECT_BLOB, found);
    for (char *slash; !present && (slash = strrchr(part, '/'));) {
        *slash = '\0';
        present = repo_find(repository, &id, part, GIT_OBJECT_COMMIT, found);
    }
    free(part);
    return present;
}

bool history_has_path(struct history *history, const char *commit, const char *path)
{
    return history_wake(history, &(struct error){0}) &&
           find_content(history->mirror.repository, commit, path, &(git_oid){0});
}

bool history_file_differs(struct history *history, const char *one, const char *other,
                          const char *path)
{
    git_oid ids[2];
    return history_wake(history, &(struct error){0}) &&
           find_content(history->mirror.repository, one, path, &ids[0]) &&
           find_content(history->mirror.repository, other, path, &ids[1]) &&
           !git_oid_equal(&ids[0], &ids[1]);
}

/* The number of the pull request that a merge's or a squash's message names, or 0. */
static long pull_request_of(const char *title, const char *message)
{
    static const char *const MERGED[] = {
        "Merge pull request #",            /* GitHub */
        "Auto merge of #",                 /* bors and homu */
        "Rollup merge of #",    "Merge #", /* bors-ng */
        "Merged PR ",                      /* Azure DevOps */
        "Pull request #",                  /* Bitbucket Server */
    };
    for (size_t i = 0; i < COUNT_OF(MERGED); i++) {
        if (text_starts(title, MERGED[i])) {
            return strtol(title + strlen(MERGED[i]), NULL, 10);
        }
    }
    const char *squashed = strrchr(title, '(');
    if (text_starts(squashed, "(#") && text_ends(title, ")")) {
        return strtol(squashed + strlen("(#"), NULL, 10);
    }
    if (text_starts(squashed, "(pull request #")) { /* Bitbucket Cloud */
        return strtol(strchr(squashed, '#') + 1, NULL, 10);
    }
    const char *trailer = strstr(message, "\nSee merge request ");
    const char *number = trailer ? strchr(trailer, '!') : NULL;
    return number ? strtol(number + 1, NULL, 10) : 0;
}

/* A report holds hundreds of titles, and git sets them no limit. */
static void set_shortened(struct doc *about, const char *key, const char *text)
{
    if (!text || strlen(text) <= HISTORY_MAX_TITLE_BYTES) {
        doc_set_text(about, key, text);
        return;
    }
    int size = HISTORY_MAX_TITLE_BYTES;
    while (size > 0 && (text[size] & 0xC0) == 0x80) {
        size--; /* Not in the middle of a character. */
    }
    doc_set_format(about, key, "%.*s…", size, text);
}

static void describe_commit(git_commit *commit, unsigned parent, struct doc *about)
{
    const char *title = git_commit_summary(commit);
    set_shortened(about, "title", title);
    set_shortened(about, "author", git_commit_author(commit)->name);
    doc_set_integer(about, "date", git_commit_author(commit)->when.time);
    if (parent < git_commit_parentcount(commit)) {
        doc_set_text(about, "parent", repo_id(git_commit_parent_id(commit, parent)).hex);
    }
    if (git_commit_parentcount(commit) > 1) {
        doc_set_flag(about, "merge", true);
    }
    long number = title ? pull_request_of(title, git_commit_message(commit)) : 0;
    if (number > 0) {
        doc_set_integer(about, "pull_request", number);
    }
}

struct doc *history_describe(struct history *history, const char *commit)
{
    struct node node = history_node(history, commit);
    struct doc *about = doc_new_map();
    doc_set_text(about, "commit", repo_id(&node.real).hex);
    git_commit *found = NULL;
    if (history_wake(history, &(struct error){0}) &&
        git_commit_lookup(&found, history->mirror.repository, &node.real) == 0) {
        describe_commit(found, node.parent, about);
    }
    git_commit_free(found);
    if (node.frame) {
        doc_set_text(about, node.frame->pins ? "dependency" : "submodule",
                     node.frame->pins ? node.frame->url : node.frame->full_path);
    }
    return about;
}

char *history_diff_texts(const char *before, const char *after)
{
    repo_start();
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.flags = GIT_DIFF_FORCE_TEXT;
    git_patch *patch = NULL;
    git_buf text = {0};
    bool ok = git_patch_from_buffers(&patch, before, strlen(before), "before", after, strlen(after),
                                     "after", &options) == 0 &&
              git_patch_to_buf(&text, patch) == 0;
    const char *hunks = ok && text.ptr ? strstr(text.ptr, "\n@@") : NULL;
    char *diff = hunks ? text_format("--- before\n+++ after%s", hunks) : text_copy("");
    git_buf_dispose(&text);
    git_patch_free(patch);
    return diff;
}
