#include "coordinator/jobs/bisect_command.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* Flags of the comparison that the search sets anew, or does not take. */
static const struct {
    const char *name;
    bool has_value;
} DROPPED[] = {
    {"--benchmark", true}, {"--metric", true}, {"--pool", true},
    {"--budget", true},    {"--as", true},     {"--fail-on-regression", false},
};

/* How many words to leave out, from this one on. */
static size_t count_dropped(const char *word)
{
    size_t name_size = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(DROPPED); i++) {
        if (strlen(DROPPED[i].name) == name_size && text_starts(word, DROPPED[i].name)) {
            return DROPPED[i].has_value && !word[name_size] ? 2 : 1;
        }
    }
    return 0;
}

static void add_flags(struct doc *stem, const struct doc *command)
{
    bool among_flags = false;
    for (size_t i = 0; doc_as_text(doc_at(command, i));) {
        const char *word = doc_as_text(doc_at(command, i));
        among_flags |= text_starts(word, "--");
        size_t dropped = count_dropped(word);
        if (among_flags && dropped == 0) {
            doc_add_text(stem, word);
        }
        i += dropped ? dropped : 1;
    }
}

static bool descends(struct history *history, const char *older, const char *newer)
{
    struct search_line line;
    return history_range(history, (struct history_ends){older, newer, older, newer}, &line,
                         &(struct error){0});
}

struct doc *bisect_command_stem(struct turn *turn)
{
    const char *before = turn->pools->baseline->commit.hex;
    const char *after = turn->pools->compare->commit.hex;
    bool forwards = descends(turn->history, before, after);
    if (!forwards && (text_equal(before, after) || descends(turn->history, after, before))) {
        return NULL;
    }
    struct doc *stem = doc_new_list();
    doc_add_text(stem, "culprit");
    doc_add_text(stem, "bisect");
    char *range = text_format("%.12s%s%.12s", before, forwards ? ".." : "...", after);
    doc_add_text(stem, range);
    free(range);
    add_flags(stem, doc_get(turn->request, "command"));
    return stem;
}

static void add_flag(struct doc *words, const char *flag, const char *value)
{
    doc_add_text(words, flag);
    doc_add_text(words, value);
}

char *bisect_command_line(const struct doc *stem, const struct turn *turn,
                          const struct measurements *measurements, const struct series *series)
{
    struct doc *words = doc_copy_shallow(stem);
    if (doc_has_text(doc_get(turn->request, "command"), "--pool")) {
        add_flag(words, "--pool", measurements->pool);
    }
    if (!measurements->catalog.metered) {
        add_flag(words, "--benchmark", series->name);
    }
    if (!series->main) {
        add_flag(words, "--metric", series->metric);
    }
    char *line = format_command(words);
    doc_free(words);
    return line;
}
