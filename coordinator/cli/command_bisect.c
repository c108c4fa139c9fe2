/* The commands that start a job on two revisions. */
#include <string.h>

#include "coordinator/cli/follow.h"
#include "coordinator/cli/request.h"
#include "coordinator/config/flags/arguments.h"
#include "coordinator/history/workspace.h"

static bool add_request(struct session *session, const struct invocation *invocation,
                        const struct doc *pool, struct doc *requests, struct error *error)
{
    struct doc *request = doc_add_map(requests);
    doc_set_text(request, "kind", invocation->command->name);
    if (pool) {
        doc_add(doc_set_list(request, "pools"), pool);
    }
    const char *first = invocation_operand(invocation, 0);
    bool alone = invocation->command == &COMPARE_COMMAND && doc_count(invocation->operands) == 1 &&
                 !strstr(first, "..");
    if (alone) {
        doc_set_text(request, "baseline", first);
        doc_set_text(request, "compare", WORKSPACE_WORK_TREE);
        doc_set_flag(request, "work_tree", true);
    }
    bool ok = (alone || arguments_read_range(invocation->operands, request, error)) &&
              request_complete(session, invocation, request, error);
    if (doc_flag(invocation->flags, "check")) {
        doc_set_text(request, "kind", "check");
        if (ok && invocation->command == &COMPARE_COMMAND) {
            doc_set_flag(doc_get(request, "options"), "compares", true);
        }
    }
    return ok;
}

/* A comparison shows its pools side by side; a search is a job for each pool. */
static int start(const struct invocation *invocation, struct error *error)
{
    bool together =
        invocation->command == &COMPARE_COMMAND && !doc_flag(invocation->flags, "check");
    const struct doc *pools = together ? NULL : doc_get(invocation->flags, "pools");
    struct session *session = session_new(invocation, error);
    struct doc *requests = doc_new_list();
    bool ok = session != NULL;
    for (size_t at = 0; ok && (at == 0 || at < doc_count(pools)); at++) {
        ok = add_request(session, invocation, doc_at(pools, at), requests, error);
    }
    int code = ok ? follow_requests(session, invocation, requests, doc_count(requests) > 1, error)
                  : EXIT_WITH_ERROR;
    doc_free(requests);
    session_free(session);
    return code;
}

static const struct flag_group CHECK_FLAGS = {.title = "Options",
                                              .not_echoed = true,
                                              .flags = (const struct flag[]){
                                                  {"check",
                                                   NULL,
                                                   "build and launch each end once, show what was "
                                                   "read and what a search would cost, and stop",
                                                   {0}},
                                                  {0},
                                              }};

const struct command BISECT_COMMAND = {
    .name = "bisect",
    .operands = "BASELINE COMPARE",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "find the commits that changed the benchmarks",
    .details =
        "BASELINE is the revision that was fine and COMPARE the one that is not. A..B may stand "
        "for the two, and A...B starts from their merge base. Your work tree is never touched, "
        "and uncommitted edits are not measured.\n"
        "Exits 0 with a culprit, 1 if the change is not reproduced, 3 if it is only narrowed "
        "down, and 4 if an end does not build or run. Ctrl-C loses nothing.",
    .examples = {"culprit bisect v2.10 v2.14 --build 'make -j2' --artifact bench --bench ./bench",
                 "culprit bisect v1.4..HEAD --bench 'go test -bench .' --format go --expect 10%",
                 "culprit bisect v8.0 main --lab me.key --project runtime --pool arm64"},
    .groups = {&RECIPE_FLAGS, &SELECTION_FLAGS, &SEARCH_FLAGS, &SOURCE_FLAGS, &POOL_FLAGS,
               &CHECK_FLAGS, &RUN_FLAGS, &PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = start,
};

const struct command COMPARE_COMMAND = {
    .name = "compare",
    .operands = "BEFORE [AFTER]",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "measure two revisions, or one and your edits",
    .details = "Without AFTER, your work tree is measured as it is now, with new files that are "
               "not ignored. "
               "Launches both builds in turn until every row is decided or the budget is spent. "
               "A...B compares B with the merge base of the two, as for a pull request. Several "
               "pools give a column each.",
    .examples = {"culprit compare HEAD --build make --bench ./bench",
                 "culprit compare origin/main...HEAD --as markdown --fail-on-regression",
                 "culprit compare main fix --lab me.key --project jdk --pool avx2 --pool avx512"},
    .groups = {&RECIPE_FLAGS, &SELECTION_FLAGS, &COMPARE_FLAGS, &SOURCE_FLAGS, &POOL_FLAGS,
               &CHECK_FLAGS, &RUN_FLAGS, &PLACE_FLAGS, &VERDICT_FLAGS, &JSON_FLAGS},
    .run = start,
};
