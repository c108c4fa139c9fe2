#include "coordinator/report/template.h"

#include <assert.h>
#include <string.h>

#include "common/text.h"
#include "coordinator/report/assets.h"

enum {
    PATH_BYTES = 48
};

struct tag {
    char sign; /* Or NUL for a value. */
    char path[PATH_BYTES];
};

struct rendering {
    const struct doc *root;
    struct buffer *out;
};

static void render(const struct rendering *rendering, const char *template, const struct doc *here);

/* Reads the tag that starts here, and gives what follows it. */
static const char *read_tag(const char *start, struct tag *tag)
{
    start += 2;
    *tag = (struct tag){0};
    if (*start && strchr("#?^/>", *start)) {
        tag->sign = *start++;
    }
    size_t size = strcspn(start, "}");
    assert(size < PATH_BYTES && text_starts(start + size, "}}"));
    memcpy(tag->path, start, size);
    return start + size + 2;
}

static bool opens(const struct tag *tag)
{
    return tag->sign == '#' || tag->sign == '?' || tag->sign == '^';
}

/* Gives what follows the end of the section that `opening` began. */
static const char *skip_section(const char *template, const struct tag *opening)
{
    struct tag tag = {0};
    for (int depth = 1; depth > 0; depth += opens(&tag) - (tag.sign == '/')) {
        template = strstr(template, "{{");
        assert(template);
        template = read_tag(template, &tag);
    }
    assert(text_equal(tag.path, opening->path));
    return template;
}

static const struct doc *look_up(const struct doc *root, const struct doc *here, struct tag tag)
{
    const struct doc *value = tag.path[0] == '@' ? root : here;
    char *rest = NULL;
    for (char *key = strtok_r(tag.path, "@.", &rest); key; key = strtok_r(NULL, ".", &rest)) {
        value = doc_get(value, key);
    }
    return value;
}

static bool is_empty(const struct doc *value)
{
    const char *text = doc_as_text(value);
    return !(text && *text) && !doc_as_flag(value) && doc_as_number(value, 0) == 0 &&
           doc_count(value) == 0;
}

static void add_escaped(const char *text, struct buffer *out)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, true);
    for (text = buffer_text(&printable); *text;) {
        size_t size = strcspn(text, "&<>\"'");
        buffer_add(out, text, size);
        text += size;
        if (*text) {
            buffer_format(out, "&#%d;", *text++);
        }
    }
    buffer_clear(&printable);
}

static void add_value(const struct doc *value, struct buffer *out)
{
    if (doc_kind(value) == DOC_INTEGER || doc_kind(value) == DOC_REAL) {
        buffer_format(out, "%.15g", doc_as_number(value, 0));
    } else {
        add_escaped(doc_as_text(value), out);
    }
}

/* Leaves out indentation and empty lines, which a table of thousands of rows would repeat. */
static void add_literal(const char *text, const char *end, struct buffer *out)
{
    for (; text < end; text++) {
        bool line_start = out->size == 0 || out->bytes[out->size - 1] == '\n';
        if (!line_start || (*text != ' ' && *text != '\n')) {
            buffer_add_char(out, *text);
        }
    }
}

static void include(const struct rendering *rendering, const char *name, const struct doc *here)
{
    const char *text = assets_text(name);
    assert(text);
    if (text_ends(name, ".html")) {
        render(rendering, text, here);
    } else {
        buffer_add_text(rendering->out, text);
    }
}

static void render_section(const struct rendering *rendering, const struct tag *tag,
                           const char *body, const struct doc *here)
{
    const struct doc *value = look_up(rendering->root, here, *tag);
    if (is_empty(value) != (tag->sign == '^')) {
        return;
    }
    if (tag->sign == '#' && doc_kind(value) == DOC_LIST) {
        DOC_EACH (item, value) {
            render(rendering, body, item);
        }
    } else {
        render(rendering, body, tag->sign == '#' ? value : here);
    }
}

/* Goes on to the end of the template, or of the section that it starts in. */
static void render(const struct rendering *rendering, const char *template, const struct doc *here)
{
    for (const char *start; (start = strstr(template, "{{"));) {
        add_literal(template, start, rendering->out);
        struct tag tag;
        template = read_tag(start, &tag);
        if (tag.sign == '/') {
            return;
        }
        if (opens(&tag)) {
            render_section(rendering, &tag, template, here);
            template = skip_section(template, &tag);
        } else if (tag.sign == '>') {
            include(rendering, tag.path, here);
        } else {
            add_value(look_up(rendering->root, here, tag), rendering->out);
        }
    }
    add_literal(template, template + strlen(template), rendering->out);
}

void template_render_text(const char *template, const struct doc *data, struct buffer *out)
{
    render(&(struct rendering){data, out}, template, data);
}

void template_render(const char *name, const struct doc *data, struct buffer *out)
{
    include(&(struct rendering){data, out}, name, data);
}
