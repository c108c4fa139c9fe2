/* Counts the words of a made-up text. */
#include <stdio.h>

#include "table.h"

enum {
    VOCABULARY = 1000,
    LETTERS = 5,
    TEXT_WORDS = 2000000
};

static const char *const STOP_WORDS[] = {
#include "stop_words.inc"
};

static const char *const MESSAGES[] = {
#include "messages.inc"
};

static unsigned next_random(void)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return state >> 16;
}

int main(int argc, char **argv)
{
    static char words[VOCABULARY][LETTERS + 1];
    for (int i = 0; i < VOCABULARY * LETTERS; i++) {
        words[i / LETTERS][i % LETTERS] = (char)('a' + next_random() % 26);
    }
    long most = 0;
    for (int i = 0; i < TEXT_WORDS; i++) {
        long count = table_count(words[next_random() % VOCABULARY]);
        most = count > most ? count : most;
    }
    printf("%s %s %ld (%s)\n", argv[0], MESSAGES[argc - 1], most, STOP_WORDS[argc - 1]);
    return 0;
}
