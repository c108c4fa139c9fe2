/* A job's second stage. In each of its pools, it is bound to one platform to measure on and one
 * toolchain to build with, so that no change of machine can pass for a change of commit.
 *
 * A pool binding is {os, platform, bench_pool, build_pool, build_platform, toolchain, with, environment,
 * family}. `family` is a hash of all that could change a build's output, but for its commit. */
#ifndef COORDINATOR_ENGINE_BINDING_H
#define COORDINATOR_ENGINE_BINDING_H

#include "coordinator/engine/job.h"

/* Adds `lanes` and `recipes` to the spec, or else sets job->waiting_pool. False only if the job
 * cannot go on. */
bool binding_choose(struct job *job, struct error *error);

/* Adds to the list up to 12 hosts that could measure for the pool now, one of each kind of hardware
 * first. Gives whether there are several kinds. */
bool bindings_list_hosts(const struct job *job, const char *pool, struct doc *hosts);

const char *binding_likely_os(const struct engine *engine, const char *pool);

#endif
