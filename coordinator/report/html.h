/* What the template job.html needs: a job's view (wording.h) with its plots (plot.h). */
#ifndef COORDINATOR_REPORT_HTML_H
#define COORDINATOR_REPORT_HTML_H

#include "common/doc.h"

/* The caller frees these. */
struct doc *html_view(const struct doc *job);
struct doc *html_verdict(const struct doc *job); /* Enough for verdict.html, and quicker. */

#endif
