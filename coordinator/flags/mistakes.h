/* What to say about words that no table knows. Each fills `error` and gives false. */
#ifndef COORDINATOR_FLAGS_MISTAKES_H
#define COORDINATOR_FLAGS_MISTAKES_H

#include "coordinator/flags/syntax.h"

/* `commands` ends with NULL. */
bool mistakes_refuse_command(const struct command *const *commands, const char *name,
                             struct error *error);
bool mistakes_refuse_flag(const struct command *const *commands, const struct command *command,
                          const char *word, struct error *error);

/* For an invocation with more operands than its command takes. */
bool mistakes_refuse_surplus(const struct invocation *invocation, struct error *error);

#endif
