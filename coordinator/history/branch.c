#include "coordinator/history/branch.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/mirror.h"
#include "coordinator/history/source.h"

enum {
    TITLE_BYTES = 200
};

struct survey {
    git_repository *repository;
    const struct doc *known;
    struct doc *wanted; /* A set of the commits that are still to be placed. */
    git_oid *line;      /* From the tip backwards. */
    size_t count, capacity;
    struct doc *answer;
};

static void want(struct survey *survey, const git_oid *commit)
{
    struct commit_id id = repo_id(commit);
    if (!doc_get(survey->known, id.hex)) {
        doc_set_flag(survey->wanted, id.hex, true);
    }
}

static int want_tag(const char *name, git_oid *tag, void *context)
{
    (void)tag;
    struct survey *survey = context;
    git_oid commit;
    if (repo_resolve(survey->repository, name, &commit) == 0) {
        want(survey, &commit);
        doc_set_text(doc_get(survey->answer, "tags"), name + sizeof "refs/tags/" - 1,
                     repo_id(&commit).hex);
    }
    return 0;
}

static void want_sought(struct survey *survey, const struct doc *sought)
{
    struct doc *resolved = doc_set_map(survey->answer, "resolved");
    DOC_EACH (item, sought) {
        const char *revision = doc_as_text(item);
        git_oid commit;
        if (revision && refs_check_revision(revision, &(struct error){0}) &&
            repo_resolve(survey->repository, revision, &commit) == 0) {
            doc_set_text(resolved, revision, repo_id(&commit).hex);
            want(survey, &commit);
        }
    }
}

/* Goes back until it has met a known commit and all that are wanted. Gives the tip's position. */
static int64_t walk(struct survey *survey, git_oid next, size_t at_least, int64_t *newest_kept)
{
    int64_t tip_position = 0;
    for (size_t met = 0;
         !tip_position || met < doc_count(survey->wanted) || survey->count < at_least;) {
        git_commit *commit = NULL;
        if (git_commit_lookup(&commit, survey->repository, &next) != 0) {
            break;
        }
        struct commit_id id = repo_id(&next);
        met += doc_get(survey->wanted, id.hex) != NULL;
        if (!tip_position && doc_integer(survey->known, id.hex, 0) > 0) {
            *newest_kept = doc_integer(survey->known, id.hex, 0);
            tip_position = *newest_kept + (int64_t)survey->count;
        }
        *MEMORY_APPEND(survey->line, survey->count, survey->capacity) = next;
        bool is_root = git_commit_parentcount(commit) == 0;
        next = is_root ? next : *git_commit_parent_id(commit, 0);
        git_commit_free(commit);
        if (is_root) {
            break;
        }
    }
    return tip_position ? tip_position : (int64_t)survey->count;
}

static void place(struct survey *survey, const char *id, int64_t position)
{
    git_oid oid;
    git_commit *commit = NULL;
    struct doc *entry = doc_add_map(doc_get(survey->answer, "commits"));
    doc_set_text(entry, "commit", id);
    doc_set_integer(entry, "position", position);
    if (repo_parse_id(id, &oid) && git_commit_lookup(&commit, survey->repository, &oid) == 0) {
        const char *title = git_commit_summary(commit);
        doc_set_integer(entry, "time", git_commit_time(commit));
        doc_set_format(entry, "title", "%.*s", TITLE_BYTES, title ? title : "");
    }
    git_commit_free(commit);
}

static void survey_line(struct survey *survey, const git_oid *tip, const struct doc *question)
{
    size_t past = (size_t)doc_integer(question, "past", 0);
    int64_t stride = doc_integer(question, "stride", 1);
    int64_t newest_kept = 0;
    int64_t tip_position = walk(survey, *tip, past, &newest_kept);
    struct doc *older = doc_set_list(survey->answer, "past");
    doc_set_list(survey->answer, "commits");
    for (size_t at = 0; at < survey->count; at++) {
        struct commit_id id = repo_id(&survey->line[at]);
        int64_t position = tip_position - (int64_t)at;
        bool samples = at < past && position % stride == 0;
        if (samples) {
            doc_add_text(older, id.hex);
        }
        bool matters = samples || doc_get(survey->wanted, id.hex) || doc_get(survey->known, id.hex);
        if (matters && doc_integer(survey->known, id.hex, 0) != position) {
            place(survey, id.hex, position);
        }
        doc_remove(survey->wanted, id.hex);
    }
    DOC_EACH_MEMBER (commit, survey->wanted) {
        place(survey, commit.key, 0);
    }
    struct doc *dropped = doc_set_list(survey->answer, "dropped");
    DOC_EACH_MEMBER (commit, survey->known) {
        if (doc_as_integer(commit.value, 0) > newest_kept) {
            doc_add_text(dropped, commit.key);
        }
    }
}

struct doc *branch_survey(const char *mirrors, const struct doc *question, struct error *error)
{
    const struct doc *recipe = doc_get(question, "recipe");
    const char *branch = doc_text(question, "branch");
    struct source source = {.repo = doc_text_or(recipe, "repo", ""),
                            .refs = doc_get(recipe, "refs"),
                            .submodule_urls = doc_get(recipe, "submodule_urls")};
    struct pinned pinned = {0};
    struct mirror mirror = {0};
    struct survey survey = {.known = doc_get(question, "known")};
    git_oid tip;
    if (source_pin(mirrors, &source, (struct revision_range){branch, branch, .any_pair = true},
                   &pinned, error) &&
        mirror_open(&mirror, history_origin_of(mirrors, pinned.repository, recipe), error) &&
        repo_parse_id(pinned.compare.hex, &tip)) {
        survey.repository = mirror.repository;
        survey.wanted = doc_new_map();
        survey.answer = doc_new_map();
        doc_set_text(survey.answer, "tip", pinned.compare.hex);
        doc_set_map(survey.answer, "tags");
        want(&survey, &tip);
        want_sought(&survey, doc_get(question, "sought"));
        git_tag_foreach(survey.repository, want_tag, &survey);
        survey_line(&survey, &tip, question);
    }
    free(survey.line);
    doc_free(survey.wanted);
    mirror_close(&mirror);
    pinned_clear(&pinned);
    return survey.answer;
}
