/* The comment sync against a simulated GitHub that fails in every way, with a virtual clock. */
#include <stdlib.h>

#include "common/random.h"
#include "common/text.h"
#include "coordinator/server/forge/comment_sync.h"
#include "coordinator/server/forge/thread.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

enum {
    LATE_MS = 1000,
    TROUBLED_VISITS = 12
};

struct world {
    struct random random;
    struct doc *comments;
    struct doc *late; /* Texts that have yet to land. */
    int64_t last_id;
    int64_t now_ms;
    bool troubled;
    bool lands_overdue; /* Some land only after the search that was to find them. */
};

static struct doc *add_comment(struct world *world, const char *login, const char *text)
{
    struct doc *comment = doc_add_map(world->comments);
    doc_set_integer(comment, "id", ++world->last_id);
    doc_set_text(doc_set_map(comment, "user"), "login", login);
    doc_set_text(comment, "body", text);
    return comment;
}

static void land(struct world *world)
{
    for (; doc_count(world->late) > 0; doc_remove_at(world->late, 0)) {
        add_comment(world, "lab", doc_as_text(doc_at(world->late, 0)));
    }
}

static size_t count_by(const struct world *world, const char *login)
{
    size_t count = 0;
    DOC_EACH (comment, world->comments) {
        count += doc_text_is(doc_get(comment, "user"), "login", login);
    }
    return count;
}

static struct api_answer perform(struct world *world, const struct comment_sync *comment_sync)
{
    if (comment_sync->kind == COMMENT_SYNC_SEARCH) {
        return (struct api_answer){API_DONE, 200, .body = world->comments};
    }
    if (comment_sync->kind == COMMENT_SYNC_CREATE) {
        land(world);
        struct doc *comment = add_comment(world, "lab", comment_sync->text);
        add_comment(world, "copycat", comment_sync->text);
        return (struct api_answer){API_DONE, 201, .body = comment};
    }
    DOC_EACH (comment, world->comments) {
        if (doc_integer(comment, "id", 0) ==
            strtoll(strrchr(comment_sync->path, '/') + 1, NULL, 10)) {
            ck_assert(doc_text_is(doc_get(comment, "user"), "login", "lab"));
            doc_set_text(comment, "body", comment_sync->text);
            if (comment_sync->kind == COMMENT_SYNC_REMOVE) {
                doc_remove_at(world->comments, comment_index);
            }
            return (struct api_answer){API_DONE, .status = 200};
        }
    }
    return (struct api_answer){API_REFUSED, .status = 404};
}

/* False if the visit ends, be it by a crash. */
static bool call(struct world *world, struct comment_sync *comment_sync, struct doc *thread)
{
    struct api_answer answer = {API_UNKNOWN, .status = 0};
    switch (world->troubled ? random_below(&world->random, 8) : 7) {
    case 0:
        answer = (struct api_answer){API_LIMITED, .status = 429};
        break;
    case 1:
        perform(world, comment_sync);
        break;
    case 2:
        perform(world, comment_sync);
        return false;
    case 3:
        if (comment_sync->kind == COMMENT_SYNC_CREATE) {
            doc_add_text(world->late, comment_sync->text);
        }
        break;
    case 4:
        return false;
    default:
        answer = perform(world, comment_sync);
    }
    return comment_sync_answered(comment_sync, thread, &answer);
}

static void visit(struct world *world, struct doc *thread, int version)
{
    struct comment_sync comment_sync = {.text = text_format("<!-- culprit:t -->\n%d", version),
                                        .late_ms = LATE_MS};
    bool going = true;
    while (going && comment_sync_next(&comment_sync, thread, world->now_ms) != COMMENT_SYNC_NONE) {
        going = call(world, &comment_sync, thread);
        ck_assert(world->lands_overdue || count_by(world, "lab") <= 1);
    }
    comment_sync_clear(&comment_sync);
    world->now_ms += (int64_t)random_below(&world->random, 2 * LATE_MS);
    if (!world->lands_overdue && world->now_ms >= doc_integer(thread, "landed_ms", 0)) {
        land(world);
    }
}

TEST(whatever_fails_one_comment_is_left_with_the_last_text)
{
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        struct world world = {
            {seed}, doc_new_list(), doc_new_list(), .troubled = true, .lands_overdue = seed % 2};
        struct doc *thread = thread_new(json_of("{'repo': 'a/b', 'place': 'issues/1'}"), "k", "t");
        for (int i = 0; i < TROUBLED_VISITS; i++) {
            visit(&world, thread, i / 3);
        }
        world.troubled = false;
        do {
            visit(&world, thread, 99);
        } while (doc_integer(thread, "doubts", 0) > 0);
        ck_assert_msg(count_by(&world, "lab") == 1, "seed %d", (int)seed);
        DOC_EACH (comment, world.comments) {
            ck_assert_msg(!doc_equal(doc_get(comment, "id"), doc_get(thread, "comment")) ||
                              text_ends(doc_text(comment, "body"), "99"),
                          "seed %d", (int)seed);
        }
        doc_free(thread);
        doc_free(world.comments);
        doc_free(world.late);
    }
}
