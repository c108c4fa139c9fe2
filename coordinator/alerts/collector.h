/* Gathers what the parsers find into one request for each range and platform. Every row passes its
 * checks here, whichever parser read it. */
#ifndef COORDINATOR_ALERTS_COLLECTOR_H
#define COORDINATOR_ALERTS_COLLECTOR_H

#include "common/doc.h"
#include "common/table.h"
#include "coordinator/alerts/amount.h"

/* Where a row stands in the alert. */
struct origin {
    size_t line; /* 0 if lines mean nothing. */
    const char *text;
    size_t text_bytes;
};

struct claim {
    struct origin origin;
    const char *benchmark;
    const char *metric;  /* NULL for the main one. */
    const char *variant; /* Which of several benchmarks of that name: a Go package. Or NULL. */
    bool partial;        /* The name may lack its parameters. */
    struct amount before;
    struct amount after;
    double ratio;       /* After / before, as the alert states it; or NaN. */
    const char *better; /* "lower" or "higher"; NULL to go by the unit. */
    const char *change; /* NULL to have it worked out. */
};

struct collector {
    bool recognised; /* Set by the parser that finds its own kind of alert. */
    bool overflowed;
    struct doc *requests;
    struct doc *unread;
    size_t unread_count;
    size_t row_count;
    struct table requests_by_run;
    struct table rows_seen;
};

void collector_init(struct collector *collector);
void collector_clear(struct collector *collector);

/* `run` is {repo, baseline, compare, os, arch, queue, configs}, any of which may be absent.
 * A NULL claim asks for every benchmark. What cannot be used is reported as unread. */
void collector_add(struct collector *collector, const struct doc *run, const struct claim *claim);

PRINTF_LIKE(3)
void collector_report(struct collector *collector, struct origin origin, const char *format, ...);

/* As alert_parse. */
struct doc *collector_result(const struct collector *collector, struct error *error);

#endif
