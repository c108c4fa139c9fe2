/* Which changes of a trend are worth a bisect. No I/O. A position counts a branch's commits from
 * its root. */
#ifndef COORDINATOR_ANALYSIS_DETECT_SUSPICION_H
#define COORDINATOR_ANALYSIS_DETECT_SUSPICION_H

#include "coordinator/results/trend.h"

/* A change of a series that has been looked for, after position `low` and up to `high`. */
struct suspicion_visit {
    size_t series;
    int64_t low, high;
    bool improves;
};

/* A confirmed regression of a series, which has not been won back. */
struct suspicion_loss {
    size_t series;
    const char *commit;
    int64_t position;
    double ratio;
};

struct suspicion_input {
    const struct trend *trend;
    const int64_t *positions; /* Of its commits. */
    const struct suspicion_visit *visits;
    size_t visit_count;
    const struct suspicion_loss *losses; /* Improvements are only suspected in their series. */
    size_t loss_count;
    double min_effect;
};

struct suspected_change {
    size_t series;
    double before, after;
};

/* Series that moved together. Its texts are borrowed from the input. */
struct suspicion {
    const char *baseline, *compare;
    int64_t low, high;
    bool improves, machine_changed;
    struct suspected_change *changes; /* Largest first. */
    size_t count, capacity;
};

struct suspicions {
    struct suspicion *items; /* Largest first. */
    size_t count, capacity;
};

struct suspicions suspicions_find(const struct suspicion_input *input);
void suspicions_clear(struct suspicions *suspicions);

/* The change that a bisect must rule out to dismiss it, as a fraction. */
double suspicion_expected(const struct suspicion *suspicion);

#endif
