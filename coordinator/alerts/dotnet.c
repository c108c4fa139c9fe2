/* The issues of .NET's performance bot. They are made of blocks: run information, then tables
 * under headings that name a class, then details. */
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/alerts/dotnet_name.h"
#include "coordinator/alerts/parsers.h"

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
