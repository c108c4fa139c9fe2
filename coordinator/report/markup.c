#include "coordinator/report/markup.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"

/* GitHub looks for mentions and references in the rendered text, where backslashes are gone.
 * An invisible word joiner parts the sign from the name. */
#define JOINER "&#8288;"

static bool follows(const char *start, const char *at, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(at - start) >= size && strncasecmp(at - size, word, size) == 0;
}

static bool needs_backslash(const char *start, const char *at)
{
    if (strchr("\\`*_[]<>&|~$#", *at)) {
        return true;
    }
    bool opens_list = at == start
                          ? strchr("+-=", *at) && !isdigit((unsigned char)at[1])
                          : strchr(".)", *at) && at == start + strspn(start, "0123456789") &&
                                !isdigit((unsigned char)at[1]);
    return opens_list;
}

static bool needs_joiner(const char *start, const char *at)
{
    return *at == '@' || *at == '#' || (*at == '-' && follows(start, at, "gh")) ||
           (*at == ':' && at[1] && at[1] != ' ');
}

void markup_text(const char *text, struct buffer *out)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, false);
    const char *start = buffer_text(&printable) + strspn(buffer_text(&printable), " ");
    for (const char *at = start; *at; at++) {
        buffer_add_text(out, *at == '.' && follows(start, at, "www") ? JOINER : "");
        buffer_add_text(out, needs_backslash(start, at) ? "\\" : "");
        buffer_add_char(out, *at);
        buffer_add_text(out, needs_joiner(start, at) ? JOINER : "");
    }
    buffer_clear(&printable);
}

static size_t most_backticks(const char *text)
{
    size_t most = 0;
    while ((text = strchr(text, '`'))) {
        size_t run = strspn(text, "`");
        most = run > most ? run : most;
        text += run;
    }
    return most;
}

static void add_backticks(size_t count, struct buffer *out)
{
    while (count-- > 0) {
        buffer_add_char(out, '`');
    }
}

enum {
    /* cmark-gfm takes no longer run for the start of a code span. */
    SPAN_MAX_BACKTICKS = 80,
    /* Nor does it count a fence past this, so a longer run inside would close the block. */
    FENCE_MAX_BACKTICKS = 255,
};

static void add_span(const char *text, bool in_table, struct buffer *out)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, false);
    text = buffer_text(&printable);
    size_t inner = most_backticks(text);
    if (!*text || inner >= SPAN_MAX_BACKTICKS || (in_table && strstr(text, "\\|"))) {
        markup_text(text, out);
    } else {
        add_backticks(inner + 1, out);
        buffer_add_text(out, inner ? " " : "");
        for (const char *at = text; *at; at++) {
            buffer_add_text(out, in_table && *at == '|' ? "\\" : "");
            buffer_add_char(out, *at);
        }
        buffer_add_text(out, inner ? " " : "");
        add_backticks(inner + 1, out);
    }
    buffer_clear(&printable);
}

void markup_code(const char *text, struct buffer *out)
{
    add_span(text, false, out);
}

void markup_name(const char *text, struct buffer *out)
{
    add_span(text, true, out);
}

void markup_block(const char *language, const char *text, struct buffer *out)
{
    size_t inner = most_backticks(text);
    size_t fence = inner < 3 ? 3 : inner < FENCE_MAX_BACKTICKS ? inner + 1 : FENCE_MAX_BACKTICKS;
    add_backticks(fence, out);
    buffer_format(out, "%s\n", language);
    for (size_t run = 0; *text; text++) {
        run = *text == '`' ? run + 1 : 0;
        if (run < fence) {
            buffer_add_char(out, *text);
        }
    }
    buffer_add_char(out, '\n');
    add_backticks(fence, out);
    buffer_add_text(out, "\n\n");
}
