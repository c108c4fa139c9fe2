#include "coordinator/schema/scalar.h"

#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

enum {
    MAX_TEXT_BYTES = 100 << 10 /* Linux passes no argument or variable above 128 KiB. */
};

const char *const *schema_choices(const struct field *field)
{
    return field->list_choices ? field->list_choices(NULL) : field->choices;
}

bool scalar_refuse_kind(const struct doc *value, const char *wanted, struct error *error)
{
    if (doc_kind(value) == DOC_TEXT) {
        return error_set(error, ERROR_INPUT, "expected %s, not '%.60s'", wanted,
                         doc_as_text(value));
    }
    const char *found = doc_kind(value) == DOC_MAP    ? "a map (quote a value that holds ': ' or {)"
                        : doc_kind(value) == DOC_LIST ? "a list"
                        : doc_kind(value) == DOC_NULL ? "nothing"
                                                      : "a number or flag";
    return error_set(error, ERROR_INPUT, "expected %s, not %s", wanted, found);
}

bool scalar_refuse_word(const char *what, const char *word, const char *const *choices,
                        size_t count, struct error *error)
{
    const char *meant = text_suggest(word, choices, count);
    if (meant) {
        return error_set(error, ERROR_INPUT, "unknown %s '%.60s'; did you mean '%s'?", what, word,
                         meant);
    }
    struct buffer all = {0};
    for (size_t at = 0; at < count; at++) {
        buffer_format(&all, "%s%s", at ? ", " : "", choices[at]);
    }
    error_fill(error, ERROR_INPUT, "unknown %s '%.60s'; choose from %s", what, word,
               buffer_text(&all));
    buffer_clear(&all);
    return false;
}

static struct doc *convert_choice(const char *const *choices, const char *text, struct error *error)
{
    size_t count = 0;
    for (; choices[count]; count++) {
        if (strcasecmp(choices[count], text) == 0) {
            return doc_new_text(choices[count]);
        }
    }
    scalar_refuse_word("value", text, choices, count, error);
    return NULL;
}

static struct doc *convert_flag(const char *text, struct error *error)
{
    static const char *const WORDS[] = {"true", "false", "yes", "no", "on", "off"};
    for (size_t at = 0; at < COUNT_OF(WORDS); at++) {
        if (strcasecmp(WORDS[at], text) == 0) {
            return doc_new_flag(at % 2 == 0);
        }
    }
    error_fill(error, ERROR_INPUT, "expected true or false, not '%.60s'", text);
    return NULL;
}

static struct doc *convert_duration(const struct field *field, const char *text,
                                    struct error *error)
{
    double seconds = 0;
    if (!quantity_parse_duration(text, &seconds, error) ||
        (field->check && !field->check(text, error))) {
        return NULL;
    }
    if (seconds < field->least) {
        error_fill(error, ERROR_INPUT, "'%.60s' is too short; the least is %s", text,
                   quantity_duration(field->least).text);
        return NULL;
    }
    return doc_new_number(seconds);
}

static struct doc *convert_text(const struct field *field, const char *text, struct error *error)
{
    double number = 0;
    int64_t whole = 0;
    bool ok = false;
    switch (field->type) {
    case FIELD_CHOICE:
        return convert_choice(schema_choices(field), text, error);
    case FIELD_FLAG:
        return convert_flag(text, error);
    case FIELD_DURATION:
        return convert_duration(field, text, error);
    case FIELD_COUNT:
        ok = quantity_parse_count(text, (int64_t)field->least, (int64_t)field->most, &whole, error);
        return ok ? doc_new_integer(whole) : NULL;
    case FIELD_SIZE:
        return quantity_parse_size(text, &whole, error) ? doc_new_integer(whole) : NULL;
    case FIELD_NUMBER:
        ok = quantity_parse_number(text, field->least, field->most, &number, error);
        return ok ? doc_new_number(number) : NULL;
    case FIELD_PERCENT:
        return quantity_parse_percent(text, &number, error) ? doc_new_number(number) : NULL;
    default:
        return !field->check || field->check(text, error) ? doc_new_text(text) : NULL;
    }
}

/* A value that already has its type is spelt out again, to meet the same limits as typed text. */
static char *spell(const struct field *field, const struct doc *value)
{
    if (doc_kind(value) == DOC_FLAG && field->type == FIELD_FLAG) {
        return text_copy(doc_as_flag(value) ? "true" : "false");
    }
    if (doc_kind(value) != DOC_INTEGER && doc_kind(value) != DOC_REAL) {
        return text_copy(doc_as_text(value));
    }
    double number = doc_as_number(value, 0);
    switch (field->type) {
    case FIELD_COUNT:
    case FIELD_NUMBER:
        return text_format("%.15g", number);
    case FIELD_DURATION:
        return text_format("%.4fs", number);
    case FIELD_SIZE:
        return text_format("%.0fB", number);
    case FIELD_PERCENT:
        return text_format("%.8f%%", number * 100);
    default:
        return NULL;
    }
}

struct doc *scalar_convert(const struct field *field, const struct doc *value, struct error *error)
{
    char *text = spell(field, value);
    struct doc *typed = NULL;
    if (!text) {
        scalar_refuse_kind(value, "one piece of text", error);
    } else if (strlen(text) > MAX_TEXT_BYTES) {
        error_fill(error, ERROR_INPUT, "longer than %d KiB; put it in a file",
                   MAX_TEXT_BYTES >> 10);
    } else {
        typed = convert_text(field, text, error);
    }
    free(text);
    return typed;
}
