#include "coordinator/schema/schema.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/schema/scalar.h"
#include "coordinator/schema/yaml.h"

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
        scalar_refuse_kind(map, "lines of `NAME: ...`", walk->error);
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
        return scalar_refuse_kind(item, "NAME=VALUE", error);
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
    return scalar_refuse_word("key", key, keys, count, error);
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
              scalar_refuse_kind(map, "lines of `key: value`", walk->error);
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
                                           : scalar_convert(&text, value, walk->error);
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
        return scalar_convert(field, value, walk->error);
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
