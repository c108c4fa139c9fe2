/* Reads a monitor's alert as requests to bisect. An alert is untrusted text: reading it runs and
 * fetches nothing, and is bounded by the limits below. docs/alerts.md describes the result. */
#ifndef COORDINATOR_ALERTS_ALERT_H
#define COORDINATOR_ALERTS_ALERT_H

#include "common/doc.h"

enum {
    ALERT_MAX_BYTES = 2 << 20,
    ALERT_MAX_LINES = 30000, /* Of headings and table rows. */
    ALERT_MAX_LINE_BYTES = 16 << 10,
    ALERT_MAX_LINE_MARKUP = 300, /* Brackets, asterisks and the like. */
    ALERT_MAX_REQUESTS = 200,
    ALERT_MAX_ROWS = 10000,
    ALERT_MAX_NAME_BYTES = 2000,
    ALERT_MAX_CONFIGS = 32,
    ALERT_MAX_PLATFORM_BYTES = 4096, /* All that a request says besides its benchmarks. */
    ALERT_MAX_UNREAD_LISTED = 100,
};

/* Gives {requests: [{repo, baseline, compare, os, arch, queue, configs, benchmarks: [{benchmark,
 * variant, metric, unit, better, before, after, ratio, change, partial}]}], unread: [{line, text,
 * reason}], unread_count}, with at least one request. Commits are hexadecimal, and no name starts
 * with a dash or holds a control character. The result, as JSON, is an alert that reads the same.
 *
 * NULL on failure: ERROR_NOT_FOUND if the text is no alert at all, otherwise ERROR_INPUT. */
struct doc *alert_parse(const char *bytes, size_t size, struct error *error);

#endif
