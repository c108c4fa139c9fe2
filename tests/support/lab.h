/* A real lab on loopback, in the scratch folder: `culprit lab serve` and its agents as processes.
 * Its folder is `lab`, and NAME's key is `NAME.key`. Everything lives as long as the process. */
#ifndef TESTS_SUPPORT_LAB_H
#define TESTS_SUPPORT_LAB_H

#include "common/link.h"
#include "tests/support/shell.h"

struct lab {
    int port;
    int http_port;
    struct child coordinator;
};

/* A port that nothing listens on. It is below the range that connections take theirs from. */
int lab_free_port(void);

/* Makes the folder, adds `settings` to its lab.yaml, and enrols the user `admin` of the team `ops`.
 * Nothing runs yet. */
struct lab *lab_new(const char *settings);

/* `recipe` is YAML; its `repo` is set to `repository`. */
void lab_add_project(const char *name, const char *repository, const char *recipe);
#define LAB_COST_RECIPE "bench: cat cost\nformat: lines\n" /* For repository_with_step. */

/* `who` is, say, "agent a1 --pool fast" or "user ann --team jit". */
void lab_enroll(const char *who);

/* Starts the coordinator, again if need be, and waits until it answers. */
void lab_serve(struct lab *lab);

/* Starts an enrolled agent as a host of its own, with the work folder `work-NAME`. */
struct child lab_start_agent(const char *name, const char *flags);

/* A served lab with the project `demo` on the repository, and the agents a1, a2, ... in the pool
 * `main`. `agents` receives them, and may be NULL. */
struct lab *lab_with_agents(const char *settings, const char *repository, const char *recipe,
                            int count, struct child *agents);

/* For speaking the protocol as a member. */
struct link *lab_link(const char *name);

/* Ends the test on an error. */
const struct doc *lab_ask(struct link *link, const char *type, const struct doc *body);
/* Ends the test unless there is an error. */
struct error lab_refusal(struct link *link, const char *type, const struct doc *body);

/* Runs a query on the lab's database, and gives the first column of its first row as a number. */
int64_t lab_count(const char *sql);

#endif
