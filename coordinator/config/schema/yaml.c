#include "coordinator/config/schema/yaml.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_KEY_BYTES = 256
};

#define QUOTE_HINT "put quotes around a value that holds ': ' or {, or begins with * & [ % @ or `"
#define NO_BREAK_SPACE "\xC2\xA0"
#define NO_BREAK_HINT "it holds a no-break space, as copied from a web page; retype it"

struct weight {
    size_t values;
    size_t bytes;
};

struct anchor {
    struct doc *value;
    struct weight weight;
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *bytes;
    size_t size;
    struct yaml *yaml;
    struct table anchors;
    struct buffer place;
    struct weight weight;
    size_t line;       /* Of the current event, or of the failure. */
    size_t digits_end; /* Where the last plain value that ends in a digit does; 0 if none. */
    struct error *error;
};

static void anchor_free(void *pointer)
{
    struct anchor *anchor = pointer;
    if (anchor) {
        doc_free(anchor->value);
        free(anchor);
    }
}

/* Describes a mistake in a line that is easy to overlook, or gives NULL. */
static const char *fault_of(const char *line, bool is_first)
{
    if (strstr(line, NO_BREAK_SPACE)) {
        return NO_BREAK_HINT;
    }
    if (text_starts(line, "```")) {
        return "remove the ``` lines of Markdown";
    }
    if (line[strspn(line, " ")] == '\t') {
        return "indent with spaces, not tabs";
    }
    bool prose = !strpbrk(line, ":{") && !text_starts(line, "-") && !text_starts(line, "%");
    return is_first && prose ? "begin a title or a note with #" : NULL;
}

/* Looks at the lines up to the failure, since the parser notices some faults only later. */
static const char *find_fault(struct reader *reader)
{
    char *copy = text_copy_part(reader->bytes, reader->size);
    char *rest = copy + (text_starts(copy, "\xEF\xBB\xBF") ? 3 : 0);
    const char *fault = NULL;
    bool is_first = true;
    for (size_t number = 1; rest && !fault && number <= reader->line; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "#\r")] = '\0';
        if (line[strspn(line, " \t")]) {
            fault = is_first || number + 1 >= reader->line ? fault_of(line, is_first) : NULL;
            reader->line = fault ? number : reader->line;
            is_first = false;
        }
    }
    free(copy);
    return fault;
}

static bool explain_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        reader->line = 1;
        for (size_t at = 0; at < parser->problem_offset; at++) {
            reader->line += reader->bytes[at] == '\n';
        }
        return error_set(reader->error, ERROR_INPUT, "%s; save the file as UTF-8 text", problem);
    }
    /* An open quote or a key without its colon shows only further down. */
    bool began_earlier = parser->error == YAML_SCANNER_ERROR && parser->context &&
                         (strstr(problem, "end of stream") || strstr(problem, "expected ':'"));
    reader->line = (began_earlier ? parser->context_mark : parser->problem_mark).line + 1;
    const char *fault = parser->encoding == YAML_UTF8_ENCODING ? find_fault(reader) : NULL;
    if (fault) {
        return error_set(reader->error, ERROR_INPUT, "not valid YAML: %s", fault);
    }
    const char *hint = "check the indentation, and " QUOTE_HINT;
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal")) {
        hint = "a backslash is special between double quotes; use single ones";
    }
    return error_set(reader->error, ERROR_INPUT, "not valid YAML (%s); %s", problem, hint);
}

/* Between brackets or braces, `0,5` is two values, and `{RATIO: 0,5}` two keys. */
static bool check_comma(struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
        event->data.scalar.length == 0) {
        return true;
    }
    const unsigned char *text = event->data.scalar.value;
    bool splits = reader->digits_end > 0 && event->start_mark.index == reader->digits_end + 1 &&
                  event->start_mark.column > 0 && isdigit(text[0]);
    reader->digits_end = isdigit(text[event->data.scalar.length - 1]) ? event->end_mark.index : 0;
    return !splits || error_set(reader->error, ERROR_INPUT,
                                "the comma before '%.60s' begins another value; write decimals "
                                "with a point, quote the whole, or put a space after the comma",
                                (const char *)text);
}

static bool advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) {
        return explain_syntax(reader);
    }
    reader->line = reader->event.start_mark.line + 1;
    return check_comma(reader);
}

static bool add_weight(struct reader *reader, struct weight more)
{
    reader->weight.values += more.values;
    reader->weight.bytes += more.bytes;
    if (reader->weight.values > YAML_MAX_VALUES || reader->weight.bytes > YAML_MAX_EXPANDED_BYTES) {
        return error_set(reader->error, ERROR_INPUT,
                         "more than %d values or %d MiB, with aliases written out", YAML_MAX_VALUES,
                         YAML_MAX_EXPANDED_BYTES >> 20);
    }
    return true;
}

static bool read_value(struct reader *reader, int depth, struct doc **value);

static bool read_scalar(struct reader *reader, struct doc **value)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t size = reader->event.data.scalar.length;
    if (strlen(text) != size) {
        return error_set(reader->error, ERROR_INPUT, "a value holds a NUL character");
    }
    bool plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (plain && strstr(text, NO_BREAK_SPACE)) {
        return error_set(reader->error, ERROR_INPUT,
                         NO_BREAK_HINT ", or quote the value to keep it");
    }
    bool null = plain && (size == 0 || text_equal(text, "~") || text_equal(text, "null"));
    *value = null ? doc_new_null() : doc_new_text(text);
    return add_weight(reader, (struct weight){.bytes = size});
}

static bool read_alias(struct reader *reader, struct doc **value)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = table_get(&reader->anchors, name);
    if (!anchor) {
        return error_set(reader->error, ERROR_INPUT, "*%.60s refers to no anchor; %s", name,
                         QUOTE_HINT);
    }
    *value = doc_share(anchor->value);
    return add_weight(reader, anchor->weight);
}

static bool read_list(struct reader *reader, int depth, struct doc *list)
{
    size_t outer = reader->place.size;
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        buffer_format(&reader->place, "[%zu]", doc_count(list));
        table_put_index(&reader->yaml->lines, buffer_text(&reader->place), reader->line);
        struct doc *item = NULL;
        bool ok = read_value(reader, depth + 1, &item);
        doc_add_take(list, item);
        buffer_truncate(&reader->place, outer);
        if (!ok) {
            break;
        }
    }
    return false;
}

/* `<<: *defaults` brings in the keys that the map does not set itself. */
static bool merge(struct reader *reader, struct doc *map, const struct doc *source)
{
    if (doc_kind(source) == DOC_LIST) {
        DOC_EACH (item, source) {
            if (!merge(reader, map, item)) {
                return false;
            }
        }
        return true;
    }
    if (doc_kind(source) != DOC_MAP) {
        return error_set(reader->error, ERROR_INPUT, "'<<' needs an alias of a map");
    }
    DOC_EACH_MEMBER (member, source) {
        if (!doc_get(map, member.key)) {
            doc_set(map, member.key, member.value);
        }
    }
    return true;
}

static bool read_member(struct reader *reader, int depth, struct doc *map, struct table *seen)
{
    if (reader->event.type != YAML_SCALAR_EVENT ||
        reader->event.data.scalar.length > MAX_KEY_BYTES) {
        return error_set(reader->error, ERROR_INPUT, "a key must be text of at most %d bytes; %s",
                         MAX_KEY_BYTES, QUOTE_HINT);
    }
    const char *typed = (const char *)reader->event.data.scalar.value;
    size_t first_line = 0;
    if (table_get_index(seen, typed, &first_line)) {
        return error_set(reader->error, ERROR_INPUT,
                         "'%s' is already set on line %zu; join the two", typed, first_line);
    }
    char *key = text_copy(typed);
    size_t outer = reader->place.size;
    buffer_format(&reader->place, "%s%s", outer ? "." : "", key);
    table_put_index(seen, key, reader->line);
    table_put_index(&reader->yaml->lines, buffer_text(&reader->place), reader->line);

    struct doc *value = NULL;
    bool ok = add_weight(reader, (struct weight){.bytes = reader->place.size}) && advance(reader) &&
              read_value(reader, depth + 1, &value);
    if (ok && text_equal(key, "<<")) {
        ok = merge(reader, map, value);
    } else if (ok) {
        doc_set(map, key, value);
    }
    buffer_truncate(&reader->place, outer);
    doc_free(value);
    free(key);
    return ok;
}

static bool read_map(struct reader *reader, int depth, struct doc *map)
{
    struct table seen = {0};
    bool ok = advance(reader);
    while (ok && reader->event.type != YAML_MAPPING_END_EVENT) {
        ok = read_member(reader, depth, map, &seen) && advance(reader);
    }
    table_clear(&seen, NULL);
    return ok;
}

static bool read_content(struct reader *reader, int depth, struct doc **value)
{
    switch (reader->event.type) {
    case YAML_ALIAS_EVENT:
        return read_alias(reader, value);
    case YAML_SEQUENCE_START_EVENT:
        *value = doc_new_list();
        return read_list(reader, depth, *value);
    case YAML_MAPPING_START_EVENT:
        *value = doc_new_map();
        return read_map(reader, depth, *value);
    default:
        return read_scalar(reader, value);
    }
}

struct properties {
    const char *anchor;
    const char *tag;
};

static struct properties properties_of(const yaml_event_t *event)
{
#define PROPERTIES(part) \
    ((struct properties){(const char *)event->data.part.anchor, (const char *)event->data.part.tag})
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return PROPERTIES(scalar);
    case YAML_SEQUENCE_START_EVENT:
        return PROPERTIES(sequence_start);
    case YAML_MAPPING_START_EVENT:
        return PROPERTIES(mapping_start);
    default:
        return (struct properties){0};
    }
#undef PROPERTIES
}

/* Reads the value that the current event begins. The caller frees *value, also on failure. */
static bool read_value(struct reader *reader, int depth, struct doc **value)
{
    struct properties properties = properties_of(&reader->event);
    if (depth > YAML_MAX_DEPTH) {
        return error_set(reader->error, ERROR_INPUT, "nested more than %d deep", YAML_MAX_DEPTH);
    }
    /* `build: ! grep ...` would otherwise silently lose its `!`. */
    if (text_starts(properties.tag, "!")) {
        return error_set(reader->error, ERROR_INPUT,
                         "put quotes around a value that begins with !");
    }
    char *name = text_copy(properties.anchor);
    struct weight before = reader->weight;
    bool ok = add_weight(reader, (struct weight){1, reader->place.size}) &&
              read_content(reader, depth, value);
    if (ok && name) {
        struct anchor anchor = {
            doc_share(*value),
            {reader->weight.values - before.values, reader->weight.bytes - before.bytes}};
        anchor_free(table_remove(&reader->anchors, name));
        table_put(&reader->anchors, name, memory_copy(&anchor, sizeof anchor));
    }
    free(name);
    return ok;
}

static bool read_document(struct reader *reader)
{
    struct doc *value = NULL;
    bool ok = advance(reader);
    size_t first_line = reader->line;
    ok = ok && read_value(reader, 0, &value);
    if (ok && doc_kind(value) != DOC_NULL && reader->yaml->root) {
        reader->line = first_line;
        ok = error_set(reader->error, ERROR_INPUT, "a second document begins; remove the '---'");
    } else if (ok && doc_kind(value) != DOC_NULL) {
        reader->yaml->root = doc_share(value);
    }
    doc_free(value);
    return ok;
}

/* libyaml's parser compares each %TAG with all before it, and copies its prefix at each use, which
 * takes minutes within the limit on size. Its scanner does neither. */
static bool check_directives(struct reader *reader)
{
    yaml_parser_t scanner;
    if (!yaml_parser_initialize(&scanner)) {
        return error_set(reader->error, ERROR_MACHINE, "out of memory");
    }
    yaml_parser_set_input_string(&scanner, (const unsigned char *)reader->bytes, reader->size);
    yaml_token_t token;
    yaml_token_type_t type = YAML_STREAM_START_TOKEN;
    /* Brackets slow the scanner, and reading stops at those past the limit anyway. */
    int brackets = 0;
    while (type != YAML_TAG_DIRECTIVE_TOKEN && type != YAML_STREAM_END_TOKEN &&
           brackets <= YAML_MAX_DEPTH + 1 && yaml_parser_scan(&scanner, &token)) {
        type = token.type;
        reader->line = token.start_mark.line + 1;
        brackets += type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN;
        brackets -= brackets > 0 &&
                    (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN);
        yaml_token_delete(&token);
    }
    yaml_parser_delete(&scanner);
    return type != YAML_TAG_DIRECTIVE_TOKEN ||
           error_set(reader->error, ERROR_INPUT, "tags mean nothing here; remove the %%TAG line");
}

bool yaml_parse(const char *name, const char *bytes, size_t size, struct yaml *yaml,
                struct error *error)
{
    *yaml = (struct yaml){.name = text_copy(name)};
    struct reader reader = {.bytes = bytes, .size = size, .yaml = yaml, .error = error};
    if (!yaml_parser_initialize(&reader.parser)) {
        return error_set(error, ERROR_MACHINE, "%s: out of memory", name);
    }
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes, size);
    bool ok = check_directives(&reader) && advance(&reader);
    while (ok && reader.event.type != YAML_STREAM_END_EVENT) {
        ok = reader.event.type == YAML_DOCUMENT_START_EVENT ? read_document(&reader) : true;
        ok = ok && advance(&reader);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    table_clear(&reader.anchors, anchor_free);
    buffer_clear(&reader.place);
    return ok || error_wrap(error, "%s:%zu", name, reader.line);
}

bool yaml_read(const char *path, struct yaml *yaml, struct error *error)
{
    *yaml = (struct yaml){0};
    struct buffer bytes = {0};
    bool ok = files_read(path, YAML_MAX_BYTES, &bytes, error) &&
              yaml_parse(path, buffer_text(&bytes), bytes.size, yaml, error);
    if (!ok && error->kind == ERROR_MACHINE) {
        error->kind = ERROR_INPUT; /* An unreadable path is the user's mistake. */
    }
    buffer_clear(&bytes);
    return ok;
}

void yaml_clear(struct yaml *yaml)
{
    free(yaml->name);
    doc_free(yaml->root);
    table_clear(&yaml->lines, NULL);
    *yaml = (struct yaml){0};
}

size_t yaml_line(const struct yaml *yaml, const char *place)
{
    char *around = text_copy(place);
    size_t line = 1;
    size_t size = strlen(around);
    while (size > 0 && !table_get_index(&yaml->lines, around, &line)) {
        do {
            size--;
        } while (size > 0 && around[size] != '.' && around[size] != '[');
        around[size] = '\0';
    }
    free(around);
    return line;
}
