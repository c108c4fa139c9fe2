/* An alert (alert.h) as a dry run shows it to a person. */
#ifndef COORDINATOR_ALERTS_PREVIEW_H
#define COORDINATOR_ALERTS_PREVIEW_H

#include "common/doc.h"
#include "coordinator/report/style.h"

/* `options` are the search options that it would be bisected with. */
void preview_write(const struct doc *alert, const struct doc *options, struct style style,
                   struct buffer *out);

#endif
