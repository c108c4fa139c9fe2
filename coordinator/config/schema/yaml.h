/* YAML as a document. Every scalar but a null stays text, so that `no`, `1.10` and `0123` arrive as
 * they were typed; schema.h gives them their types. */
#ifndef COORDINATOR_CONFIG_SCHEMA_YAML_H
#define COORDINATOR_CONFIG_SCHEMA_YAML_H

#include "common/doc.h"
#include "common/table.h"

enum {
    YAML_MAX_BYTES = 4 << 20,
    YAML_MAX_DEPTH = 20,
    YAML_MAX_VALUES = 200000,         /* With aliases written out. */
    YAML_MAX_EXPANDED_BYTES = 8 << 20 /* Likewise. */
};

struct yaml {
    char *name;
    struct doc *root;   /* NULL for a file with nothing in it. */
    struct table lines; /* From a place (`teams.jit.share`, `alerts[0]`) to its line. */
};

/* Messages begin with `NAME:LINE`. Clear `yaml` whether or not this succeeds. */
bool yaml_parse(const char *name, const char *bytes, size_t size, struct yaml *yaml,
                struct error *error);
bool yaml_read(const char *path, struct yaml *yaml, struct error *error);
void yaml_clear(struct yaml *yaml);

/* The line of a place, or else of the nearest place around it. */
size_t yaml_line(const struct yaml *yaml, const char *place);

#endif
