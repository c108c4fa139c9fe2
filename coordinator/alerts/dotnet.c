/* The issues of .NET's performance bot. They are made of blocks: run information, then tables
 * under headings that name a class, then details. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/doc.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/alerts/markdown.h"
#include "coordinator/alerts/parsers.h"
#include "coordinator/http/url.h"

/* The .NET bot never prints a benchmark's full name in its row. It is put together from the
 * heading's class, the row's link and the headings of the details. */

struct dotnet_row {
    const struct markdown_line *line;
    const char *class; /* NULL without a heading. */

    char *name;
    char *counter; /* NULL if the row names none. */
    bool partial;  /* Nothing gave the parameters, if it has any. */
};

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

/* Names the rows of one block, whose other headings are the list `details`. The caller frees each
 * name and counter. */
static void dotnet_name_rows(struct dotnet_row *rows, size_t count, const struct doc *details)
{
    if (!rows) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        name_alone(&rows[i]);
    }
    restore_brackets(rows, count, details);
    add_parameters(rows, count, details);
}

static const char MAIN_COUNTER[] = "Duration of single invocation";

struct block {
    struct collector *collector;
    struct doc *run;
    struct doc *details;
    const char *class;
    bool in_table;
    struct dotnet_row *rows;
    size_t row_count;
    size_t row_capacity;
};

static bool is_word(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

static void add_row(const struct block *block, const struct dotnet_row *row)
{
    const struct markdown_line *line = row->line;
    struct claim claim = {
        .origin = {line->number, line->source, line->source_bytes},
        .benchmark = row->name,
        .metric = row->counter && !is_word(row->counter, MAIN_COUNTER) ? row->counter : NULL,
        .partial = row->partial,
        .ratio = amount_parse_ratio(line->cells[3].text),
    };
    struct error error;
    if (!markdown_check_line(line, &error) ||
        !amount_parse(line->cells[1].text, &claim.before, &error) ||
        !amount_parse(line->cells[2].text, &claim.after, &error)) {
        collector_report(block->collector, claim.origin, "%s", error.message);
    } else if (strstr(row->name, "](") && !line->cells[0].url) {
        collector_report(block->collector, claim.origin, "its link is broken");
    } else {
        collector_add(block->collector, block->run, &claim);
    }
}

/* Rows wait until here, because the details below them complete their names. */
static void end_block(struct block *block)
{
    dotnet_name_rows(block->rows, block->row_count, block->details);
    for (size_t i = 0; i < block->row_count; i++) {
        add_row(block, &block->rows[i]);
        free(block->rows[i].name);
        free(block->rows[i].counter);
    }
    free(block->rows);
    doc_free(block->details);
    doc_free(block->run);
}

static void begin_block(struct block *block)
{
    *block = (struct block){block->collector, .run = doc_new_map(), .details = doc_new_list()};
}

static void next_block(struct block *block)
{
    end_block(block);
    begin_block(block);
}

static const char *class_of(const char *heading)
{
    static const char *const openings[] = {"Regressions in ", "Regression in ", "Improvements in ",
                                           "Improvemnts in ", "Improvement in "};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        if (strncasecmp(heading, openings[i], strlen(openings[i])) == 0) {
            return heading + strlen(openings[i]);
        }
    }
    return NULL;
}

static void read_heading(struct block *block, const struct markdown_line *line)
{
    const char *text = line->cells[0].text;
    block->in_table = false;
    if (line->refused || strlen(text) > ALERT_MAX_NAME_BYTES) {
        block->class = NULL; /* It may have named another. */
    } else if (is_word(text, "Run Information")) {
        next_block(block);
    } else if (class_of(text)) {
        block->class = class_of(text);
    } else {
        doc_add_text(block->details, text);
    }
}

static void fill(struct doc *run, const char *key, char *value)
{
    if (value && *value && !doc_get(run, key)) {
        doc_set_text(run, key, value);
    }
    free(value);
}

static void read_text(struct doc *run, const char *key, const struct markdown_cell *cell)
{
    fill(run, key, text_copy(cell->text));
}

static void read_commit(struct doc *run, const char *key, const struct markdown_cell *cell)
{
    fill(run, key, commit_text_of_cell(cell, cell->text));
    fill(run, "repo", commit_text_repository(cell->url, "/commit/"));
}

static void read_range(struct doc *run, const char *key, const struct markdown_cell *cell)
{
    static const char marker[] = "/compare/";
    const char *url = cell->url ? cell->url : cell->text;
    const char *range = strstr(url, marker);
    const char *dots = range ? strstr(range, "..") : NULL;
    if (dots) {
        fill(run, "baseline", commit_text_id(range + strlen(marker)));
        fill(run, "compare", commit_text_id(dots + strspn(dots, ".")));
        fill(run, key, commit_text_repository(url, marker));
    }
}

/* `CompilationMode:tiered, RunKind:micro` */
static void read_configs(struct doc *run, const char *key, const struct markdown_cell *cell)
{
    struct doc *configs = doc_new_map();
    for (const char *at = cell->text; *(at += strspn(at, ", "));) {
        size_t size = strcspn(at, ",");
        size_t name_size = strcspn(at, ":=,");
        size_t value_at = name_size + strspn(at + name_size, ":= ");
        char *name = text_copy_part(at, name_size);
        doc_set_take(configs, name, doc_new_text_part(at + value_at, size - value_at));
        free(name);
        at += size;
    }
    doc_set(run, key, doc_count(configs) > 0 ? configs : NULL);
    doc_free(configs);
}

static const struct run_field {
    const char *label;
    const char *key;
    void (*read)(struct doc *run, const char *key, const struct markdown_cell *cell);
} RUN_FIELDS[] = {
    {"Architecture", "arch", read_text}, {"OS", "os", read_text},
    {"Queue", "queue", read_text},       {"Baseline", "baseline", read_commit},
    {"Compare", "compare", read_commit}, {"Diff", "repo", read_range},
    {"Changes", "repo", read_range},     {"Configs", "configs", read_configs},
};

static const struct run_field *run_field_of(const struct markdown_line *line)
{
    /* A benchmark may be called Compare, but has a third cell. */
    for (size_t i = 0; !*line->cells[2].text && i < COUNT_OF(RUN_FIELDS); i++) {
        if (is_word(line->cells[0].text, RUN_FIELDS[i].label)) {
            return &RUN_FIELDS[i];
        }
    }
    return NULL;
}

static void read_row(struct block *block, const struct markdown_line *line)
{
    const struct markdown_cell *cells = line->cells;
    const struct run_field *field = run_field_of(line);
    if (field) {
        if (block->row_count > 0) {
            next_block(block);
        }
        field->read(block->run, field->key, &cells[1]);
    } else if (is_word(cells[0].text, "Benchmark") && is_word(cells[1].text, "Baseline") &&
               is_word(cells[2].text, "Test")) {
        block->in_table = true;
        block->collector->recognised = true;
    } else if (line->header) {
        block->in_table = false;
    } else if (block->in_table) {
        *MEMORY_APPEND(block->rows, block->row_count, block->row_capacity) =
            (struct dotnet_row){.line = line, .class = block->class};
    }
}

void dotnet_parse(const struct markdown *markdown, struct collector *collector)
{
    struct block block = {.collector = collector};
    begin_block(&block);
    for (size_t i = 0; i < markdown->count; i++) {
        const struct markdown_line *line = &markdown->lines[i];
        if (line->heading) {
            read_heading(&block, line);
        } else {
            read_row(&block, line);
        }
    }
    end_block(&block);
}
