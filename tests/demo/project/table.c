#include "table.h"

#include <stdio.h>
#include <string.h>

enum {
    SLOTS = 8192,
    WORD_BYTES = 16
};

static struct {
    char word[WORD_BYTES];
    long count;
} slots[SLOTS];

static unsigned hash(const char *word)
{
    unsigned mixed = 0;
    for (; *word; word++) {
        mixed = mixed * 131 + (unsigned char)*word;
    }
    return mixed;
}

long table_count(const char *word)
{
    unsigned at = hash(word) % SLOTS;
    while (slots[at].count > 0 && strcmp(slots[at].word, word) != 0) {
        at = (at + 1) % SLOTS;
    }
    if (slots[at].count == 0) {
        snprintf(slots[at].word, WORD_BYTES, "%s", word);
    }
    return ++slots[at].count;
}
