/* HTML from a template and a document. This is the only way that text gets into a page, and there
 * is no way to put a value in unescaped. Attributes must be quoted.
 *
 *     {{path}}             the value
 *     {{#path}}..{{/path}} once for each item of a list, or once for any other value that is not
 *                          empty (absent, false, 0, "", [] or {}); paths inside start from it
 *     {{?path}}..{{/path}} once if the value is not empty; paths inside stay as they were
 *     {{^path}}..{{/path}} once if it is empty
 *     {{>name}}            another asset: a template if it ends in .html, else as it is
 *
 * A path is keys joined by dots, or a lone dot for the current value. With a leading @ it starts
 * from the whole document. A malformed template is our own bug, and asserts. */
#ifndef COORDINATOR_REPORT_TEMPLATE_H
#define COORDINATOR_REPORT_TEMPLATE_H

#include "common/doc.h"

/* `name` is an asset's. */
void template_render(const char *name, const struct doc *data, struct buffer *out);

void template_render_text(const char *template, const struct doc *data, struct buffer *out);

#endif
