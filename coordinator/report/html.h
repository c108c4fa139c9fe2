/* What the template job.html needs: a job's view (wording.h) with its plots (plot.h). */
#ifndef COORDINATOR_REPORT_HTML_H
#define COORDINATOR_REPORT_HTML_H

#include "common/doc.h"

/* The caller frees it. */
struct doc *html_view(const struct doc *job);

#endif
