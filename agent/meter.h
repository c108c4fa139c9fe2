/* Measures a launch in one of the formats of common/meters.h. */
#ifndef AGENT_METER_H
#define AGENT_METER_H

#include "agent/command.h"
#include "common/meters.h"

/* Chosen once for a task, so that the launches that are compared are counted alike. */
struct meter {
    enum meter_kind kind;
    struct doc *cachegrind; /* Its arguments, where there are no hardware counters. */
    char *counts_folder;
};

/* `name` is a format, or NULL for METER_NONE. */
bool meter_init(struct meter *meter, const struct task *task, const char *name,
                struct error *error);
void meter_clear(struct meter *meter);

/* Around each run of the command. Reading adds to the record's `value`. */
bool meter_arm(const struct meter *meter, struct command *command, struct error *error);
bool meter_read(const struct meter *meter, const struct ending *ending, struct doc *record,
                struct error *error);

/* For METER_PASS: whether the command ran and failed, as opposed to being absent or skipping. */
bool meter_sees_failure(const struct meter *meter, const struct ending *ending);

/* For METER_SIZE: sets the record's `value`. */
bool meter_read_size(const struct task *task, const char *folder, struct doc *record,
                     struct error *error);

#endif
