#include "common/table.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* FNV-1a, folded so that the low bits depend on all of it. */
static uint64_t hash_of(const char *key)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (; *key; key++) {
        hash = (hash ^ (unsigned char)*key) * 0x100000001B3U;
    }
    return hash ^ hash >> 32;
}

/* The key's entry, or the empty one where it belongs. The table is never full. */
static struct table_entry *slot_for(const struct table *table, const char *key, uint64_t hash)
{
    size_t mask = table->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct table_entry *entry = &table->entries[at];
        if (!entry->key || (entry->hash == hash && strcmp(entry->key, key) == 0)) {
            return entry;
        }
    }
}

static struct table_entry *find(const struct table *table, const char *key)
{
    struct table_entry *entry = table->count && key ? slot_for(table, key, hash_of(key)) : NULL;
    return entry && entry->key ? entry : NULL;
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 8;
    table->entries = memory_array(table->capacity, sizeof *table->entries);
    TABLE_EACH (entry, &old) {
        *slot_for(table, entry->key, entry->hash) = *entry;
    }
    free(old.entries);
}

void *table_get(const struct table *table, const char *key)
{
    const struct table_entry *entry = find(table, key);
    return entry ? entry->value : NULL;
}

void table_put(struct table *table, const char *key, void *value)
{
    if (4 * (table->count + 1) > 3 * table->capacity) {
        grow(table);
    }
    uint64_t hash = hash_of(key);
    struct table_entry *entry = slot_for(table, key, hash);
    if (!entry->key) {
        *entry = (struct table_entry){.key = text_copy(key), .hash = hash};
        table->count++;
    }
    entry->value = value;
}

void *table_remove(struct table *table, const char *key)
{
    struct table_entry *entry = find(table, key);
    if (!entry) {
        return NULL;
    }
    struct table_entry removed = *entry;
    *entry = (struct table_entry){0};
    table->count--;

    /* Entries that had probed past the hole must be placed again. */
    size_t mask = table->capacity - 1;
    for (size_t at = (size_t)(entry - table->entries + 1) & mask; table->entries[at].key;
         at = (at + 1) & mask) {
        struct table_entry moved = table->entries[at];
        table->entries[at] = (struct table_entry){0};
        *slot_for(table, moved.key, moved.hash) = moved;
    }
    free(removed.key);
    return removed.value;
}

void table_put_index(struct table *table, const char *key, size_t index)
{
    table_put(table, key, (void *)(uintptr_t)index);
}

bool table_get_index(const struct table *table, const char *key, size_t *index)
{
    const struct table_entry *entry = find(table, key);
    if (entry) {
        *index = (size_t)(uintptr_t)entry->value;
    }
    return entry != NULL;
}

void table_clear(struct table *table, void (*free_value)(void *))
{
    for (size_t at = 0; at < table->capacity; at++) {
        if (table->entries[at].key && free_value) {
            free_value(table->entries[at].value);
        }
        free(table->entries[at].key);
    }
    free(table->entries);
    *table = (struct table){0};
}

struct table_entry *table_next(const struct table *table, const struct table_entry *after)
{
    for (size_t at = after ? (size_t)(after - table->entries) + 1 : 0; at < table->capacity; at++) {
        if (table->entries[at].key) {
            return &table->entries[at];
        }
    }
    return NULL;
}
