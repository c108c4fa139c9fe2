/* Tables that say which keys a document may have, and turn typed text into typed values. */
#ifndef COORDINATOR_CONFIG_SCHEMA_SCHEMA_H
#define COORDINATOR_CONFIG_SCHEMA_SCHEMA_H

#include "common/doc.h"
#include "common/error.h"

enum field_type {
    FIELD_TEXT,
    FIELD_CHOICE,   /* One of `choices`, in any letter case. */
    FIELD_FLAG,     /* true, false, yes, no, on, off */
    FIELD_COUNT,    /* A whole number from `least` to `most`. */
    FIELD_NUMBER,   /* From `least` to `most`. */
    FIELD_DURATION, /* Becomes seconds, at least `least`. */
    FIELD_SIZE,     /* Becomes bytes. */
    FIELD_PERCENT,  /* Becomes a fraction. */
    FIELD_COMMAND,  /* Text, or a list of arguments. */
    FIELD_TEXTS,    /* A list; one text alone becomes a list. */
    FIELD_TEXT_MAP, /* Any keys, each with text; a list of K=V becomes one. */
    FIELD_RECORD,   /* A map of `fields`. */
    FIELD_RECORDS,  /* A list of those. */
    FIELD_NAMED,    /* A map from names to those. */
};

/* A table ends with an entry without a key. If that entry has `fields`, the table goes on there. */
struct field {
    const char *key;
    enum field_type type;
    bool required;
    bool alone;           /* Of a record's first field: its text alone may stand for the record. */
    const char *fallback; /* The default, as a person would write it. */
    double least;
    double most;
    const char *const *choices;                        /* Ends with NULL. */
    const char *const *(*list_choices)(size_t *count); /* For a list that is made at run time. */
    const struct field *fields;
    /* Judges each text further; for a map, each key. */
    bool (*check)(const char *text, struct error *error);
};

/* A typed copy of a map, without its nulls, or NULL. Values that already have their type pass, so
 * this also checks what came over the wire. A message begins with the place: `teams.jit.share`. */
struct doc *schema_convert(const struct field *fields, const struct doc *map, struct error *error);

/* The same for YAML. A message begins with `NAME:LINE`. */
struct doc *schema_parse(const struct field *fields, const char *name, const char *bytes,
                         size_t size, struct error *error);
struct doc *schema_read(const struct field *fields, const char *path, struct error *error);

/* One value, or NULL. */
struct doc *schema_convert_value(const struct field *field, const struct doc *value,
                                 struct error *error);

const struct field *schema_find(const struct field *fields, const char *key);

/* Ends with NULL; is NULL unless the field is a choice. */
const char *const *schema_choices(const struct field *field);

/* Adds the defaults to a converted map and to the records in it. */
void schema_fill_defaults(const struct field *fields, struct doc *map);

/* Checks of text that recipes, settings and flags share; each suits a field's `check`. */

/* Names of teams, pools, projects, users and agents are safe in a path, a URL and a log line. */
bool schema_check_name(const char *name, struct error *error);

/* http:// or https:// */
bool schema_check_url(const char *url, struct error *error);

/* OWNER/NAME */
bool schema_check_forge_repo(const char *repo, struct error *error);

#endif
