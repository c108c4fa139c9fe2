/* A private, empty folder for each test or benchmark. KEEP_SCRATCH=1 leaves it behind. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include "common/error.h"

/* Once, from main. Also puts the built programs first on PATH, names the source tree in
 * SOURCE_ROOT, and shields everything from the user's own git and Culprit settings. */
void scratch_start(void);

/* Prints what the sanitizers found in any program that was started, and gives how many. */
int scratch_show_sanitizer_reports(void);

/* A path inside the folder; it lives as long as the process. */
PRINTF_LIKE(1) const char *scratch_path(const char *format, ...);
const char *scratch_folder(void);

/* Writes a file inside the folder, with its parents, and gives its path. It is executable. */
const char *scratch_write(const char *name, const char *text);

/* Frees a block when the process ends, which spares tests the bookkeeping. */
void *scratch_keep(void *block);

#endif
