#include "coordinator/alerts/preview.h"

#include <math.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/alerts/route.h"
#include "coordinator/alerts/submission.h"
#include "coordinator/report/format.h"
#include "coordinator/report/grid.h"

static void add_row(struct grid *grid, const struct doc *row)
{
    const char *unit = doc_text_or(row, "unit", "");
    const char *change = doc_text(row, "change");
    double after = doc_number(row, "after", NAN);
    const char *variant = doc_text(row, "variant");
    grid_format(grid, "%s%s%s%s%s", doc_text_or(row, "benchmark", ""),
                doc_flag(row, "partial") ? "(*)" : "", variant ? " [" : "", variant ? variant : "",
                variant ? "]" : "");
    grid_cell(grid, doc_text(row, "metric"));
    grid_cell(grid, format_value_like(doc_number(row, "before", NAN), after, unit).text);
    grid_cell(grid, format_value(after, unit).text);
    grid_cell(grid, format_change(doc_number(row, "ratio", NAN)).text);
    grid_cell(grid, change);
    if (!text_equal(change, "same")) {
        grid_tint(grid, text_equal(change, "regression") ? TINT_BAD : TINT_GOOD);
    }
}

static void write_rows(const struct doc *rows, struct style style, struct buffer *out)
{
    struct grid *grid = grid_new();
    grid_column(grid, "benchmark", GRID_NAME);
    grid_column(grid, "metric", GRID_LEFT);
    grid_column(grid, "before", GRID_RIGHT);
    grid_column(grid, "after", GRID_RIGHT);
    grid_column(grid, "change", GRID_RIGHT);
    grid_column(grid, "", GRID_LEFT);
    DOC_EACH (row, rows) {
        add_row(grid, row);
    }
    grid_write(grid, style, 2, out);
    grid_free(grid);
}

static char *describe_job(const struct doc *request, const struct doc *submission)
{
    if (!submission) {
        return text_copy("No job: nothing moved the way that is looked for (see --improvements).");
    }
    if (doc_get(request, "refusal")) {
        return text_format("No job: %s.", doc_text(request, "refusal"));
    }
    const struct doc *route = doc_get(request, "route");
    size_t count = doc_count(doc_get(doc_get(submission, "options"), "claims"));
    struct buffer out = {0};
    buffer_format(&out, "One job, for %s",
                  count ? format_count((int64_t)count, "benchmark").text : "every benchmark");
    DOC_EACH_MEMBER (choice, route) {
        if (doc_as_text(choice.value)) {
            buffer_format(&out, ", %s %s", choice.key, doc_as_text(choice.value));
        }
    }
    buffer_add_char(&out, '.');
    return buffer_release(&out);
}

static void write_request(const struct doc *request, const struct doc *options, struct style style,
                          struct buffer *out)
{
    char *platform = route_describe_platform(request, (struct route_hints){0});
    char *heading = text_format("%.12s..%.12s: %s", doc_text_or(request, "baseline", ""),
                                doc_text_or(request, "compare", ""), platform);
    struct doc *submission = submission_new(request, options);
    char *job = describe_job(request, submission);
    style_paragraph(style, TINT_STRONG, "", heading, out);
    if (doc_count(doc_get(request, "benchmarks")) > 0) {
        write_rows(doc_get(request, "benchmarks"), style, out);
    }
    style_paragraph(style, doc_get(request, "refusal") ? TINT_WARNING : TINT_NONE, "  ", job, out);
    free(job);
    doc_free(submission);
    free(heading);
    free(platform);
}

void preview_write(const struct doc *alert, const struct doc *options, struct style style,
                   struct buffer *out)
{
    DOC_EACH (request, doc_get(alert, "requests")) {
        buffer_add_text(out, request_index ? "\n" : "");
        write_request(request, options, style, out);
    }
}
