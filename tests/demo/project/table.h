/* Counts how often each word occurs. */
#ifndef TABLE_H
#define TABLE_H

/* Gives the word's new count. */
long table_count(const char *word);

#endif
