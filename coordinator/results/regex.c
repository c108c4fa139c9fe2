#include "coordinator/results/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/memory.h"
#include "coordinator/results/limits.h"

enum {
    HEAP_KIB = 64 << 10,
    BYTES_FOR_A_STEP = 8,
};

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    size_t offset;
    size_t position, steps;
};

/* PCRE2's own limit starts again at each position, so it does not bound a search of a long text.
 * This runs before each item of the expression, and counts the bytes that the last one passed. */
static int count_step(pcre2_callout_block *block, void *context)
{
    struct regex *regex = context;
    size_t now = block->current_position;
    size_t moved = now > regex->position ? now - regex->position : regex->position - now;
    regex->position = now;
    regex->steps += 1 + moved / BYTES_FOR_A_STEP;
    return regex->steps > RESULTS_MAX_PATTERN_STEPS ? PCRE2_ERROR_CALLOUT : 0;
}

struct regex *regex_new(const char *expression, struct error *error)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED,
                                         PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE |
                                             PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT,
                                         &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR why[200];
        pcre2_get_error_message(code, why, sizeof(why));
        error_fill(error, ERROR_INPUT, "'%.300s' is not a regular expression: %s, at byte %zu",
                   expression, (const char *)why, (size_t)offset);
        return NULL;
    }
    struct regex *regex = memory_new(sizeof(*regex));
    regex->code = compiled;
    regex->match = pcre2_match_data_create_from_pattern(compiled, NULL);
    regex->context = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->context) {
        abort();
    }
    pcre2_set_heap_limit(regex->context, HEAP_KIB);
    pcre2_set_callout(regex->context, count_step, regex);
    return regex;
}

void regex_free(struct regex *regex)
{
    if (regex) {
        pcre2_match_context_free(regex->context);
        pcre2_match_data_free(regex->match);
        pcre2_code_free(regex->code);
        free(regex);
    }
}

size_t regex_group_named(const struct regex *regex, const char *name)
{
    int number = pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name);
    return number > 0 ? (size_t)number : 0;
}

static uint32_t count_of(const struct regex *regex, uint32_t what)
{
    uint32_t count = 0;
    pcre2_pattern_info(regex->code, what, &count);
    return count;
}

size_t regex_group_count(const struct regex *regex)
{
    return count_of(regex, PCRE2_INFO_CAPTURECOUNT);
}

bool regex_has_names(const struct regex *regex)
{
    return count_of(regex, PCRE2_INFO_NAMECOUNT) > 0;
}

enum regex_outcome regex_next(struct regex *regex, const struct buffer *text, struct error *error)
{
    int code = pcre2_match(regex->code, (PCRE2_SPTR)buffer_text(text), text->size, regex->offset,
                           PCRE2_NOTEMPTY | PCRE2_NO_UTF_CHECK, regex->match, regex->context);
    if (code == PCRE2_ERROR_NOMATCH) {
        return REGEX_NO_MORE;
    }
    if (code < 0) {
        error_fill(error, ERROR_INPUT,
                   "it takes more than the limit of %d steps or %d MiB to search this text; start "
                   "it with ^, and avoid a repeat inside a repeat",
                   RESULTS_MAX_PATTERN_STEPS, HEAP_KIB >> 10);
        return REGEX_TOO_COSTLY;
    }
    regex->offset = regex_span(regex, 0).end;
    return REGEX_FOUND;
}

struct regex_span regex_span(const struct regex *regex, size_t group)
{
    const PCRE2_SIZE *pair = pcre2_get_ovector_pointer(regex->match) + 2 * group;
    bool took_part = pair[0] != PCRE2_UNSET && pair[0] <= pair[1];
    return took_part ? (struct regex_span){pair[0], pair[1]} : (struct regex_span){0};
}
