/* Tables that describe a command and its flags, and what a typed line becomes. */
#ifndef COORDINATOR_CONFIG_FLAGS_SYNTAX_H
#define COORDINATOR_CONFIG_FLAGS_SYNTAX_H

#include "common/doc.h"
#include "coordinator/config/schema/schema.h"
#include "coordinator/model/request.h"

/* A table of flags ends with {0}. */
struct flag {
    const char *name; /* Without its dashes. */
    /* What help calls its value (FILE, DIR and PATH complete as such); NULL for a switch. */
    const char *value;
    const char *help;
    /* `as.key` is where the value goes; by default the name, with underscores. FIELD_TEXTS and
     * FIELD_TEXT_MAP repeat. */
    struct field as;
};

enum flag_target {
    FLAGS_PLAIN,
    FLAGS_OPTIONS,
    FLAGS_OVERRIDES, /* Their types come from the recipe's schema. */
};

struct flag_group {
    const char *title;
    const struct flag *flags; /* NULL stands for those of JOB_OPTIONS that have `scope`. */
    enum flag_target target;
    enum option_scope scope;
    bool not_echoed; /* Left out of the command line that would repeat the job. */
};

struct invocation {
    const struct command *command;
    struct doc *operands;  /* A list of texts. */
    struct doc *flags;     /* Typed values by key: doc_flag(flags, "json"). */
    struct doc *options;   /* A request's `options`. */
    struct doc *overrides; /* A request's `overrides`. */
    struct doc *repeat;    /* The flags that shape a job, as words. */
    bool wants_help;
};

enum {
    COMMAND_MAX_GROUPS = 15,
    COMMAND_MAX_EXAMPLES = 4
};

struct command {
    const char *name;     /* "bisect", "lab init" */
    const char *operands; /* "BASELINE COMPARE" */
    size_t least_operands;
    size_t most_operands;
    const char *summary; /* Lower case, no full stop. NULL hides the command. */
    const char *details; /* Paragraphs, with a newline between them. */
    const char *examples[COMMAND_MAX_EXAMPLES];
    const struct flag_group *groups[COMMAND_MAX_GROUPS + 1];              /* Ends with NULL. */
    int (*run)(const struct invocation *invocation, struct error *error); /* Its exit code. */
};

struct command_flag {
    const struct flag_group *group;
    const struct flag *flag;
    size_t group_index;
};

/* Visits `each.flag` and `each.group` for all of a command's flags, in the order of its help. */
bool command_next_flag(const struct command *command, struct command_flag *each);
#define COMMAND_EACH_FLAG(each, command) \
    for (struct command_flag each = {0}; command_next_flag((command), &(each));)

/* By the first `size` bytes of `name`, which has no dashes in front. `flag` is NULL if none is. */
struct command_flag command_find_flag(const struct command *command, const char *name, size_t size);

/* The operand at a position, or NULL. */
const char *invocation_operand(const struct invocation *invocation, size_t index);

/* Where a flag's value goes; a dot leads into a map. The caller frees it. */
char *flag_key(const struct flag *flag);

/* The field that types a flag's value. */
const struct field *flag_field(const struct flag_group *group, const struct flag *flag);

#endif
