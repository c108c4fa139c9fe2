/* A document: a tree of maps, lists, text, numbers, flags and nulls. Messages, recipes, stored
 * observations and job results are all documents.
 *
 * Reading is forgiving: every getter accepts NULL or a value of another kind, and then gives NULL,
 * zero or the fallback. Text is always valid UTF-8 and numbers are finite: setters repair the one
 * and turn the other into null. Maps keep the order in which keys were set.
 *
 * Values are counted references. A document that nobody changes any more may be shared between
 * threads. */
#ifndef COMMON_DOC_H
#define COMMON_DOC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"
#include "common/error.h"

struct doc;

enum doc_kind {
    DOC_NULL,
    DOC_FLAG,
    DOC_INTEGER,
    DOC_REAL,
    DOC_TEXT,
    DOC_LIST,
    DOC_MAP
};

struct doc *doc_new_map(void);
struct doc *doc_new_list(void);
struct doc *doc_new_null(void);
struct doc *doc_new_flag(bool flag);
struct doc *doc_new_integer(int64_t integer);
struct doc *doc_new_number(double number);
struct doc *doc_new_text(const char *text); /* NULL gives null. */
struct doc *doc_new_text_part(const char *bytes, size_t size);

struct doc *doc_share(const struct doc *doc);        /* Another reference to the same value. */
struct doc *doc_copy(const struct doc *doc);         /* Shares nothing with the original. */
struct doc *doc_copy_shallow(const struct doc *doc); /* A new map or list of shared members. */
void doc_free(struct doc *doc);
bool doc_equal(const struct doc *left, const struct doc *right);

/* A value itself. */
enum doc_kind doc_kind(const struct doc *doc);
const char *doc_as_text(const struct doc *doc);
double doc_as_number(const struct doc *doc, double fallback);
int64_t doc_as_integer(const struct doc *doc, int64_t fallback); /* A whole real counts too. */
bool doc_as_flag(const struct doc *doc);

/* Members of a map, borrowed. A member that is null reads as absent. */
struct doc *doc_get(const struct doc *map, const char *key);
const char *doc_text(const struct doc *map, const char *key);
const char *doc_text_or(const struct doc *map, const char *key, const char *fallback);
double doc_number(const struct doc *map, const char *key, double fallback);
int64_t doc_integer(const struct doc *map, const char *key, int64_t fallback);
bool doc_flag(const struct doc *map, const char *key);
bool doc_text_is(const struct doc *map, const char *key, const char *text);

void doc_set_take(struct doc *map, const char *key, struct doc *value);  /* NULL sets null. */
void doc_set(struct doc *map, const char *key, const struct doc *value); /* Shares the value. */
void doc_set_text(struct doc *map, const char *key, const char *text);
PRINTF_LIKE(3) void doc_set_format(struct doc *map, const char *key, const char *format, ...);
void doc_set_number(struct doc *map, const char *key, double number);
void doc_set_integer(struct doc *map, const char *key, int64_t integer);
void doc_set_flag(struct doc *map, const char *key, bool flag);
struct doc *doc_set_map(struct doc *map, const char *key);  /* A new, empty member; borrowed. */
struct doc *doc_set_list(struct doc *map, const char *key); /* Likewise. */
void doc_remove(struct doc *map, const char *key);
void doc_update(struct doc *map, const struct doc *other); /* Shares all of other's members. */
/* Shares those of other's members that are named in the NULL-ended `keys` and present. */
void doc_update_only(struct doc *map, const struct doc *other, const char *const *keys);

/* Items of a list, borrowed. doc_count also counts a map's members. */
size_t doc_count(const struct doc *doc);
struct doc *doc_at(const struct doc *list, size_t index);
bool doc_has_text(const struct doc *list, const char *text);
/* As text_suggest, among a list's texts or a map's keys. */
const char *doc_suggest(const struct doc *choices, const char *word);
struct doc *doc_sorted_keys(const struct doc *map); /* A list, which the caller frees. */

void doc_add_take(struct doc *list, struct doc *value); /* NULL adds null. */
void doc_add(struct doc *list, const struct doc *value);
void doc_add_text(struct doc *list, const char *text);
struct doc *doc_add_map(struct doc *list); /* A new, empty item; borrowed. */
void doc_remove_at(struct doc *list, size_t index);

/* Declares `item`, and its position as `item_index`. `list` is evaluated at every turn. */
#define DOC_EACH(item, list)                                                     \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (struct doc * (item); ((item) = doc_at((list), item##_index)); item##_index++)

/* Visits `member.key` and `member.value`, nulls too. */
struct doc_member {
    const char *key;
    struct doc *value;
    void *cursor;
};
bool doc_next_member(const struct doc *map, struct doc_member *member);
#define DOC_EACH_MEMBER(member, map) \
    for (struct doc_member member = {0}; doc_next_member((map), &(member));)

enum doc_style {
    DOC_COMPACT,   /* Numbers read back exactly. */
    DOC_CANONICAL, /* Compact, with sorted keys: for hashing. */
    DOC_PRETTY,    /* Indented, to 15 digits: for people and their scripts. */
};

void doc_write_json(const struct doc *doc, enum doc_style style, struct buffer *out);
char *doc_to_json(const struct doc *doc, enum doc_style style); /* The caller frees it. */

/* NULL on failure, with the line in the message. With `reals`, every number is read as a real,
 * so that one beyond 64 bits does not fail the whole text. */
struct doc *doc_parse_json(const char *bytes, size_t size, bool reals, struct error *error);

#endif
