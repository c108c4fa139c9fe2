#include "common/doc.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

static json_t *json(const struct doc *doc)
{
    return (json_t *)doc;
}

static struct doc *wrap(json_t *value)
{
    return (struct doc *)value;
}

static void *allocate(size_t size)
{
    void *block = malloc(size);
    return block ? block : memory_new(size);
}

/* jansson would otherwise drop members in silence when memory runs out. */
__attribute__((constructor)) static void abort_on_exhaustion(void)
{
    json_set_alloc_funcs(allocate, free);
}

struct doc *doc_new_map(void)
{
    return wrap(json_object());
}

struct doc *doc_new_list(void)
{
    return wrap(json_array());
}

struct doc *doc_new_null(void)
{
    return wrap(json_null());
}

struct doc *doc_new_flag(bool flag)
{
    return wrap(json_boolean(flag));
}

struct doc *doc_new_integer(int64_t integer)
{
    return wrap(json_integer(integer));
}

struct doc *doc_new_number(double number)
{
    return wrap(isfinite(number) ? json_real(number) : json_null());
}

struct doc *doc_new_text(const char *text)
{
    return text ? doc_new_text_part(text, strlen(text)) : doc_new_null();
}

struct doc *doc_new_text_part(const char *bytes, size_t size)
{
    json_t *value = size && !memchr(bytes, '\0', size) ? json_stringn(bytes, size) : NULL;
    if (!value) {
        struct buffer repaired = {0};
        text_add_repaired(&repaired, bytes, size);
        value = json_string(buffer_text(&repaired));
        buffer_clear(&repaired);
    }
    return wrap(value);
}

struct doc *doc_share(const struct doc *doc)
{
    return wrap(json_incref(json(doc)));
}

struct doc *doc_copy(const struct doc *doc)
{
    return wrap(json_deep_copy(json(doc)));
}

struct doc *doc_copy_shallow(const struct doc *doc)
{
    return wrap(json_copy(json(doc)));
}

void doc_free(struct doc *doc)
{
    json_decref(json(doc));
}

bool doc_equal(const struct doc *left, const struct doc *right)
{
    return left == right || json_equal(json(left), json(right));
}

enum doc_kind doc_kind(const struct doc *doc)
{
    static const enum doc_kind KINDS[] = {
        [JSON_OBJECT] = DOC_MAP,      [JSON_ARRAY] = DOC_LIST, [JSON_STRING] = DOC_TEXT,
        [JSON_INTEGER] = DOC_INTEGER, [JSON_REAL] = DOC_REAL,  [JSON_TRUE] = DOC_FLAG,
        [JSON_FALSE] = DOC_FLAG,      [JSON_NULL] = DOC_NULL,
    };
    return doc ? KINDS[json_typeof(json(doc))] : DOC_NULL;
}

const char *doc_as_text(const struct doc *doc)
{
    return json_string_value(json(doc));
}

double doc_as_number(const struct doc *doc, double fallback)
{
    return json_is_number(json(doc)) ? json_number_value(json(doc)) : fallback;
}

int64_t doc_as_integer(const struct doc *doc, int64_t fallback)
{
    if (json_is_integer(json(doc))) {
        return json_integer_value(json(doc));
    }
    double number = doc_as_number(doc, NAN);
    return fabs(number) < 0x1p63 && number == floor(number) ? (int64_t)number : fallback;
}

bool doc_as_flag(const struct doc *doc)
{
    return json_is_true(json(doc));
}

struct doc *doc_get(const struct doc *map, const char *key)
{
    json_t *value = json_object_get(json(map), key);
    return json_is_null(value) ? NULL : wrap(value);
}

const char *doc_text(const struct doc *map, const char *key)
{
    return doc_as_text(doc_get(map, key));
}

const char *doc_text_or(const struct doc *map, const char *key, const char *fallback)
{
    const char *text = doc_text(map, key);
    return text ? text : fallback;
}

double doc_number(const struct doc *map, const char *key, double fallback)
{
    return doc_as_number(doc_get(map, key), fallback);
}

int64_t doc_integer(const struct doc *map, const char *key, int64_t fallback)
{
    return doc_as_integer(doc_get(map, key), fallback);
}

bool doc_flag(const struct doc *map, const char *key)
{
    return doc_as_flag(doc_get(map, key));
}

bool doc_text_is(const struct doc *map, const char *key, const char *text)
{
    return text && text_equal(doc_text(map, key), text);
}

void doc_set_take(struct doc *map, const char *key, struct doc *value)
{
    struct doc *repaired = doc_new_text(key);
    json_object_set_new_nocheck(json(map), doc_as_text(repaired),
                                value ? json(value) : json_null());
    doc_free(repaired);
}

void doc_set(struct doc *map, const char *key, const struct doc *value)
{
    doc_set_take(map, key, doc_share(value));
}

void doc_set_text(struct doc *map, const char *key, const char *text)
{
    doc_set_take(map, key, doc_new_text(text));
}

void doc_set_format(struct doc *map, const char *key, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    doc_set_text(map, key, buffer_text(&text));
    buffer_clear(&text);
}

void doc_set_number(struct doc *map, const char *key, double number)
{
    doc_set_take(map, key, doc_new_number(number));
}

void doc_set_integer(struct doc *map, const char *key, int64_t integer)
{
    doc_set_take(map, key, doc_new_integer(integer));
}

void doc_set_flag(struct doc *map, const char *key, bool flag)
{
    doc_set_take(map, key, doc_new_flag(flag));
}

struct doc *doc_set_map(struct doc *map, const char *key)
{
    struct doc *member = doc_new_map();
    doc_set_take(map, key, member);
    return member;
}

struct doc *doc_set_list(struct doc *map, const char *key)
{
    struct doc *member = doc_new_list();
    doc_set_take(map, key, member);
    return member;
}

void doc_remove(struct doc *map, const char *key)
{
    json_object_del(json(map), key);
}

void doc_update(struct doc *map, const struct doc *other)
{
    json_object_update(json(map), json(other));
}

void doc_update_only(struct doc *map, const struct doc *other, const char *const *keys)
{
    for (; *keys; keys++) {
        if (doc_get(other, *keys)) {
            doc_set(map, *keys, doc_get(other, *keys));
        }
    }
}

size_t doc_count(const struct doc *doc)
{
    return json_array_size(json(doc)) + json_object_size(json(doc));
}

struct doc *doc_at(const struct doc *list, size_t index)
{
    return wrap(json_array_get(json(list), index));
}

bool doc_has_text(const struct doc *list, const char *text)
{
    DOC_EACH (item, list) {
        if (text && text_equal(doc_as_text(item), text)) {
            return true;
        }
    }
    return false;
}

void doc_add_take(struct doc *list, struct doc *value)
{
    json_array_append_new(json(list), value ? json(value) : json_null());
}

void doc_add(struct doc *list, const struct doc *value)
{
    doc_add_take(list, doc_share(value));
}

void doc_add_text(struct doc *list, const char *text)
{
    doc_add_take(list, doc_new_text(text));
}

struct doc *doc_add_map(struct doc *list)
{
    struct doc *item = doc_new_map();
    doc_add_take(list, item);
    return item;
}

void doc_remove_at(struct doc *list, size_t index)
{
    json_array_remove(json(list), index);
}

bool doc_next_member(const struct doc *map, struct doc_member *member)
{
    member->cursor = member->cursor ? json_object_iter_next(json(map), member->cursor)
                                    : json_object_iter(json(map));
    member->key = json_object_iter_key(member->cursor);
    member->value = wrap(json_object_iter_value(member->cursor));
    return member->cursor != NULL;
}

static int append(const char *bytes, size_t size, void *out)
{
    buffer_add(out, bytes, size);
    return 0;
}

void doc_write_json(const struct doc *doc, enum doc_style style, struct buffer *out)
{
    static const size_t FLAGS[] = {
        [DOC_COMPACT] = JSON_COMPACT,
        /* Hashes of this are stored, and jansson 2.14.1 changed its default precision. */
        [DOC_CANONICAL] = JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(17),
        [DOC_PRETTY] = JSON_INDENT(1) | JSON_REAL_PRECISION(15),
    };
    json_dump_callback(doc ? json(doc) : json_null(), append, out, FLAGS[style] | JSON_ENCODE_ANY);
}

char *doc_to_json(const struct doc *doc, enum doc_style style)
{
    struct buffer out = {0};
    doc_write_json(doc, style, &out);
    return buffer_release(&out);
}

struct doc *doc_parse_json(const char *bytes, size_t size, bool reals, struct error *error)
{
    json_error_t why;
    size_t flags = JSON_DECODE_ANY | (reals ? JSON_DECODE_INT_AS_REAL : 0);
    json_t *value = json_loadb(size ? bytes : "", size, flags, &why);
    if (!value) {
        error_fill(error, ERROR_INPUT, "line %d is not JSON: %s", why.line, why.text);
    }
    return wrap(value);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

struct doc *doc_sorted_keys(const struct doc *map)
{
    const char **keys = memory_array(doc_count(map) + 1, sizeof *keys);
    size_t count = 0;
    DOC_EACH_MEMBER (member, map) {
        keys[count++] = member.key;
    }
    qsort((void *)keys, count, sizeof *keys, by_text);
    struct doc *list = doc_new_list();
    for (size_t at = 0; at < count; at++) {
        doc_add_text(list, keys[at]);
    }
    free((void *)keys);
    return list;
}

const char *doc_suggest(const struct doc *choices, const char *word)
{
    const char **names = memory_array(doc_count(choices) + 1, sizeof *names);
    size_t count = 0;
    DOC_EACH (item, choices) {
        names[count] = doc_as_text(item);
        count += names[count] != NULL;
    }
    DOC_EACH_MEMBER (member, choices) {
        names[count++] = member.key;
    }
    const char *meant = text_suggest(word, names, count);
    free((void *)names);
    return meant;
}
