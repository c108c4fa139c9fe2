/* Compares what a test prints with a file in tests/golden/recorded. After an intended change,
 * `make golden` records the files again, and `git diff` shows what changed. */
#ifndef TESTS_GOLDEN_GOLDEN_H
#define TESTS_GOLDEN_GOLDEN_H

#include "common/doc.h"

PRINTF_LIKE(1) void golden_print(const char *format, ...);

/* Prints JSON with sorted keys, and with numbers cut to six digits, since the last ones differ
 * between C libraries. Members that tell the time or name the scratch folder are left out. */
void golden_print_json(const struct doc *doc);

/* Fails with a diff unless all that was printed equals recorded/NAME.txt. */
void golden_check(const char *name);

#endif
