/* What an address says, as the body of a request. */
#ifndef COORDINATOR_SERVER_WEB_ADDRESS_H
#define COORDINATOR_SERVER_WEB_ADDRESS_H

#include "common/doc.h"

/* `pattern` is as in pages.h. On a match, its number becomes the question's `job`. */
bool address_matches(const char *pattern, const char *path, struct doc *question);

/* What the filter `status` takes: every status, and `paused`. The caller frees the list. */
struct doc *address_statuses(void);

/* Adds the filters and page bounds among a query's texts. Empty ones count as absent. */
bool address_read_query(const struct doc *query, struct doc *question, struct error *error);

/* The query of another page of the same list: the question's filters, and `key` = `value` unless
 * that is 0. It starts with ?. The caller frees it. */
char *address_page(const struct doc *question, const char *key, int64_t value);

#endif
