#include "coordinator/model/traits.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"

bool traits_check(const struct doc *traits, struct error *error)
{
    static const char *const NEEDED[] = {"os", "arch", "toolchain"};
    for (size_t at = 0; at < COUNT_OF(NEEDED); at++) {
        if (!doc_text(traits, NEEDED[at])) {
            return error_set(error, ERROR_INPUT, "the agent's traits lack `%s`", NEEDED[at]);
        }
    }
    char *json = doc_to_json(traits, DOC_COMPACT);
    bool fits = strlen(json) <= TRAITS_MAX_BYTES;
    free(json);
    return fits || error_set(error, ERROR_INPUT, "the agent's traits are larger than %d KiB",
                             TRAITS_MAX_BYTES >> 10);
}

void traits_set(struct traits *traits, const struct doc *stored)
{
    doc_free(traits->stored);
    free(traits->platform);
    *traits = (struct traits){0};
    if (!stored) {
        return;
    }
    struct doc *hardware = doc_new_map();
    doc_update_only(hardware, stored, (const char *const[]){"cpu", "features", "cores", NULL});
    *traits = (struct traits){
        .os = doc_text(stored, "os"),
        .toolchain = doc_text(stored, "toolchain"),
        .host = doc_text(stored, "host"),
        .version = doc_text(stored, "version"),
        .platform = text_format("%s-%s", doc_text(stored, "os"), doc_text(stored, "arch")),
        .hardware = hash_doc(hardware),
        .joins_filters = doc_has_text(doc_get(stored, "abilities"), "filters"),
        .profiles = doc_has_text(doc_get(stored, "abilities"), "profiles"),
        .has_steps = doc_has_text(doc_get(stored, "abilities"), "steps"),
        .stored = doc_share(stored),
    };
    doc_free(hardware);
}

/* People write AVX-512 as well as avx512. */
static bool same_feature(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "-_");
        right += strspn(right, "-_");
        if (!*left || strncasecmp(left, right, 1) != 0) {
            return !*left && !*right;
        }
    }
}

static bool has_feature(const struct doc *traits, const char *wanted)
{
    DOC_EACH (feature, doc_get(traits, "features")) {
        if (doc_as_text(feature) && same_feature(doc_as_text(feature), wanted)) {
            return true;
        }
    }
    return false;
}

char *traits_lacking(const struct doc *traits, const struct doc *required)
{
    static const char *const EXACT[] = {"os", "arch"};
    for (size_t at = 0; at < COUNT_OF(EXACT); at++) {
        const char *wanted = doc_text(required, EXACT[at]);
        if (wanted && !doc_text_is(traits, EXACT[at], wanted)) {
            return text_format("its pool requires %s, and it is %s", wanted,
                               doc_text_or(traits, EXACT[at], "unknown"));
        }
    }
    const char *pattern = doc_text(required, "cpu");
    const char *cpu = doc_text_or(traits, "cpu", "");
    if (pattern && !strcasestr(cpu, pattern) && !text_glob(pattern, cpu)) {
        return text_format("its pool requires the CPU '%s', and it has '%s'", pattern, cpu);
    }
    DOC_EACH (feature, doc_get(required, "features")) {
        if (!has_feature(traits, doc_as_text(feature))) {
            return text_format("its pool requires %s, which its CPU lacks", doc_as_text(feature));
        }
    }
    int64_t cores = doc_integer(traits, "cores", 0);
    if (cores < doc_integer(required, "min_cores", 0)) {
        return text_format("its pool requires %" PRId64 " cores, and it has %" PRId64,
                           doc_integer(required, "min_cores", 0), cores);
    }
    return NULL;
}
