/* The benchmarks that the culprits' tables leave untold, sorted under headings. */
#ifndef COORDINATOR_REPORT_SECTIONS_H
#define COORDINATOR_REPORT_SECTIONS_H

#include "common/doc.h"

/* [{heading, table}], with tables as in rows.h. The caller frees it. */
struct doc *sections_of(const struct doc *job);

#endif
