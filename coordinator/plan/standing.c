#include "coordinator/plan/standing.h"

#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"

enum {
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

void standing_free(void *item)
{
    struct standing *standing = item;
    free(standing->clean.content);
    free(standing->clean.builder);
    free(standing->content);
    free(standing->reason);
    free(standing->log);
    doc_free(standing->diagnosis);
    free(standing);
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
    return standing->failures_in_a_row >= (standing->measured ? TRIES_ONCE_IT_RAN : TRIES) ||
           (standing->failures >= MANY_FAILURES &&
            standing->successes < standing->failures * SUCCESSES_FOR_EACH_FAILURE);
}

bool standing_add_build(struct standing *standing, const struct doc *fact, bool clean)
{
    const char *content = doc_text_or(fact, "content", standing->commit.hex);
    bool is_new = !clean || !text_equal(standing->clean.content, content);
    replace_text(&standing->content, content);
    *(clean ? &standing->built_clean : &standing->built_incrementally) = true;
    if (clean) {
        replace_text(&standing->clean.content, content);
        replace_text(&standing->clean.builder, provenance_of(fact).builder);
        standing->clean.time = provenance_of(fact).time;
    }
    return is_new;
}

struct provenance standing_provenance(const struct standing *standing)
{
    return (struct provenance){standing->clean.builder, standing->clean.time};
}

const struct standing *standing_to_remake(const struct standing *one, const struct standing *other)
{
    /* The newer build's machine is the likelier to be there still, and as it was. */
    bool first = one->clean.remakes == other->clean.remakes
                     ? one->clean.time <= other->clean.time
                     : one->clean.remakes < other->clean.remakes;
    const struct standing *chosen = first ? one : other;
    return provenance_matches(standing_provenance(one), standing_provenance(other)) ||
                   chosen->clean.remakes >= STANDING_MAX_REMAKES
               ? NULL
               : chosen;
}
