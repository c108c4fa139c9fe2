#include "coordinator/analysis/profile/outline.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"

enum {
    MAX_NESTING = 32,
    MAX_HEAD_BYTES = 400, /* A definition is named within this much of its first line. */
};

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte > 127;
}

static bool starts(struct span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.at, prefix, strlen(prefix)) == 0;
}

/* `words` has a space on each side of each word. */
static bool is_among(struct span token, const char *words)
{
    for (const char *at = words; token.size > 0 && (at = strchr(at, *token.at)); at++) {
        if (at > words && at[-1] == ' ' && strncmp(at, token.at, token.size) == 0 &&
            at[token.size] == ' ') {
            return true;
        }
    }
    return false;
}

enum token_kind outline_token(struct span *code, struct span *token)
{
    while (code->size > 0 && (unsigned char)*code->at <= ' ') {
        code->at++;
        code->size--;
    }
    if (code->size == 0 || starts(*code, "//") || starts(*code, "/*") || starts(*code, "# ")) {
        return TOKEN_END;
    }
    char first = *code->at;
    size_t size = 1;
    enum token_kind kind = TOKEN_SIGN;
    if (is_name_byte(first)) {
        kind = isdigit((unsigned char)first) ? TOKEN_LITERAL : TOKEN_NAME;
        while (size < code->size &&
               (is_name_byte(code->at[size]) || (kind == TOKEN_LITERAL && code->at[size] == '.'))) {
            size++;
        }
    } else if (first == '"') {
        kind = TOKEN_LITERAL;
        while (size < code->size && code->at[size] != '"') {
            size += 1 + (code->at[size] == '\\');
        }
        size = size < code->size ? size + 1 : code->size;
    }
    *token = (struct span){code->at, size};
    code->at += size;
    code->size -= size;
    return kind;
}

struct outline_name outline_name_of(struct span token)
{
    struct outline_name name;
    size_t size = token.size < sizeof name.text ? token.size : sizeof name.text - 1;
    memcpy(name.text, size ? token.at : "", size);
    name.text[size] = '\0';
    return name;
}

bool outline_is_control(struct span token)
{
    return is_among(token, " if else elif for foreach while do loop switch case match catch except "
                           "with try until unless range using lock synchronized ");
}

/* The name that a line defines, or an empty span. `opens` says that a body follows. */
static struct span defined_name(struct span code, bool outermost, bool opens)
{
    static const char INTRODUCERS[] = " def fn func fun function sub class struct enum union trait "
                                      "impl interface macro_rules define ";
    static const struct span NONE = {"", 0};
    bool ends_statement = code.at[code.size - 1] == ';';
    bool is_function_value = memmem(code.at, code.size, "=>", 2) ||
                             memmem(code.at, code.size, "function", strlen("function"));
    code.size = code.size < MAX_HEAD_BYTES ? code.size : MAX_HEAD_BYTES;
    struct span name = NONE;
    struct span introduced = NONE;
    struct span token;
    bool awaits_name = false;
    size_t depth = 0;
    for (enum token_kind kind; (kind = outline_token(&code, &token));) {
        char sign = kind == TOKEN_SIGN ? *token.at : '\0';
        if (kind == TOKEN_NAME && depth == 0) {
            if (outline_is_control(token) || is_among(token, " return import new throw await ")) {
                return NONE;
            }
            if (awaits_name && is_among(name, " define def fn func fun function sub ")) {
                return token;
            }
            introduced = awaits_name ? token : introduced;
            awaits_name = is_among(token, INTRODUCERS);
            name = token;
        } else if (sign == '(' && depth == 0 && !awaits_name && name.size > 0) {
            return !ends_statement && (outermost || opens) ? name : NONE;
        } else if (sign == '(' || sign == '[' || sign == '<') {
            depth++; /* A receiver, a size or a type's parameters. */
        } else if (sign == ')' || sign == ']' || sign == '>') {
            depth -= depth > 0;
        } else if (depth == 0 && (sign == '=' || (sign == ':' && is_function_value))) {
            /* Inside a function, only constants are told from its variables: by their capitals. */
            bool capitals = name.size > 1;
            for (size_t i = 0; i < name.size; i++) {
                capitals &= !islower((unsigned char)name.at[i]);
            }
            bool compares = starts(code, "=");
            return !compares && (outermost || capitals || (is_function_value && opens)) ? name
                                                                                        : NONE;
        }
    }
    return ends_statement && code.size == 0 && !opens ? NONE : introduced;
}

struct reader {
    bool in_comment;
    struct {
        size_t definition, indentation;
    } open[MAX_NESTING];
    size_t depth;
};

/* Strips a line to its code, and gives its indentation. */
static size_t strip(struct reader *reader, struct span *line)
{
    size_t indentation = 0;
    while (indentation < line->size && (unsigned char)line->at[indentation] <= ' ') {
        indentation++;
    }
    *line = (struct span){line->at + indentation, line->size - indentation};
    if (reader->in_comment || starts(*line, "/*")) {
        reader->in_comment = !memmem(line->at, line->size, "*/", 2);
        line->size = 0;
    }
    struct span rest = *line;
    struct span token = {line->at, 0};
    while (outline_token(&rest, &token)) {
    }
    line->size = (size_t)(token.at + token.size - line->at);
    return indentation;
}

/* Whether a line that is no deeper than its definition's first still belongs to that. */
static bool continues(struct span code)
{
    bool is_label = code.at[code.size - 1] == ':' && !memchr(code.at, ' ', code.size);
    return is_label || strchr("{)", *code.at) || starts(code, "where") ||
           (*code.at == '#' && !starts(code, "#define") && !starts(code, "#["));
}

void outline_init(struct outline *outline, struct span text)
{
    *outline = (struct outline){0};
    struct reader reader = {0};
    size_t *indentations = NULL;
    size_t capacity = 0;
    while (text.size > 0) {
        const char *end = memchr(text.at, '\n', text.size);
        struct span line = {text.at, end ? (size_t)(end - text.at) : text.size};
        text = (struct span){text.at + line.size + !!end, text.size - line.size - !!end};
        indentations =
            memory_reserve(indentations, &capacity, outline->line_count + 1, sizeof *indentations);
        indentations[outline->line_count] = strip(&reader, &line);
        *MEMORY_APPEND(outline->lines, outline->line_count, outline->line_capacity) =
            (struct outline_line){line, OUTLINE_NONE};
    }
    for (size_t at = 0; indentations && at < outline->line_count; at++) {
        struct span code = outline->lines[at].code;
        if (code.size == 0) {
            continue;
        }
        bool closes = *code.at == '}' || (code.size == 3 && starts(code, "end"));
        while (reader.depth > 0 && !continues(code) &&
               indentations[at] + closes <= reader.open[reader.depth - 1].indentation) {
            reader.depth--;
        }
        size_t outer = reader.depth > 0 ? reader.open[reader.depth - 1].definition : OUTLINE_NONE;
        bool opens = code.at[code.size - 1] == '{' ||
                     (at + 1 < outline->line_count && starts(outline->lines[at + 1].code, "{"));
        struct span name =
            closes ? (struct span){0} : defined_name(code, indentations[at] == 0, opens);
        if (name.size > 0 && reader.depth < MAX_NESTING) {
            reader.open[reader.depth].definition = outline->definition_count;
            reader.open[reader.depth++].indentation = indentations[at];
            *MEMORY_APPEND(outline->definitions, outline->definition_count,
                           outline->definition_capacity) =
                (struct outline_definition){outline_name_of(name), at, at, outer};
        }
        for (size_t i = 0; i < reader.depth; i++) {
            outline->definitions[reader.open[i].definition].last = at;
            outline->lines[at].definition = reader.open[i].definition;
        }
        if (closes && reader.depth > 0 &&
            indentations[at] == reader.open[reader.depth - 1].indentation) {
            reader.depth--;
        }
    }
    free(indentations);
}

void outline_clear(struct outline *outline)
{
    free(outline->lines);
    free(outline->definitions);
    *outline = (struct outline){0};
}

struct outline_name outline_source_name(const char *symbol)
{
    struct span code = {symbol, strlen(symbol)};
    struct span name = {"", 0};
    struct span token;
    size_t depth = 0;
    for (enum token_kind kind; (kind = outline_token(&code, &token));) {
        if (kind == TOKEN_SIGN && strchr("(<[{", *token.at)) {
            depth++;
        } else if (kind == TOKEN_SIGN && strchr(")>]}", *token.at)) {
            depth -= depth > 0;
        } else if (kind == TOKEN_NAME && depth == 0) {
            /* Go numbers a function's closures. */
            bool closure =
                starts(token, "func") && token.size > 4 && isdigit((unsigned char)token.at[4]);
            name = closure || is_among(token, " const ") ? name : token;
        }
    }
    return outline_name_of(name);
}
