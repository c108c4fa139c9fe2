#include "coordinator/jobs/commit_state.h"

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

struct commit_state *commit_state_new(const char *commit)
{
    struct commit_state *state = memory_new(sizeof *state);
    snprintf(state->commit.hex, sizeof state->commit.hex, "%s", commit);
    return state;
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

void commit_state_reset(struct commit_state *state)
{
    clear_builds(&state->clean);
    clear_builds(&state->incremental);
    free(state->reason);
    free(state->log);
    doc_free(state->diagnosis);
    *state = (struct commit_state){
        .commit = state->commit,
        .clean.next_copy = state->clean.next_copy,
        .incremental.next_copy = state->incremental.next_copy,
    };
}

void commit_state_free(void *item)
{
    commit_state_reset(item);
    free(item);
}

static void replace_text(char **text, const char *fresh)
{
    free(*text);
    *text = text_copy(fresh);
}

void commit_state_give_up(struct commit_state *state, enum failure_kind failure,
                          const struct doc *words)
{
    state->failure = failure;
    replace_text(&state->reason, doc_text(words, "reason"));
    replace_text(&state->log, doc_text(words, "log"));
}

bool commit_state_has_had_its_tries(const struct commit_state *state)
{
    bool hangs_sometimes = state->timeouts > 0 && state->starts > state->failures;
    bool ran = state->measured || hangs_sometimes;
    return state->failures_in_a_row >= (ran ? TRIES_ONCE_IT_RAN : TRIES) ||
           (state->failures >= MANY_FAILURES &&
            state->successes < state->failures * SUCCESSES_FOR_EACH_FAILURE);
}

const struct build *commit_state_add_build(struct commit_state *state,
                                           const struct doc *observation, bool clean)
{
    int64_t copy = doc_integer(observation, "copy", 0);
    const char *content = doc_text_or(observation, "content", state->commit.hex);
    int64_t made_ms =
        doc_integer(observation, "made_ms", 1000 * doc_integer(observation, "time", 0));
    /* A copy whose artifacts were pruned is made again under its old number. */
    const struct build *known = commit_state_copy(state, clean, copy);
    if (known && known->made_ms == made_ms && text_equal(known->content, content)) {
        return NULL;
    }
    struct build *build = memory_new(sizeof *build);
    *build = (struct build){
        .copy = copy,
        .clean = clean,
        .content = text_copy(content),
        .builder = text_copy(doc_text(observation, "builder")),
        .made_ms = made_ms,
        .stale = doc_flag(observation, "stale"),
    };
    /* Other jobs' builds arrive in any order. */
    struct build_list *builds = clean ? &state->clean : &state->incremental;
    size_t at = builds->count;
    *MEMORY_APPEND(builds->made, builds->count, builds->capacity) = build;
    for (; at > 0 && builds->made[at - 1]->made_ms > made_ms; at--) {
        builds->made[at] = builds->made[at - 1];
    }
    builds->made[at] = build;
    state->built_clean |= clean;
    if (state->failure == FAILURE_BROKEN) {
        commit_state_give_up(state, FAILURE_NONE, NULL);
    }
    return build;
}

const struct build *commit_state_newest(const struct commit_state *state, bool clean)
{
    const struct build_list *builds = clean ? &state->clean : &state->incremental;
    return builds->count ? builds->made[builds->count - 1] : NULL;
}

const struct build *commit_state_copy(const struct commit_state *state, bool clean, int64_t copy)
{
    const struct build_list *builds = clean ? &state->clean : &state->incremental;
    for (size_t i = builds->count; i-- > 0;) {
        if (builds->made[i]->copy == copy) {
            return builds->made[i];
        }
    }
    return NULL;
}

const struct build *commit_state_best(const struct commit_state *state)
{
    return commit_state_newest(state, state->built_clean);
}

bool commit_state_deserves_retry(const struct commit_state *state)
{
    size_t failures = state->clean.failures + state->incremental.failures;
    return failures > 0 && !state->built_clean &&
           (state->clean.failures > 0 ? failures < BUILD_TRIES : !state->incremental.count);
}

bool commit_state_builds_match(const struct build *one, const struct build *other)
{
    return !one->builder || !other->builder ||
           (text_equal(one->builder, other->builder) &&
            llabs(one->made_ms - other->made_ms) <= COMMIT_STATE_MATCH_MS);
}

const struct commit_state *commit_state_to_remake(const struct commit_state *one,
                                                  const struct commit_state *other)
{
    const struct build *ones = commit_state_newest(one, true);
    const struct build *others = commit_state_newest(other, true);
    /* The newer build's machine is the likelier to be there still, and as it was. */
    bool first = one->remakes == other->remakes ? ones->made_ms <= others->made_ms
                                                : one->remakes < other->remakes;
    const struct commit_state *chosen = first ? one : other;
    return commit_state_builds_match(ones, others) || chosen->remakes >= COMMIT_STATE_MAX_REMAKES
               ? NULL
               : chosen;
}
