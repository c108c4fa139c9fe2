/* A step between two builds need not come from their commits. One build may have come out odd, a
 * tool or a download may have changed between them, or no two builds may be alike. Halving makes
 * builds that exclude most of this for nothing. Where those are lacking, a commit is built again.
 */
#ifndef COORDINATOR_ANALYSIS_SEARCH_REBUILDS_H
#define COORDINATOR_ANALYSIS_SEARCH_REBUILDS_H

#include "coordinator/analysis/search/segment.h"

/* A commit whose rebuilds have failed so often is not built again. */
#define REBUILDS_MAX_FAILURES 2

/* Whether a build costs so little beside launches that it is made rather than vouched for by
 * others. */
bool rebuilds_are_cheap(const struct acquisition_costs *costs);

/* The next three take a segment that is fitted. */

/* Whether two builds of one commit differ by a fair part of the change, and the search should start
 * over for that. */
bool rebuilds_call_for_restart(const struct segment *segment);

/* A commit whose old build was measured and whose new one is not, or NULL. */
const struct dataset_commit *rebuilds_unmeasured(const struct segment *segment);

/* The segment's belief in offsets, with what two builds of one commit have shown. */
struct offsets_belief rebuilds_offsets(const struct segment *segment);

/* For a short line whose best step is not sure: the commit to build again, to learn how far builds
 * differ. NULL if that is known, or is better left until the segment has `stalled`. */
const struct dataset_commit *rebuilds_for_offsets(const struct segment *segment, bool stalled);

enum rebuilds_state {
    REBUILDS_WANTED, /* See the action. */
    REBUILDS_PASSED,
    REBUILDS_IMPOSSIBLE,
};

struct rebuilds_check {
    enum rebuilds_state state;
    struct action action;
    enum search_support support;
};

/* Whether a step of `size` in the gap is the commits' own. */
struct rebuilds_check rebuilds_check_step(const struct segment *segment, size_t gap, double size);

#endif
