#include "coordinator/plan/standing.h"

#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    BUILD_TRIES = 2,
    TRIES = 2,
    /* A commit that has run before is flaky rather than broken, and gets more. */
    TRIES_ONCE_IT_RAN = 5,
    /* Failures end blocks early, so a commit that fails too often may never yield a pair. */
    MANY_FAILURES = 12,
    SUCCESSES_FOR_EACH_FAILURE = 2,
};

struct standing *standing_new(const char *commit)
{
    struct standing *standing = memory_new(sizeof *standing);
    snprintf(standing->commit.hex, sizeof standing->commit.hex, "%s", commit);
    return standing;
}

static void clear_builds(struct build_list *builds)
{
    for (size_t i = 0; i < builds->count; i++) {
        free(builds->made[i]->content);
        free(builds->made[i]->builder);
        free(builds->made[i]);
    }
    free(builds->made);
}

void standing_reset(struct standing *standing)
{
    clear_builds(&standing->clean);
    clear_builds(&standing->incremental);
    free(standing->reason);
    free(standing->log);
    doc_free(standing->diagnosis);
    *standing = (struct standing){
        .commit = standing->commit,
        .clean.next_copy = standing->clean.next_copy,
        .incremental.next_copy = standing->incremental.next_copy,
    };
}

void standing_free(void *item)
{
    standing_reset(item);
    free(item);
}

static void replace_text(char **text, const char *fresh)
{
    free(*text);
    *text = text_copy(fresh);
}

void standing_give_up(struct standing *standing, enum trouble trouble, const struct doc *words)
{
    standing->trouble = trouble;
    replace_text(&standing->reason, doc_text(words, "reason"));
    replace_text(&standing->log, doc_text(words, "log"));
}

bool standing_has_had_its_tries(const struct standing *standing)
{
    bool hangs_sometimes = standing->timeouts > 0 && standing->starts > standing->failures;
    bool ran = standing->measured || hangs_sometimes;
    return standing->failures_in_a_row >= (ran ? TRIES_ONCE_IT_RAN : TRIES) ||
           (standing->failures >= MANY_FAILURES &&
            standing->successes < standing->failures * SUCCESSES_FOR_EACH_FAILURE);
}

const struct build *standing_add_build(struct standing *standing, const struct doc *fact,
                                       bool clean)
{
    int64_t copy = doc_integer(fact, "copy", 0);
    const char *content = doc_text_or(fact, "content", standing->commit.hex);
    int64_t made_ms = doc_integer(fact, "made_ms", 1000 * doc_integer(fact, "time", 0));
    /* A copy whose artifacts were pruned is made again under its old number. */
    const struct build *known = standing_copy(standing, clean, copy);
    if (known && known->made_ms == made_ms && text_equal(known->content, content)) {
        return NULL;
    }
    struct build *build = memory_new(sizeof *build);
    *build = (struct build){
        .copy = copy,
        .clean = clean,
        .content = text_copy(content),
        .builder = text_copy(doc_text(fact, "builder")),
        .made_ms = made_ms,
        .stale = doc_flag(fact, "stale"),
    };
    /* Other jobs' builds arrive in any order. */
    struct build_list *builds = clean ? &standing->clean : &standing->incremental;
    size_t at = builds->count;
    *MEMORY_APPEND(builds->made, builds->count, builds->capacity) = build;
    for (; at > 0 && builds->made[at - 1]->made_ms > made_ms; at--) {
        builds->made[at] = builds->made[at - 1];
    }
    builds->made[at] = build;
    standing->built_clean |= clean;
    if (standing->trouble == TROUBLE_BROKEN) {
        standing_give_up(standing, TROUBLE_NONE, NULL);
    }
    return build;
}

const struct build *standing_newest(const struct standing *standing, bool clean)
{
    const struct build_list *builds = clean ? &standing->clean : &standing->incremental;
    return builds->count ? builds->made[builds->count - 1] : NULL;
}

const struct build *standing_copy(const struct standing *standing, bool clean, int64_t copy)
{
    const struct build_list *builds = clean ? &standing->clean : &standing->incremental;
    for (size_t i = builds->count; i-- > 0;) {
        if (builds->made[i]->copy == copy) {
            return builds->made[i];
        }
    }
    return NULL;
}

const struct build *standing_best(const struct standing *standing)
{
    return standing_newest(standing, standing->built_clean);
}

bool standing_deserves_retry(const struct standing *standing)
{
    size_t failures = standing->clean.failures + standing->incremental.failures;
    return failures > 0 && !standing->built_clean &&
           (standing->clean.failures > 0 ? failures < BUILD_TRIES : !standing->incremental.count);
}

bool standing_builds_match(const struct build *one, const struct build *other)
{
    return !one->builder || !other->builder ||
           (text_equal(one->builder, other->builder) &&
            llabs(one->made_ms - other->made_ms) <= STANDING_MATCH_MS);
}

const struct standing *standing_to_remake(const struct standing *one, const struct standing *other)
{
    const struct build *ones = standing_newest(one, true);
    const struct build *others = standing_newest(other, true);
    /* The newer build's machine is the likelier to be there still, and as it was. */
    bool first = one->remakes == other->remakes ? ones->made_ms <= others->made_ms
                                                : one->remakes < other->remakes;
    const struct standing *chosen = first ? one : other;
    return standing_builds_match(ones, others) || chosen->remakes >= STANDING_MAX_REMAKES ? NULL
                                                                                          : chosen;
}
