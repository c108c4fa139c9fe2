#include "coordinator/web/reword.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/flags/groups.h"
#include "coordinator/web/form.h"

static const char FLAG_LETTERS[] = "abcdefghijklmnopqrstuvwxyz-";

/* `value` may be NULL. Adds nothing and gives false for a flag that is not ours, such as a
 * harness's or git's. */
static bool add_flag(const char *name, const char *value, struct buffer *out)
{
    const char *label = form_label_of_flag(name);
    if (label) {
        buffer_format(out, "“%s”%s%s", label, value ? " set to " : "", value ? value : "");
        return true;
    }
    for (const struct flag *flag = RECIPE_FLAGS.flags; flag->name; flag++) {
        if (text_equal(flag->name, name)) {
            bool starts_sentence = out->size == 0 || text_ends(buffer_text(out), ". ");
            char *key = flag_key(flag);
            buffer_format(out, "%s recipe's `%s%s%s`", starts_sentence ? "The" : "the", key,
                          value ? ": " : "", value ? value : "");
            free(key);
            return true;
        }
    }
    return false;
}

/* `code` is what stood between two backticks. */
static bool add_code(char *code, struct buffer *out)
{
    if (text_starts(code, "culprit resume ")) {
        const char *budget = strstr(code, " --budget ");
        buffer_add_text(out, budget ? "“Resume” with " : "“Resume”");
        return !budget || add_flag("budget", budget + strlen(" --budget "), out);
    }
    if (text_starts(code, "culprit compare ")) {
        buffer_add_text(out, "“Compare” under “What to do”");
        return true;
    }
    char *value = code;
    const char *first = strsep(&value, " ");
    return text_starts(first, "--") && add_flag(first + 2, value, out);
}

/* Gives how many bytes of the text it has dealt with. */
static size_t add_next(const char *text, struct buffer *out)
{
    const char *close = *text == '`' ? strchr(text + 1, '`') : NULL;
    size_t size = 1;
    bool reworded = false;
    if (close) {
        size = (size_t)(close - text) + 1;
        char *code = text_copy_part(text + 1, size - 2);
        reworded = add_code(code, out);
        free(code);
    } else if (text_starts(text, "--") &&
               (out->size == 0 || strchr(" (", out->bytes[out->size - 1]))) {
        size = strspn(text, FLAG_LETTERS);
        char *name = text_copy_part(text + 2, size - 2);
        reworded = strchr(" .,;:)", text[size]) && add_flag(name, NULL, out);
        free(name);
    }
    if (!reworded) {
        buffer_add(out, text, size);
    }
    return size;
}

char *reword_text(const char *text)
{
    struct buffer out = {0};
    while (*text) {
        text += add_next(text, &out);
    }
    return buffer_release(&out);
}

static void reword_member(struct doc *map, const char *key)
{
    if (doc_text(map, key)) {
        char *text = reword_text(doc_text(map, key));
        doc_set_text(map, key, text);
        free(text);
    }
}

struct doc *reword_job(const struct doc *job)
{
    struct doc *copy = doc_copy_shallow(job);
    struct doc *advice = doc_set_list(copy, "advice");
    DOC_EACH (sentence, doc_get(job, "advice")) {
        char *text = reword_text(doc_as_text(sentence) ? doc_as_text(sentence) : "");
        doc_add_text(advice, text);
        free(text);
    }
    /* Other verdicts quote benchmarks and commits, which may well be named after a flag. */
    if (doc_text_is(job, "status", "failed")) {
        reword_member(copy, "verdict");
    }
    if (doc_get(job, "error")) {
        doc_set_take(copy, "error", doc_copy_shallow(doc_get(job, "error")));
        reword_member(doc_get(copy, "error"), "message");
    }
    struct doc *culprits = doc_set_list(copy, "culprits");
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        doc_add_take(culprits, doc_copy_shallow(culprit));
        reword_member(doc_at(culprits, culprit_index), "explanation");
    }
    return copy;
}
