#include "coordinator/alerts/markdown.h"

#include <cmark-gfm-core-extensions.h>
#include <ctype.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"

static const char NO_BREAK_SPACE[] = "\xC2\xA0";

static char *release_trimmed(struct buffer *buffer)
{
    const char *start = buffer_text(buffer);
    start += strspn(start, " \t");
    size_t size = strlen(start);
    while (size > 0 && isspace((unsigned char)start[size - 1])) {
        size--;
    }
    char *text = text_copy_part(start, size);
    buffer_clear(buffer);
    return text;
}

/* Inline HTML is kept: to Markdown, the `<Int32>` of a generic name is a tag. */
static char *text_of(cmark_node *root, cmark_node **first_link)
{
    struct buffer text = {0};
    cmark_iter *walk = cmark_iter_new(root);
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;) {
        cmark_node *node = cmark_iter_get_node(walk);
        const char *literal = cmark_node_get_literal(node);
        if (event == CMARK_EVENT_ENTER && literal) {
            buffer_add_text(&text, literal);
        }
        if (!*first_link && cmark_node_get_type(node) == CMARK_NODE_LINK) {
            *first_link = node;
        }
    }
    cmark_iter_free(walk);
    return release_trimmed(&text);
}

static void read_cell(cmark_node *node, struct markdown_cell *cell)
{
    cmark_node *link = NULL;
    cell->text = text_of(node, &link);
    if (link) {
        cell->label = text_of(link, &link);
        cell->url = text_copy(cmark_node_get_url(link));
    }
}

static void parse_line(const struct buffer *source, struct markdown_line *line)
{
    cmark_parser *parser = cmark_parser_new(CMARK_OPT_DEFAULT);
    cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension("table"));
    cmark_parser_feed(parser, source->bytes, source->size);
    cmark_node *document = cmark_parser_finish(parser);
    cmark_node *block = cmark_node_first_child(document);
    cmark_node *node = line->heading ? block : cmark_node_first_child(cmark_node_last_child(block));
    for (size_t i = 0; node && i < MARKDOWN_COLUMNS; i++, node = cmark_node_next(node)) {
        read_cell(node, &line->cells[i]);
    }
    cmark_node_free(document);
    cmark_parser_free(parser);
}

/* Bots escape only HTML in a heading, so its asterisks and backslashes are part of a name. */
static void add_heading(struct buffer *out, const char *text)
{
    buffer_add_text(out, "# ");
    for (text += strspn(text, "#"); *text; text++) {
        if (*text == '\\' && text[1] && strchr("_<>", text[1])) {
            text++;
        }
        if (strchr("\\`*_[]<>", *text)) {
            buffer_add_char(out, '\\');
        }
        buffer_add_char(out, *text);
    }
}

/* Bots do not escape a pipe in the code span of a name either. */
static void add_row(struct buffer *out, const char *text, enum markdown_cells cells)
{
    buffer_add_text(out, "|a|b|c|d|\n|-|-|-|-|\n|");
    text += cells == MARKDOWN_PIPES && *text == '|';
    const char *code = text + strspn(text, " ");
    const char *code_end = *code == '`' ? strchr(code + 1, '`') : NULL;
    for (const char *at = text; *at; at++) {
        size_t plain = strcspn(at, "|\t\xC2");
        if (plain > 0) {
            buffer_add(out, at, plain);
            at += plain - 1;
        } else if (*at == '|' &&
                   (cells == MARKDOWN_TABS || (code_end && at < code_end && at[-1] != '\\'))) {
            buffer_add_text(out, "\\|");
        } else if (*at == '\t' && cells == MARKDOWN_TABS) {
            buffer_add_text(out, " | ");
        } else if (text_starts(at, NO_BREAK_SPACE)) {
            buffer_add_char(out, ' ');
            at++;
        } else {
            buffer_add_char(out, *at);
        }
    }
}

static bool is_within_limits(const char *text)
{
    size_t markup = 0;
    for (const char *at = text; (at = strpbrk(at, "[]<*_`|\t")); at++) {
        markup++;
    }
    return strlen(text) <= ALERT_MAX_LINE_BYTES && markup <= ALERT_MAX_LINE_MARKUP;
}

static void read_line(struct markdown_line *line, const char *text, enum markdown_cells cells)
{
    line->refused = !is_within_limits(text);
    if (!line->refused) {
        struct buffer source = {0};
        if (line->heading) {
            add_heading(&source, text);
        } else {
            add_row(&source, text, cells);
        }
        parse_line(&source, line);
        buffer_clear(&source);
    }
    for (size_t i = 0; i < MARKDOWN_COLUMNS; i++) {
        if (!line->cells[i].text) {
            line->cells[i].text = text_copy("");
        }
    }
}

enum kind {
    KIND_PROSE,
    KIND_HEADING,
    KIND_RULE, /* Under a table's header, or empty cells. */
    KIND_ROW
};

static enum kind kind_of(const char *text, enum markdown_cells cells, bool follows_row)
{
    size_t hashes = strspn(text, "#");
    if (!*text) {
        return KIND_PROSE;
    }
    if (hashes > 0 && isblank((unsigned char)text[hashes])) {
        return KIND_HEADING;
    }
    if (cells == MARKDOWN_TABS) {
        return strchr(text, '\t') ? KIND_ROW : KIND_HEADING;
    }
    if (text[strspn(text, "|-: \t")] == '\0') {
        return strchr(text, '|') ? KIND_RULE : KIND_PROSE;
    }
    bool cut_short = follows_row && text[0] == '[';
    return strchr(text, '|') || cut_short ? KIND_ROW : KIND_PROSE;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    return text + (text_starts(text, "\r\n") ? 2 : *text != '\0');
}

bool markdown_read(struct markdown *markdown, const char *text, enum markdown_cells cells,
                   struct error *error)
{
    cmark_gfm_core_extensions_ensure_registered();
    markdown->text = text;
    enum kind last = KIND_PROSE;
    bool in_log = false;
    for (size_t number = 1; *text; number++) {
        text += strspn(text, "> \t");
        size_t size = strcspn(text, "\r\n");
        char *copy = text_copy_part(text, size);
        enum kind kind = kind_of(copy, cells, last == KIND_ROW);
        /* Histograms look like rows. A log that was cut off ends at the next heading. */
        in_log = text_starts(copy, "```") ? text_starts(copy, "```log") : in_log && *copy != '#';
        kind = in_log ? KIND_PROSE : kind;
        if (kind == KIND_RULE && last == KIND_ROW && strchr(copy, '-')) {
            markdown->lines[markdown->count - 1].header = true;
        } else if (kind == KIND_HEADING || kind == KIND_ROW) {
            struct markdown_line *line =
                MEMORY_APPEND(markdown->lines, markdown->count, markdown->capacity);
            *line = (struct markdown_line){number, text, size, .heading = kind == KIND_HEADING};
            read_line(line, copy, cells);
        }
        free(copy);
        if (markdown->count > ALERT_MAX_LINES) {
            return error_set(error, ERROR_INPUT,
                             "the alert has more than %d headings and table rows; split it",
                             ALERT_MAX_LINES);
        }
        last = kind;
        text = next_line(text);
    }
    return true;
}

void markdown_clear(struct markdown *markdown)
{
    for (size_t i = 0; i < markdown->count; i++) {
        for (size_t column = 0; column < MARKDOWN_COLUMNS; column++) {
            struct markdown_cell *cell = &markdown->lines[i].cells[column];
            free(cell->text);
            free(cell->label);
            free(cell->url);
        }
    }
    free(markdown->lines);
    *markdown = (struct markdown){0};
}

bool markdown_check_line(const struct markdown_line *line, struct error *error)
{
    return !line->refused ||
           error_set(error, ERROR_INPUT, "it has more than %d bytes, or %d characters of markup",
                     ALERT_MAX_LINE_BYTES, ALERT_MAX_LINE_MARKUP);
}

/* The next paragraph or heading that is not quoted, or NULL. */
static cmark_node *next_own_block(cmark_iter *walk)
{
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;) {
        cmark_node *node = cmark_iter_get_node(walk);
        cmark_node_type type = cmark_node_get_type(node);
        if (event == CMARK_EVENT_ENTER && type == CMARK_NODE_BLOCK_QUOTE) {
            cmark_iter_reset(walk, node, CMARK_EVENT_EXIT);
        } else if (event == CMARK_EVENT_ENTER &&
                   (type == CMARK_NODE_PARAGRAPH || type == CMARK_NODE_HEADING)) {
            return node;
        }
    }
    return NULL;
}

const char *markdown_find_own_line(const char *text, bool (*wanted)(const char *line))
{
    cmark_node *document = cmark_parse_document(text, strlen(text), CMARK_OPT_DEFAULT);
    cmark_iter *walk = cmark_iter_new(document);
    const char *found = NULL;
    int number = 1;
    for (cmark_node *block; !found && (block = next_own_block(walk));) {
        /* The library may give a heading the line below it as its last. */
        int last = cmark_node_get_type(block) == CMARK_NODE_HEADING
                       ? cmark_node_get_start_line(block)
                       : cmark_node_get_end_line(block);
        for (; !found && number <= last; number++, text = next_line(text)) {
            const char *start = text + strspn(text, " ");
            found = number >= cmark_node_get_start_line(block) && wanted(start) ? start : NULL;
        }
    }
    cmark_iter_free(walk);
    cmark_node_free(document);
    return found;
}
