/* Warnings on stderr about what is allowed, but seldom meant. */
#ifndef COORDINATOR_CLI_WARNINGS_H
#define COORDINATOR_CLI_WARNINGS_H

#include "common/doc.h"
#include "coordinator/config/members/members.h"

/* Placeholders in a string, which stay as they are. `lead` begins each warning. */
void warnings_about_recipe(const char *lead, const struct doc *recipe);

/* Missing files, and empty teams or pools whose names look like misspellings of others. */
void warnings_about_lab(const char *folder, const struct doc *settings);

/* A team or pool that is new, and whose name is nearly that of another. Ask before enrolling. */
void warnings_about_member(const char *folder, const struct doc *settings,
                           const struct member *member);

#endif
