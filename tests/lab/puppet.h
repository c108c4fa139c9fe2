/* An agent that a test plays by hand, one request at a time. */
#ifndef TESTS_LAB_PUPPET_H
#define TESTS_LAB_PUPPET_H

#include "tests/support/lab.h"

/* A served lab with the project `demo`, whose cost steps at its fifth commit of eight, and the
 * enrolled agents a1 and a2, which do not run. */
struct lab *puppet_lab(const char *settings);

/* Submits a bisect of `demo`, and gives its number. */
int puppet_submit(const char *user);

struct doc *puppet_greeting(const char *name, const char *session);

/* Asks until it is given a task, and gives that. */
const struct doc *puppet_take_task(struct link *link, const char *name);

/* A request about the task's lease, with more `members`. */
struct doc *puppet_about(const struct doc *task, const char *members);

/* Uploads a stand-in for an artifact, and gives the `done` request that would report it. */
struct doc *puppet_build(struct link *link, const struct doc *task);

#endif
