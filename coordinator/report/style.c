#include "coordinator/report/style.h"

#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    PROSE_MAX_COLUMNS = 100,
    PROSE_MIN_COLUMNS = 20,
};

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* All our text is UTF-8, whatever the user's locale says. */
static size_t character_width(const char *text, size_t *size)
{
    *size = 1;
    if ((unsigned char)*text < 0x80) {
        return 1;
    }
    while ((text[*size] & 0xC0) == 0x80) {
        ++*size;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    locale_t previous = uselocale(unicode);
    wchar_t character = 0;
    int width = mbrtowc(&character, text, *size, &(mbstate_t){0}) == *size ? wcwidth(character) : 1;
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t style_width(const char *text)
{
    size_t width = 0;
    for (size_t size = 0; *text; text += size) {
        width += character_width(text, &size);
    }
    return width;
}

size_t style_fit(const char *text, size_t columns)
{
    size_t at = 0;
    for (size_t size = 0, width = 0; text[at]; at += size) {
        width += character_width(text + at, &size);
        if (width > columns) {
            break;
        }
    }
    return at;
}

void style_add(struct style style, enum tint tint, const char *text, struct buffer *out)
{
    static const char *const CODES[] = {
        [TINT_STRONG] = "1", [TINT_FAINT] = "2",    [TINT_BAD] = "31",
        [TINT_GOOD] = "32",  [TINT_WARNING] = "33",
    };
    bool tinted = style.color && tint != TINT_NONE && text && *text;
    if (tinted) {
        buffer_format(out, "\033[%sm", CODES[tint]);
    }
    text_add_printable(out, text, false);
    if (tinted) {
        buffer_add_text(out, "\033[0m");
    }
}

/* A word that is too long stays whole, so that a name or an address can still be copied. */
static size_t line_size(const char *text, size_t columns)
{
    size_t fitting = style_fit(text, columns);
    if (!text[fitting]) {
        return fitting;
    }
    const char *space = memrchr(text, ' ', fitting + 1);
    return space && space > text ? (size_t)(space - text) : fitting + strcspn(text + fitting, " ");
}

void style_paragraph(struct style style, enum tint tint, const char *lead, const char *text,
                     struct buffer *out)
{
    size_t indent = style_width(lead);
    size_t columns = style.columns < PROSE_MAX_COLUMNS ? style.columns : PROSE_MAX_COLUMNS;
    columns = columns > indent + PROSE_MIN_COLUMNS ? columns - indent : PROSE_MIN_COLUMNS;
    struct buffer printable = {0};
    text_add_printable(&printable, text, false);
    const char *rest = buffer_text(&printable);
    for (bool first = true; *rest; first = false) {
        size_t size = line_size(rest, style.columns ? columns : SIZE_MAX);
        char *line = text_copy_part(rest, size);
        buffer_format(out, "%-*s", (int)indent, first ? lead : "");
        style_add(style, tint, line, out);
        buffer_add_char(out, '\n');
        free(line);
        rest += size + strspn(rest + size, " ");
    }
    buffer_clear(&printable);
}
