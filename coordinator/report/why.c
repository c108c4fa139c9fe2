#include "coordinator/report/why.h"

#include <inttypes.h>
#include <math.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"

enum {
    FUNCTIONS_SHOWN = 5,
    FILES_SHOWN = 4,
    FRAME_PIXELS = 20,
    SHADES = 4, /* Of each colour; report.css has them. */
};

static void set_place(struct doc *view, const struct doc *source)
{
    if (doc_get(source, "line")) {
        doc_set_format(view, "place", "%s:%" PRId64, doc_text_or(source, "file", ""),
                       doc_integer(source, "line", 0));
    } else {
        doc_set_text(view, "place", doc_text(source, "file"));
    }
}

static void set_diffstat(struct doc *view, const struct doc *why)
{
    struct buffer text = {0};
    const struct doc *files = doc_get(why, "changed");
    for (size_t at = 0; at < doc_count(files) && at < FILES_SHOWN; at++) {
        const struct doc *file = doc_at(files, at);
        buffer_format(&text, "%s%s (+%" PRId64 " -%" PRId64 ")", at ? ", " : "",
                      doc_text_or(file, "file", ""), doc_integer(file, "added", 0),
                      doc_integer(file, "removed", 0));
    }
    int64_t more = (int64_t)doc_count(files) + doc_integer(why, "more_changed", 0) - FILES_SHOWN;
    if (more > 0) {
        buffer_format(&text, " and %s", format_count(more, "more file").text);
    }
    doc_set_text(view, "changed", text.bytes);
    buffer_clear(&text);
}

struct doc *why_view(const struct doc *why)
{
    if (!why) {
        return NULL;
    }
    const char *unit = doc_text_or(why, "unit", "");
    struct doc *view = doc_new_map();
    doc_update_only(view, why, (const char *[]){"summary", "profiler", "benchmark", NULL});
    struct doc *rows = doc_set_list(view, "functions");
    DOC_EACH (function, doc_get(why, "functions")) {
        double after = doc_number(function, "after", NAN);
        double before = doc_number(function, "before", NAN);
        struct doc *row = function_index < FUNCTIONS_SHOWN ? doc_add_map(rows) : NULL;
        if (row) {
            doc_set_text(row, "function", doc_text(function, "function"));
            set_place(row, function);
            doc_set_text(row, "before", format_value_like(before, fmax(before, after), unit).text);
            doc_set_text(row, "after", format_value_like(after, fmax(before, after), unit).text);
            doc_set_format(row, "share", "%.0f%%", 100 * doc_number(function, "share", 0));
        }
    }
    if (doc_get(why, "instructions_ratio")) {
        doc_set_format(view, "instructions", "%s → %s",
                       format_number(round(doc_number(why, "instructions_before", NAN))).text,
                       format_number(round(doc_number(why, "instructions_after", NAN))).text);
    }
    set_diffstat(view, why);
    struct doc *hunks = doc_set_list(view, "hunks");
    DOC_EACH (hunk, doc_get(why, "hunks")) {
        struct doc *entry = doc_add_map(hunks);
        set_place(entry, hunk);
        doc_set_text(entry, "diff", doc_text(hunk, "diff"));
    }
    return view;
}

struct doc *why_likeliest(const struct doc *likeliest, const char *commit_url)
{
    struct doc *list = doc_new_list();
    DOC_EACH (entry, likeliest) {
        struct doc *commit = wording_commit(doc_text_or(entry, "commit", ""), commit_url);
        doc_set_text(commit, "title", doc_text(entry, "title"));
        doc_set_format(commit, "share", "%.0f%%", 100 * doc_number(entry, "share", 0));
        doc_add_take(list, commit);
    }
    return list;
}

struct frame {
    double next_x; /* Where its next callee begins. */
    size_t depth;
};

struct doc *why_flame(const struct doc *why)
{
    const struct doc *calls = doc_get(why, "calls");
    const char *unit = doc_text_or(why, "unit", "");
    double whole[] = {doc_number(doc_at(calls, 0), "before", 0),
                      doc_number(doc_at(calls, 0), "after", 0)};
    const char *wider = whole[1] >= whole[0] ? "after" : "before";
    double total = fmax(whole[0], whole[1]);
    if (doc_count(calls) < 2 || !(total > 0)) {
        return NULL;
    }
    double change = fmax(fabs(whole[1] - whole[0]), total / 100);
    struct doc *flame = doc_new_map();
    struct doc *views = doc_set_list(flame, "frames");
    struct frame *frames = memory_array(doc_count(calls), sizeof *frames);
    size_t deepest = 0;
    DOC_EACH (call, calls) {
        size_t caller = (size_t)doc_integer(call, "caller", 0);
        double width = 100 * doc_number(call, wider, 0) / total;
        struct frame *frame = &frames[call_index];
        if (caller < call_index) {
            *frame = (struct frame){frames[caller].next_x, frames[caller].depth + 1};
            frames[caller].next_x += width;
        }
        if (!(width > 0)) {
            continue;
        }
        deepest = frame->depth > deepest ? frame->depth : deepest;
        double before = doc_number(call, "before", 0);
        double after = doc_number(call, "after", 0);
        int shade = (int)fmin(SHADES, floor(SHADES * sqrt(fabs(after - before) / change) - 0.2));
        struct doc *view = doc_add_map(views);
        doc_set_text(view, "function", doc_text(call, "function"));
        doc_set_format(view, "title", "%s: %s → %s", doc_text_or(call, "function", ""),
                       format_value(before, unit).text, format_value(after, unit).text);
        doc_set_format(view, "costs", "%.0f %.0f", before, after);
        doc_set_format(view, "x", "%.4f", frame->next_x);
        doc_set_format(view, "width", "%.4f", width);
        doc_set_integer(view, "y", (int64_t)frame->depth * FRAME_PIXELS);
        doc_set_format(view, "tone", "%s-%d", after > before ? "grew" : "shrank",
                       shade > 0 ? shade : 0);
    }
    doc_set_integer(flame, "height", (int64_t)(deepest + 1) * FRAME_PIXELS);
    free(frames);
    return flame;
}
