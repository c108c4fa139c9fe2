/* Warnings on stderr about what is allowed, but seldom meant. */
#ifndef COORDINATOR_CLI_DOUBTS_H
#define COORDINATOR_CLI_DOUBTS_H

#include "common/doc.h"
#include "coordinator/members/members.h"

/* Placeholders in a string, which stay as they are. `lead` begins each warning. */
void doubts_about_recipe(const char *lead, const struct doc *recipe);

/* Files that are missing, and teams or pools that nobody is in but whose name is nearly that of
 * one with members. */
void doubts_about_lab(const char *folder, const struct doc *settings);

/* A team or pool that is new, and whose name is nearly that of another. Ask before enrolling. */
void doubts_about_member(const char *folder, const struct doc *settings,
                         const struct member *member);

#endif
