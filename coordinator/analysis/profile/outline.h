/* The definitions in a source file, found by the look and the indentation of its lines. Like git's
 * hunk headers, this serves most languages and parses none. */
#ifndef COORDINATOR_ANALYSIS_PROFILE_OUTLINE_H
#define COORDINATOR_ANALYSIS_PROFILE_OUTLINE_H

#include <stdbool.h>
#include <stddef.h>

#define OUTLINE_NONE ((size_t)-1)

enum {
    OUTLINE_NAME_BYTES = 96
};

struct span {
    const char *at;
    size_t size;
};

struct outline_name {
    char text[OUTLINE_NAME_BYTES]; /* Cut if it is longer. */
};

struct outline_definition {
    struct outline_name name;
    size_t first, last; /* Lines, from 0. */
    size_t outer;       /* The definition that it lies in, or OUTLINE_NONE. */
};

struct outline_line {
    struct span code;  /* Without its indentation. Empty for a blank line or a comment. */
    size_t definition; /* The innermost that it lies in, or OUTLINE_NONE. */
};

struct outline {
    struct outline_line *lines;
    size_t line_count, line_capacity;
    struct outline_definition *definitions;
    size_t definition_count, definition_capacity;
};

/* Borrows the text. */
void outline_init(struct outline *outline, struct span text);
void outline_clear(struct outline *outline);

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_LITERAL, /* A number or a string. */
    TOKEN_SIGN,    /* One character. */
};

/* Takes the next token off a line of code. A comment ends it. */
enum token_kind outline_token(struct span *code, struct span *token);

struct outline_name outline_name_of(struct span token);
bool outline_is_control(struct span token); /* Such as `if` or `while`. */

/* The name by which the source defines a profile's function: `parse` for `json::Reader::parse(int)`
 * and for `main.(*Reader).parse.func1`. It is empty if there is none. */
struct outline_name outline_source_name(const char *symbol);

#endif
