#include "coordinator/results/format.h"

#include <pthread.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/results.h"
#include "coordinator/results/units.h"

static const struct format *const FORMATS[] = {
    &FORMAT_BENCHMARKDOTNET,
    &FORMAT_PERFLAB,
    &FORMAT_JMH,
    &FORMAT_GOOGLE_BENCHMARK,
    &FORMAT_GO,
    &FORMAT_HYPERFINE,
    &FORMAT_PYTEST_BENCHMARK,
    &FORMAT_CRITERION,
    &FORMAT_LIBTEST,
    &FORMAT_LIT,
    &FORMAT_PYPERF,
    &FORMAT_VITEST,
    &FORMAT_BENCHMARKJS,
    &FORMAT_CATCH2,
    &FORMAT_CUSTOM_JSON,
    &FORMAT_LINES,
    &FORMAT_PATTERN,
};

static const char *names[METER_KIND_COUNT - METER_WALL + COUNT_OF(FORMATS) + 1];

static void list_names(void)
{
    size_t count = 0;
    for (enum meter_kind kind = METER_WALL; kind < METER_KIND_COUNT; kind++) {
        names[count++] = METERS[kind].format;
    }
    for (size_t at = 0; at < COUNT_OF(FORMATS); at++) {
        names[count++] = FORMATS[at]->name;
    }
}

const char *const *results_format_names(size_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_names);
    if (count) {
        *count = COUNT_OF(names) - 1;
    }
    return names;
}

enum meter_kind results_meter(const struct doc *recipe)
{
    return meter_kind_of(doc_text(recipe, "format"));
}

bool results_format_survives_failures(const char *format)
{
    return format_named(format) && format_named(format)->survives_failures;
}

double results_unit_factor(const char *from, const char *to)
{
    return unit_factor(from ? from : "", to ? to : "");
}

const struct format *format_named(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(FORMATS); at++) {
        if (text_equal(name, FORMATS[at]->name)) {
            return FORMATS[at];
        }
    }
    return NULL;
}

static bool holds(const char *bytes, size_t size, const char *piece)
{
    return size > 0 && memmem(bytes, size, piece, strlen(piece)) != NULL;
}

bool sign_shows(struct sign sign, const char *bytes, size_t size)
{
    return holds(bytes, size, sign.first) && holds(bytes, size, sign.second);
}

bool format_shows_signs(const struct format *format, const char *bytes, size_t size)
{
    for (size_t at = 0; at < FORMAT_MAX_SIGNS && format->signs[at].first; at++) {
        if (sign_shows(format->signs[at], bytes, size)) {
            return true;
        }
    }
    return false;
}

size_t format_size_without_variant(const char *name)
{
    const char *bracket = strrchr(name, '[');
    bool has_variant = bracket && bracket > name + 1 && bracket[-1] == ' ' && text_ends(name, "]");
    return has_variant ? (size_t)(bracket - 1 - name) : strlen(name);
}

void format_filter_with_variants(const struct wanted *wanted, size_t count, struct buffer *out)
{
    struct wanted *both = memory_array(2 * count + 1, sizeof(*both));
    for (size_t at = 0; at < count; at++) {
        const char *name = wanted[at].name;
        both[2 * at] = both[2 * at + 1] = wanted[at];
        both[2 * at + 1].name = text_copy_part(name, format_size_without_variant(name));
    }
    filter_regex(both, 2 * count, out);
    for (size_t at = 0; at < count; at++) {
        free(both[2 * at + 1].name);
    }
    free(both);
}

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(FORMATS) ? FORMATS[index] : NULL;
}
