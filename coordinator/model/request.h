/* A request for a job, and its options. It travels and is stored as the document that
 * docs/protocol.md describes; the structs here are views that borrow from that document. */
#ifndef COORDINATOR_MODEL_REQUEST_H
#define COORDINATOR_MODEL_REQUEST_H

#include "common/doc.h"

enum {
    REQUEST_MAX_POOLS = 32,
    REQUEST_MAX_NAME_BYTES = 1024, /* Of a revision or an id. */
};

enum job_kind {
    JOB_BISECT,
    JOB_COMPARE,
    JOB_CHECK,
    JOB_MEASURE, /* One commit, for a history. */
    JOB_KIND_COUNT
};

extern const char *const JOB_KIND_NAMES[JOB_KIND_COUNT];

/* False if no kind has that name, which may be NULL. */
bool job_kind_parse(const char *name, enum job_kind *kind);

/* Each member has a row in JOB_OPTIONS. One that was not given is 0, false or NULL. */
struct job_options {
    const struct doc *benchmarks; /* Names or globs. */
    const struct doc *metrics;
    double expect; /* Fractions. */
    double min_effect;
    double budget_seconds;
    int64_t width;
    bool improvements;
    bool first_parent;
    bool revert;
    bool fail_on_regression;
    bool explain;
    bool compares;             /* The job is the check of a comparison. */
    const struct doc *claims;  /* An alert's rows. */
    const struct doc *alerted; /* The `baseline`, `os` and `arch` that an alert gave. */
};

struct request {
    const char *id;
    enum job_kind kind;
    const char *baseline; /* Revisions, as they were typed. */
    const char *compare;
    bool merge_base;
    bool work_tree; /* `compare` was made from uncommitted files, and is in no repository. */
    const char *project;
    const struct doc *pools;
    struct job_options options;
    const struct doc *recipe;    /* In place of the project's. */
    const struct doc *overrides; /* Keys of a recipe, from flags. */
    const char *with;            /* The blob of pinned files. */
    const char *pack;            /* The blob of unpushed commits. */
    const struct doc *command;   /* The words that would repeat the job. */
    const struct doc *alert;     /* Where its alert came from: {url, title}. */
    const struct doc *local;     /* Only without a lab, and never stored. */
    int64_t
        pull; /* The pull request from a fork that it measures, whose code is not trusted; or 0. */
    bool rerun; /* A failed or cancelled job with this id does not count. */
};

/* Refuses a request from outside that has a value of the wrong type or beyond its limit. */
bool request_check(const struct doc *request, struct error *error);
bool job_options_check(const struct doc *options, struct error *error); /* NULL is fine. */

/* For a document that was checked, or that the store holds. The result borrows from it. */
struct request request_decode(const struct doc *request);
struct job_options job_options_decode(const struct doc *options);

/* Whether it has commands, variables, files or commits of its own. */
bool request_brings_code(const struct request *request);

/* Sets `command` to `culprit bisect` or `culprit compare` with the range, and gives that list. */
struct doc *request_start_command(struct doc *request);

/* Sets `command` to the command line that would repeat a request that brings no code. */
void request_set_command(struct doc *request);

/* Adds the flags that give these options to a list of words that begins `culprit COMMAND`. */
void job_options_add_flags(struct doc *words, const struct doc *options);

enum value_type {
    VALUE_SWITCH,
    VALUE_TEXT,
    VALUE_NAMES, /* A list of texts. */
    VALUE_ROWS,  /* A list of maps. */
    VALUE_MAP,
    VALUE_INTEGER,
    VALUE_FRACTION, /* People type it as a percentage. */
    VALUE_SECONDS,
};

enum option_scope {
    OPTION_FOR_ALL,
    OPTION_FOR_BISECT,
    OPTION_FOR_COMPARE,
    OPTION_SCOPE_COUNT
};

/* A key of a message, or of a request's `options`. A table of them ends with {0}. */
struct request_field {
    const char *name;
    enum value_type type;
    size_t offset; /* Of the member that it is decoded into. */

    /* The rest is for options. */
    enum option_scope scope;
    const char *flag;    /* Without its dashes; NULL if there is none. */
    const char *help;    /* Of the flag. */
    int64_t most;        /* Of a flag that takes a whole number. */
    const char *label;   /* In the web form; NULL if it has no such field. */
    const char *hint;    /* Under that field. */
    const char *example; /* In that field, while it is empty. */
    bool prominent;      /* The field is not under "More options". */
};

/* The one list of options, from which the flags, the web form, the API's checks and the echoed
 * command are all made. */
extern const struct request_field JOB_OPTIONS[];

/* Refuses a value of the wrong type, which would otherwise read as if it were absent. Keys that
 * the table lacks are ignored, as the protocol says. */
bool request_check_types(const struct request_field *table, const struct doc *map,
                         struct error *error);

#endif
