#include "coordinator/alerts/dotnet_name.h"

#include <stdlib.h>
#include <string.h>

#include "common/table.h"
#include "common/text.h"
#include "coordinator/http/url.h"

static const char DASH[] = " - ";
static const char HISTORY[] = "allTestHistory";

static const char *find_last(const char *text, const char *part)
{
    const char *last = NULL;
    for (const char *at = text; (at = strstr(at, part)); at++) {
        last = at;
    }
    return last;
}

/* As the bot spells a name in a link. */
static char *with_round_brackets(const char *name)
{
    char *round = text_copy(name);
    for (char *at = round; (at = strpbrk(at, "<>"));) {
        *at = *at == '<' ? '(' : ')';
    }
    return round;
}

/* Without a class to go by: brackets that a method follows held generic arguments. */
static char *name_from_file(const char *path)
{
    size_t start = strcspn(path, "(");
    while (start > 0 && path[start - 1] != '/') {
        start--;
    }
    char *name = text_copy(path + start);
    char *open = strchr(name, '(');
    char *close = open ? strstr(open, ").") : NULL;
    if (close && !memchr(open, ':', (size_t)(close - open))) {
        for (char *at = open; at <= close; at++) {
            *at = *at == '(' ? '<' : *at == ')' ? '>' : *at;
        }
    }
    return name;
}

static char *name_from_path(const char *path, const char *class)
{
    char *round = class ? with_round_brackets(class) : NULL;
    char *wanted = round ? text_format("/%s", round) : NULL;
    const char *found = wanted ? strstr(path, wanted) : NULL;
    const char *rest = found ? found + strlen(wanted) : NULL;
    free(wanted);
    free(round);
    if (rest && (*rest == '.' || *rest == '\0')) {
        return text_format("%s%s", class, rest);
    }
    const char *history = strstr(path, HISTORY);
    return history ? name_from_file(history) : NULL;
}

/* NULL unless it is the link to a benchmark's history. */
static char *name_from_link(const char *url, const char *class)
{
    const char *end = url ? find_last(url, ".html") : NULL;
    if (!end) {
        return NULL;
    }
    char *path = url_decode(url, (size_t)(end - url), false);
    char *name = name_from_path(path, class);
    free(path);
    return name;
}

/* Splits `Method - Counter`. A scenario's own name has such dashes too, and so may a file's. */
static char *split_label(const char *label, const char *class, char **counter)
{
    const char *dash = find_last(label, DASH);
    if (class && text_ends(class, label)) {
        dash = NULL;
    } else if (class && text_starts(label, class) && text_starts(label + strlen(class), DASH)) {
        dash = label + strlen(class);
    }
    *counter = dash ? text_copy(dash + strlen(DASH)) : NULL;
    return dash ? text_copy_part(label, (size_t)(dash - label)) : text_copy(label);
}

static void name_alone(struct dotnet_row *row)
{
    const struct markdown_cell *cell = &row->line->cells[0];
    const char *class = row->class;
    char *method = split_label(cell->label ? cell->label : cell->text, class, &row->counter);
    row->name = name_from_link(cell->url, class);
    if (!row->name && class && strstr(class, DASH)) {
        row->name = text_copy(class);
    } else if (!row->name) {
        bool qualified =
            !class || !*method || (text_starts(method, class) && method[strlen(class)] == '.');
        row->name = qualified ? text_copy(method) : text_format("%s.%s", class, method);
        row->partial = !strchr(method, '(') && !strstr(method, DASH);
    }
    free(method);
}

/* A link cannot tell < from ( within a parameter; the details can. */
static void restore_brackets(struct dotnet_row *rows, size_t count, const struct doc *details)
{
    struct table by_link = {0};
    DOC_EACH (heading, details) {
        char *round = with_round_brackets(doc_as_text(heading));
        table_put(&by_link, round, heading);
        free(round);
    }
    for (size_t i = 0; i < count; i++) {
        char *round = with_round_brackets(rows[i].name);
        const char *exact = doc_as_text(table_get(&by_link, round));
        if (exact && strchr(exact, '<')) {
            free(rows[i].name);
            rows[i].name = text_copy(exact);
        }
        free(round);
    }
    table_clear(&by_link, NULL);
}

static struct doc *list_in(struct doc *map, const char *key)
{
    struct doc *list = doc_get(map, key);
    return list ? list : doc_set_list(map, key);
}

/* The details that may be of a row, by their text up to the parameters. */
static struct doc *details_by_stem(const struct doc *details)
{
    struct doc *stems = doc_new_map();
    DOC_EACH (heading, details) {
        const char *text = doc_as_text(heading);
        char *stem = text_copy_part(text, strcspn(text, "("));
        doc_add(list_in(stems, stem), heading);
        free(stem);
    }
    return stems;
}

/* Rows of one method and their details come in the same order. If their numbers differ, nothing
 * says which is which. */
static void complete(struct dotnet_row *rows, const struct doc *positions, const struct doc *stems)
{
    const char *stem = rows[doc_as_integer(doc_at(positions, 0), 0)].name;
    const char *dot = strrchr(stem, '.');
    bool qualified = doc_get(stems, stem) != NULL;
    const struct doc *headings = doc_get(stems, qualified || !dot ? stem : dot + 1);
    if (doc_count(headings) != doc_count(positions)) {
        return;
    }
    DOC_EACH (position, positions) {
        struct dotnet_row *row = &rows[doc_as_integer(position, 0)];
        const char *parameters = strchr(doc_as_text(doc_at(headings, position_index)), '(');
        char *name = text_format("%s%s", row->name, parameters ? parameters : "");
        free(row->name);
        row->name = name;
        /* The earliest details give the bare method, with or without parameters. */
        row->partial = !qualified && !parameters;
    }
}

static void add_parameters(struct dotnet_row *rows, size_t count, const struct doc *details)
{
    struct doc *stems = details_by_stem(details);
    struct doc *methods = doc_new_map();
    for (size_t i = 0; i < count; i++) {
        if (rows[i].partial) {
            doc_add_take(list_in(methods, rows[i].name), doc_new_integer((int64_t)i));
        }
    }
    DOC_EACH_MEMBER (method, methods) {
        complete(rows, method.value, stems);
    }
    doc_free(methods);
    doc_free(stems);
}

void dotnet_name_rows(struct dotnet_row *rows, size_t count, const struct doc *details)
{
    for (size_t i = 0; i < count; i++) {
        name_alone(&rows[i]);
    }
    restore_brackets(rows, count, details);
    add_parameters(rows, count, details);
}
