#include "coordinator/server/forge/comment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/markup.h"
#include "coordinator/report/regression.h"
#include "coordinator/report/report.h"
#include "coordinator/server/forge/post.h"
#include "coordinator/server/forge/slash.h"
#include "coordinator/server/forge/thread.h"

enum {
    MAX_LIST_BYTES = 6000,
    MAX_LINKS = 20,
    MAX_MENTIONS = 50
};

char *comment_marker(const struct doc *thread)
{
    return text_format(POST_MARKER "%s -->", doc_text(thread, "token"));
}

static void add_note(struct buffer *out, const struct doc *note)
{
    buffer_add_text(out, "- ");
    markup_code(doc_text(note, "reason"), out);
    if (*doc_text(note, "text")) {
        buffer_add_text(out, " in ");
        markup_code(doc_text(note, "text"), out);
    }
    buffer_add_char(out, '\n');
}

static void add_list(struct buffer *out, const char *title, const struct doc *notes)
{
    if (doc_count(notes) == 0) {
        return;
    }
    size_t start = out->size;
    buffer_format(out, "\n**%s**\n\n", title);
    DOC_EACH (note, notes) {
        size_t before = out->size;
        add_note(out, note);
        if (out->size - start > MAX_LIST_BYTES) {
            buffer_truncate(out, before);
            buffer_format(out, "- and %zu more\n", doc_count(notes) - note_index);
            return;
        }
    }
    if (doc_count(notes) >= THREAD_MAX_NOTES) {
        buffer_add_text(out, "- and perhaps more\n");
    }
}

static void add_entries(struct buffer *out, const char *title, const struct doc *thread,
                        const char *key)
{
    struct doc *notes = doc_new_list();
    DOC_EACH (entry, doc_get(thread, "entries")) {
        const struct doc *request = doc_get(entry, "request");
        const char *reason = doc_text_or(entry, key, "");
        if (*reason) {
            struct doc *note = doc_add_map(notes);
            doc_set_text(note, "reason", reason);
            doc_set_format(note, "text", "%.40s..%.40s", doc_text_or(request, "baseline", ""),
                           doc_text_or(request, "compare", ""));
        }
    }
    add_list(out, title, notes);
    doc_free(notes);
}

static void add_links(struct buffer *out, const struct doc *jobs, const char *url)
{
    for (size_t i = 0; url && i < doc_count(jobs) && i < MAX_LINKS; i++) {
        int64_t job = doc_integer(doc_at(jobs, i), "job", 0);
        buffer_format(out, "%s[job %" PRId64 "](<%.200s%sjobs/%" PRId64 ">)",
                      i ? ", " : "\nPlots and logs: ", job, url, text_ends(url, "/") ? "" : "/",
                      job);
    }
}

static void add_mentions(struct buffer *out, const struct doc *jobs, const struct doc *logins)
{
    bool blames = false;
    DOC_EACH (job, jobs) {
        blames = blames || doc_text_is(job, "status", "found");
    }
    for (size_t i = 0; blames && i < doc_count(logins) && i < MAX_MENTIONS; i++) {
        const char *login = doc_as_text(doc_at(logins, i));
        buffer_format(out, "%s @%.140s", i == 0 ? "\n\ncc" : "", login + (*login == '@'));
    }
}

/* A log may hold whatever a build printed, and anyone may be reading the comment. */
static struct doc *without_logs(const struct doc *jobs, const char *url, struct buffer *links)
{
    struct doc *copies = doc_new_list();
    size_t count = 0;
    DOC_EACH (job, jobs) {
        struct doc *copy = doc_add_map(copies);
        doc_update(copy, job);
        if (!*doc_text_or(doc_get(job, "error"), "log", "")) {
            continue;
        }
        doc_set_take(copy, "error", doc_copy_shallow(doc_get(job, "error")));
        doc_remove(doc_get(copy, "error"), "log");
        int64_t number = doc_integer(job, "job", 0);
        if (++count <= MAX_LINKS && url) {
            buffer_format(links,
                          "\nSee [the log of job %" PRId64 "](<%.200s%sjobs/%" PRId64 "/logs>).\n",
                          number, url, text_ends(url, "/") ? "" : "/", number);
        } else if (count <= MAX_LINKS) {
            buffer_format(
                links, "\nA member of the lab can read the log with `culprit logs %" PRId64 "`.\n",
                number);
        }
    }
    return copies;
}

char *comment_text(const struct doc *thread, const struct doc *jobs, const struct doc *settings)
{
    struct buffer tail = {0};
    add_entries(&tail, "Waiting to start", thread, "delay");
    bool on_pull = doc_get(thread, "pull") != NULL;
    add_entries(&tail, on_pull ? "Not measured" : "Not bisected", thread, "refusal");
    add_list(&tail, on_pull ? "Not measured" : "Not understood", doc_get(thread, "notes"));
    if (doc_flag(thread, "help")) {
        buffer_format(&tail, "\n%s", SLASH_HELP);
    }
    if (tail.size == 0 && doc_count(jobs) == 0) {
        return NULL;
    }
    const char *url = doc_text(doc_get(settings, "web"), "url");
    struct doc *shown = doc_flag(doc_get(settings, forge_kind_of(thread)->name), "quote_logs")
                            ? (jobs ? doc_share(jobs) : NULL)
                            : without_logs(jobs, url, &tail);
    add_links(&tail, jobs, url);
    add_mentions(&tail, jobs, doc_get(doc_get(settings, forge_kind_of(thread)->name), "mention"));
    char *marker = comment_marker(thread);
    struct buffer out = {0};
    buffer_format(&out, "%s\n", marker);
    if (doc_get(thread, "stale")) {
        buffer_format(
            &out,
            "> **Out of date.** This is about %s, and the pull request has been pushed to since. "
            "`/culprit compare` measures it again.\n\n",
            format_commit(doc_text_or(thread, "head", "")).text);
    } else if (doc_get(thread, "merged")) {
        buffer_add_text(&out, "A bisect has traced a regression to this pull request.\n\n");
    }
    if (doc_count(jobs) > 0) {
        report_markdown(shown, COMMENT_MAX_BYTES - out.size - tail.size, &out);
    } else {
        buffer_add_text(&out, doc_flag(thread, "help") && doc_count(doc_get(thread, "notes")) == 0
                                  ? "### Culprit's commands\n"
                              : on_pull || doc_flag(thread, "help")
                                  ? "### Culprit has started nothing\n"
                                  : "### Culprit has started no bisect\n");
    }
    buffer_add_text(&out, buffer_text(&tail));
    buffer_clear(&tail);
    doc_free(shown);
    free(marker);
    return buffer_release(&out);
}

char *comment_issue_text(const struct doc *thread, const struct doc *regression,
                         const struct doc *job, const struct doc *settings)
{
    const char *url = doc_text(doc_get(settings, "web"), "url");
    struct doc *jobs = doc_new_list();
    char *marker = comment_marker(thread);
    struct buffer out = {0};
    struct buffer tail = {0};
    buffer_format(&out, "%s\n", marker);
    regression_markdown(regression, url, &out);
    if (job) {
        doc_add(jobs, job);
        add_links(&tail, jobs, url);
        add_mentions(&tail, jobs,
                     doc_get(doc_get(settings, forge_kind_of(thread)->name), "mention"));
        buffer_add_char(&out, '\n');
        report_markdown(
            jobs,
            out.size + tail.size < COMMENT_MAX_BYTES ? COMMENT_MAX_BYTES - out.size - tail.size : 1,
            &out);
    }
    buffer_add_text(&out, buffer_text(&tail));
    buffer_clear(&tail);
    free(marker);
    doc_free(jobs);
    return buffer_release(&out);
}
