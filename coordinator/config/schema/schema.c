#include "coordinator/config/schema/schema.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/config/schema/yaml.h"

enum {
    MAX_TEXT_BYTES = 100 << 10 /* Linux passes no argument or variable above 128 KiB. */
};

const char *const *schema_choices(const struct field *field)
{
    return field->list_choices ? field->list_choices(NULL) : field->choices;
}

/* These say what was expected instead, and give false. */
static bool refuse_kind(const struct doc *value, const char *wanted, struct error *error)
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

static bool refuse_word(const char *what, const char *word, const char *const *choices,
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
    refuse_word("value", text, choices, count, error);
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

/* NULL on failure. */
static struct doc *convert_scalar(const struct field *field, const struct doc *value,
                                  struct error *error)
{
    char *text = spell(field, value);
    struct doc *typed = NULL;
    if (!text) {
        refuse_kind(value, "one piece of text", error);
    } else if (strlen(text) > MAX_TEXT_BYTES) {
        error_fill(error, ERROR_INPUT, "longer than %d KiB; put it in a file",
                   MAX_TEXT_BYTES >> 10);
    } else {
        typed = convert_text(field, text, error);
    }
    free(text);
    return typed;
}

enum {
    MAX_KEYS = 64
};

/* After a failure, `place` is where it happened. */
struct walk {
    struct buffer place;
    struct error *error;
};

static const struct field *next_field(const struct field *field)
{
    while (field && !field->key) {
        field = field->fields;
    }
    return field;
}

#define EACH_FIELD(field, fields)                                   \
    for (const struct field *(field) = next_field(fields); (field); \
         (field) = next_field((field) + 1))

const struct field *schema_find(const struct field *fields, const char *key)
{
    EACH_FIELD (field, fields) {
        if (text_equal(field->key, key)) {
            return field;
        }
    }
    return NULL;
}

static struct doc *convert(struct walk *walk, const struct field *field, const struct doc *value);

/* `step` is a key, or `[INDEX]`. */
static void enter(struct walk *walk, const char *step)
{
    buffer_format(&walk->place, "%s%s", walk->place.size && step[0] != '[' ? "." : "", step);
}

static struct doc *convert_at(struct walk *walk, const char *step, const struct field *field,
                              const struct doc *value)
{
    size_t outer = walk->place.size;
    enter(walk, step);
    struct doc *typed = convert(walk, field, value);
    if (typed) {
        buffer_truncate(&walk->place, outer);
    }
    return typed;
}

/* YAML reads the unquoted `{filter}` of `[./bench, {filter}]` as a map with one empty key. */
static struct doc *restore_placeholder(const struct doc *item)
{
    struct doc_member only = {0};
    if (doc_count(item) != 1 || !doc_next_member(item, &only) || doc_kind(only.value) != DOC_NULL) {
        return doc_share(item);
    }
    char *text = text_format("{%s}", only.key);
    struct doc *placeholder = doc_new_text(text);
    free(text);
    return placeholder;
}

static struct doc *convert_list(struct walk *walk, const struct field *each, const struct doc *list)
{
    struct doc *typed = doc_new_list();
    DOC_EACH (item, list) {
        char *step = text_format("[%zu]", item_index);
        struct doc *meant = each->type == FIELD_TEXT ? restore_placeholder(item) : doc_share(item);
        struct doc *value = convert_at(walk, step, each, meant);
        doc_free(meant);
        free(step);
        if (!value) {
            doc_free(typed);
            return NULL;
        }
        doc_add_take(typed, value);
    }
    return typed;
}

static struct doc *convert_one_or_many(struct walk *walk, const struct field *each,
                                       const struct doc *value)
{
    if (doc_kind(value) == DOC_LIST) {
        return convert_list(walk, each, value);
    }
    struct doc *only = convert(walk, each, value);
    struct doc *list = only ? doc_new_list() : NULL;
    if (only) {
        doc_add_take(list, only);
    }
    return list;
}

/* A map whose keys are the user's own. */
static struct doc *convert_open_map(struct walk *walk, const struct field *field,
                                    const struct field *each, const struct doc *map)
{
    if (doc_kind(map) != DOC_MAP) {
        refuse_kind(map, "lines of `NAME: ...`", walk->error);
        return NULL;
    }
    struct doc *typed = doc_new_map();
    DOC_EACH_MEMBER (member, map) {
        struct doc *value = NULL;
        if (field->check && !field->check(member.key, walk->error)) {
            enter(walk, member.key);
        } else if (each->type == FIELD_TEXT && doc_kind(member.value) == DOC_NULL) {
            value = doc_new_text("");
        } else {
            value = convert_at(walk, member.key, each, member.value);
        }
        if (!value) {
            doc_free(typed);
            return NULL;
        }
        doc_set_take(typed, member.key, value);
    }
    return typed;
}

static bool add_assignment(struct doc *map, const struct doc *item, struct error *error)
{
    const char *text = doc_as_text(item);
    const char *sign = text ? strchr(text, '=') : NULL;
    if (!sign) {
        return refuse_kind(item, "NAME=VALUE", error);
    }
    char *key = text_copy_part(text, (size_t)(sign - text));
    doc_set_text(map, key, sign + 1);
    free(key);
    return true;
}

static struct doc *convert_text_map(struct walk *walk, const struct field *field,
                                    const struct doc *value)
{
    struct doc *map = doc_kind(value) == DOC_MAP ? doc_share(value) : doc_new_map();
    bool ok = doc_kind(value) == DOC_MAP || doc_kind(value) == DOC_LIST ||
              add_assignment(map, value, walk->error);
    DOC_EACH (item, value) {
        ok = ok && add_assignment(map, item, walk->error);
    }
    struct doc *typed = ok ? convert_open_map(walk, field, &(struct field){0}, map) : NULL;
    doc_free(map);
    return typed;
}

/* The field under which a key is known; NULL if there is none. */
static const struct field *find_holder(const struct field *fields, const char *key)
{
    EACH_FIELD (field, fields) {
        if (schema_find(field->fields, key)) {
            return field;
        }
    }
    return NULL;
}

static bool refuse_key(const struct field *fields, const char *key, struct error *error)
{
    const char *keys[MAX_KEYS] = {0};
    size_t count = 0;
    EACH_FIELD (field, fields) {
        assert(count < MAX_KEYS);
        keys[count++] = field->key;
    }
    const struct field *holder = text_suggest(key, keys, count) ? NULL : find_holder(fields, key);
    if (holder) {
        return error_set(error, ERROR_INPUT, "unknown key '%s' here; indent it under %s'%s'", key,
                         holder->type == FIELD_RECORD ? "" : "an entry of ", holder->key);
    }
    return refuse_word("key", key, keys, count, error);
}

static bool convert_member(struct walk *walk, const struct field *fields, struct doc_member member,
                           struct doc *typed)
{
    const struct field *field = schema_find(fields, member.key);
    if (!field) {
        enter(walk, member.key);
        return refuse_key(fields, member.key, walk->error);
    }
    if (doc_kind(member.value) == DOC_NULL) {
        return true;
    }
    struct doc *value = convert_at(walk, member.key, field, member.value);
    if (value) {
        doc_set_take(typed, member.key, value);
    }
    return value != NULL;
}

static struct doc *convert_record(struct walk *walk, const struct field *fields,
                                  const struct doc *map)
{
    if (fields->alone && doc_as_text(map)) {
        struct doc *whole = doc_new_map();
        doc_set(whole, fields->key, map);
        struct doc *typed = convert_record(walk, fields, whole);
        doc_free(whole);
        return typed;
    }
    struct doc *typed = doc_new_map();
    bool ok = doc_kind(map) == DOC_MAP || doc_kind(map) == DOC_NULL ||
              refuse_kind(map, "lines of `key: value`", walk->error);
    DOC_EACH_MEMBER (member, map) {
        ok = ok && convert_member(walk, fields, member, typed);
    }
    EACH_FIELD (field, fields) {
        if (ok && field->required && !doc_get(typed, field->key)) {
            ok = error_set(walk->error, ERROR_INPUT, "'%s' is missing", field->key);
        }
    }
    if (!ok) {
        doc_free(typed);
    }
    return ok ? typed : NULL;
}

static struct doc *convert(struct walk *walk, const struct field *field, const struct doc *value)
{
    const struct field text = {.type = FIELD_TEXT, .check = field->check};
    const struct field record = {.type = FIELD_RECORD, .fields = field->fields};
    switch (field->type) {
    case FIELD_COMMAND:
        return doc_kind(value) == DOC_LIST ? convert_list(walk, &text, value)
                                           : convert_scalar(&text, value, walk->error);
    case FIELD_TEXTS:
        return convert_one_or_many(walk, &text, value);
    case FIELD_TEXT_MAP:
        return convert_text_map(walk, field, value);
    case FIELD_RECORD:
        return convert_record(walk, field->fields, value);
    case FIELD_RECORDS:
        return convert_one_or_many(walk, &record, value);
    case FIELD_NAMED:
        return convert_open_map(walk, field, &record, value);
    default:
        return convert_scalar(field, value, walk->error);
    }
}

/* `yaml` may be NULL. */
static struct doc *convert_whole(const struct field *fields, const struct doc *map,
                                 const struct yaml *yaml, struct error *error)
{
    struct walk walk = {.error = error};
    struct doc *typed = convert_record(&walk, fields, map);
    const char *place = buffer_text(&walk.place);
    bool says_it_already =
        !typed && text_starts(error->message, "unknown key") && !strchr(place, '.');
    if (!typed && *place && !says_it_already) {
        error_prefix(error, "%.200s", place);
    }
    if (!typed && yaml) {
        error_prefix(error, "%s:%zu", yaml->name, yaml_line(yaml, place));
    }
    buffer_clear(&walk.place);
    return typed;
}

struct doc *schema_convert(const struct field *fields, const struct doc *map, struct error *error)
{
    return convert_whole(fields, map, NULL, error);
}

struct doc *schema_parse(const struct field *fields, const char *name, const char *bytes,
                         size_t size, struct error *error)
{
    struct yaml yaml;
    bool ok = yaml_parse(name, bytes, size, &yaml, error);
    struct doc *typed = ok ? convert_whole(fields, yaml.root, &yaml, error) : NULL;
    yaml_clear(&yaml);
    return typed;
}

struct doc *schema_read(const struct field *fields, const char *path, struct error *error)
{
    struct yaml yaml;
    bool ok = yaml_read(path, &yaml, error);
    struct doc *typed = ok ? convert_whole(fields, yaml.root, &yaml, error) : NULL;
    yaml_clear(&yaml);
    return typed;
}

struct doc *schema_convert_value(const struct field *field, const struct doc *value,
                                 struct error *error)
{
    struct walk walk = {.error = error};
    struct doc *typed = convert(&walk, field, value);
    buffer_clear(&walk.place);
    return typed;
}

void schema_fill_defaults(const struct field *fields, struct doc *map)
{
    EACH_FIELD (field, fields) {
        struct doc *value = doc_get(map, field->key);
        if (!value && field->fallback) {
            struct error ignored;
            struct doc *text = doc_new_text(field->fallback);
            doc_set_take(map, field->key, schema_convert_value(field, text, &ignored));
            doc_free(text);
        } else if (value && field->type == FIELD_RECORD) {
            schema_fill_defaults(field->fields, value);
        } else if (field->type == FIELD_RECORDS) {
            DOC_EACH (record, value) {
                schema_fill_defaults(field->fields, record);
            }
        } else if (field->type == FIELD_NAMED) {
            DOC_EACH_MEMBER (member, value) {
                schema_fill_defaults(field->fields, member.value);
            }
        }
    }
}

enum {
    MAX_NAME_BYTES = 64
};

bool schema_check_name(const char *name, struct error *error)
{
    bool valid = isalnum((unsigned char)name[0]) && strlen(name) <= MAX_NAME_BYTES;
    for (const char *at = name; valid && *at; at++) {
        valid = isalnum((unsigned char)*at) || strchr("._-@", *at);
    }
    return valid || error_set(error, ERROR_INPUT,
                              "'%.80s' cannot be a name; use up to %d letters, digits and . _ - @"
                              ", beginning with a letter or digit",
                              name, MAX_NAME_BYTES);
}

bool schema_check_url(const char *url, struct error *error)
{
    return text_starts(url, "https://") || text_starts(url, "http://") ||
           error_set(error, ERROR_INPUT, "'%.200s' does not begin with https:// or http://", url);
}

bool schema_check_forge_repo(const char *repo, struct error *error)
{
    static const char ALLOWED[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    size_t owner = strspn(repo, ALLOWED);
    size_t name = repo[owner] == '/' ? strspn(repo + owner + 1, ALLOWED) : 0;
    return (owner > 0 && name > 0 && !repo[owner + 1 + name]) ||
           error_set(error, ERROR_INPUT, "'%.80s' is not OWNER/NAME", repo);
}
