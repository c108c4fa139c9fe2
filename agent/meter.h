/* The formats that the agent measures itself. */
#ifndef AGENT_METER_H
#define AGENT_METER_H

#include "agent/command.h"

enum meter_kind {
    METER_NONE, /* A harness measures. */
    METER_WALL,
    METER_CPU,
    METER_MEMORY,
    METER_INSTRUCTIONS,
};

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

#endif
