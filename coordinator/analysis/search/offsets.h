/* Each build sits a little off its level for reasons of its own, such as code alignment. How far
 * is not known, and nor quite is the noise. A setting is one guess at both. */
#ifndef COORDINATOR_ANALYSIS_SEARCH_OFFSETS_H
#define COORDINATOR_ANALYSIS_SEARCH_OFFSETS_H

#include "coordinator/analysis/search/fit.h"

#define OFFSETS_SIZES 11
#define OFFSETS_MAX_SETTINGS (OFFSETS_SIZES * 4)

/* The chance of each size of offset. */
struct offsets_belief {
    double chance[OFFSETS_SIZES];
};

struct offsets_setting {
    size_t first_size, last_size; /* Sizes that the launches cannot tell apart share a setting. */
    double variance;              /* Of the offsets. */
    double noise_factor;          /* On the fit's variances. */
    double log_evidence;          /* With the prior, if there is no step at all. */

    /* With P the precision of the levels y, S the matrix that adds up steps into levels, and
     * W = shrink P: */
    double *shrink;  /* (I + variance P)^-1 */
    double *offsets; /* variance W y: the offsets, if there is no step. */
    double *gram;    /* S' W S, by gap. */
    double *pull;    /* S' W y, by gap. */
};

struct offsets {
    struct offsets_belief prior;
    struct offsets_setting settings[OFFSETS_MAX_SETTINGS];
    size_t count;
};

/* What is believed before any build is measured. */
struct offsets_belief offsets_usual(void);

/* Makes sizes above `largest` less likely by the factor `discount`. */
void offsets_discount(struct offsets_belief *belief, double largest, double discount);

/* Takes in the difference between two builds of one commit, measured with this standard error. */
void offsets_weigh_rebuild(struct offsets_belief *belief, double difference, double error);

/* The belief in the larger of two independent kinds of offset. */
struct offsets_belief offsets_larger_of(const struct offsets_belief *one,
                                        const struct offsets_belief *other);

/* The geometric mean of the offsets' deviation. */
double offsets_typical(const struct offsets_belief *belief);

/* Needs at least two nodes. */
void offsets_init(struct offsets *offsets, struct arena *arena, const struct fit *fit,
                  const struct offsets_belief *prior);

/* The belief that follows from the chance of each setting. */
struct offsets_belief offsets_learned(const struct offsets *offsets, const double *chances);

#endif
