bench: bench.c table.c table.h stop_words.inc messages.inc
	$(CC) -O2 -o $@ bench.c table.c
