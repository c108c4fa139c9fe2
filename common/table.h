/* A hash table from text to pointers. It copies its keys and borrows its values. Start from {0}. */
#ifndef COMMON_TABLE_H
#define COMMON_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
    char *key;
    void *value;
    uint64_t hash;
};

struct table {
    struct table_entry *entries;
    size_t count;
    size_t capacity;
};

/* NULL if the key is absent or NULL. */
void *table_get(const struct table *table, const char *key);
void table_put(struct table *table, const char *key, void *value);
/* Gives the value that was there, or NULL. */
void *table_remove(struct table *table, const char *key);

/* For tables from text to positions in an array. */
void table_put_index(struct table *table, const char *key, size_t index);
bool table_get_index(const struct table *table, const char *key, size_t *index);

/* `free_value` may be NULL. */
void table_clear(struct table *table, void (*free_value)(void *));

/* Visits entries in no useful order. The table must not change meanwhile. */
struct table_entry *table_next(const struct table *table, const struct table_entry *after);
#define TABLE_EACH(entry, table)                                            \
    for (struct table_entry * (entry) = table_next((table), NULL); (entry); \
         (entry) = table_next((table), (entry)))

#endif
