/* Made-up jobs for the renderers' tests. What is returned is the caller's to free. */
#ifndef TESTS_REPORT_JOBS_H
#define TESTS_REPORT_JOBS_H

#include "common/doc.h"

#define JOBS_CULPRIT "37e0ee4d48000000000000000000000000000000"

/* U+202E, which would reverse what follows it. */
#define JOBS_OVERRIDE ((const char[]){'\xe2', '\x80', '\xae', 0})

/* Means something to a browser, to Markdown and to a terminal. */
#define JOBS_HOSTILE                                                                          \
    "\"'><img src=x onerror=alert(1)> **b** [l](https://example.org) | `c` \033]0;t\a\033[2J" \
    "\r\b\xc2\x9b\n\n# h \xe2\x80\xae\xe2\x80\xac"

/* One for each way that a job can stand; see jobs_make. */
extern const char *const JOBS_ENDINGS[];
enum {
    JOBS_ENDING_COUNT = 9
};

/* `ending` is a status, or `pools` for a comparison on two of them. */
struct doc *jobs_make(const char *ending, size_t benchmark_count);

/* Puts `text` in place of every text that a user, a commit or an alert could have chosen. */
void jobs_poison(struct doc *job, const char *text);

#endif
