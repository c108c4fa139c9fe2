/* One series' launches, laid out along one line and put on the scale that the model works in. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_SURVEY_H
#define COORDINATOR_ANALYSIS_SEARCH_SURVEY_H

#include "coordinator/analysis/search/line.h"

/* Measured commits that follow each other with identical artifacts. Gap n lies after node n. */
struct survey_node {
    size_t first, last; /* Positions on the line. */
    size_t artifact;
    const struct dataset_commit *commit; /* The one to launch. */
    size_t launches;
};

struct survey_reading {
    size_t point; /* A node, or past the nodes a build that is not on this line. */
    size_t artifact;
    size_t machine;
    bool confirmation;
    double raw;
    double value; /* The logarithm, signed so that worse is higher. */

    /* What the fit makes of it: the value without its slow mode, and its precision beside an
     * ordinary launch's 1. */
    double working, weight;
};

/* A few readings in a row on one machine, whose speed is taken to be constant meanwhile. */
struct survey_stretch {
    size_t begin, end;
    size_t machine;
    double wander; /* Time since the machine's stretch before; 1 if there was a build between. */
};

/* Which launches to lay out. */
struct survey_source {
    const struct dataset *dataset;
    const struct dataset_series *series;
    int tag;           /* Of the blocks that were run for this series. */
    const bool *hosts; /* By number, those whose launches count. NULL: all. */
};

struct survey {
    const struct search_parameters *parameters;
    struct line_map map;
    bool has_ends;
    size_t low, high; /* The outermost positions that are not known to be unusable. */

    struct survey_node *nodes;
    size_t node_count;
    size_t point_count;
    struct survey_reading *readings; /* In order of time. */
    size_t reading_count;
    struct survey_stretch *stretches;
    size_t stretch_count;
    size_t machine_count;

    /* Where the next block is expected to run, and whether launches there have been compared
     * across builds often enough to know how steady it is. */
    size_t next_machine;
    double next_wander;
    bool knows_steadiness;

    /* Above 0 where the values are 1 for a slow launch and 0 for another: see tails.h. It is then
     * the variance of a value. */
    double share_variance;

    bool counts_timeouts; /* The raw values are 1 for a launch that timed out, and else 0. */
    bool counts_failures; /* The same for a launch that failed. */

    double sign;    /* -1 where higher is better. */
    double shift;   /* Added before the logarithm, where there are zeros. */
    double quantum; /* The resolution of the values, on the model's scale. */
    bool pursued;   /* A commit inside the line was launched for this very series. */
};

void survey_init(struct survey *survey, struct arena *arena, const struct survey_source *source,
                 const struct line *line);

/* The point of an artifact that has been measured, or SIZE_MAX. */
size_t survey_point_of(const struct survey *survey, size_t artifact);

/* Whether both ends are nodes, which they then are the first and the last of. */
bool survey_has_measured_ends(const struct survey *survey);

/* The node that holds a position, or SIZE_MAX. */
size_t survey_node_at(const struct survey *survey, size_t position);

size_t survey_gap_low(const struct survey *survey, size_t gap);
size_t survey_gap_high(const struct survey *survey, size_t gap);
bool survey_gap_is_open(const struct survey *survey, size_t gap);

#endif
