#include "coordinator/report/sections.h"

#include <stdlib.h>

#include "common/table.h"
#include "coordinator/report/rows.h"

/* From each series to how many culprits changed it. */
static struct table count_steps(const struct doc *culprits)
{
    struct table steps = {0};
    DOC_EACH (culprit, culprits) {
        DOC_EACH (effect, doc_get(culprit, "effects")) {
            char *key = rows_key(effect);
            size_t count = 0;
            table_get_index(&steps, key, &count);
            table_put_index(&steps, key, count + !doc_text_is(effect, "change", "same"));
            free(key);
        }
    }
    return steps;
}

enum section {
    SECTION_NET,
    SECTION_UNTRACED,
    SECTION_STEADY,
    SECTION_COUNT,
};

/* SECTION_COUNT for a benchmark whose one culprit tells all. */
static enum section section_of(const struct doc *job, const struct doc *effect,
                               const struct table *steps)
{
    char *key = rows_key(effect);
    size_t count = 0;
    table_get_index(steps, key, &count);
    free(key);
    if (count > 0) {
        return count > 1 ? SECTION_NET : SECTION_COUNT;
    }
    bool improvements = doc_flag(doc_get(job, "options"), "improvements");
    bool steady = doc_text_is(effect, "change", "same") ||
                  doc_text_is(effect, "change", improvements ? "regression" : "improvement") ||
                  doc_text_is(job, "status", "not-reproduced");
    return steady ? SECTION_STEADY : SECTION_UNTRACED;
}

static void add_section(struct doc *sections, const char *heading, const struct doc *effects)
{
    if (doc_at(effects, 0)) {
        struct doc *section = doc_add_map(sections);
        doc_set_text(section, "heading", heading);
        doc_set_take(section, "table", rows_table(effects));
    }
}

static void add_untold(struct doc *sections, const struct doc *job)
{
    const struct doc *options = doc_get(job, "options");
    bool reported = doc_get(options, "claims") || doc_get(options, "expect") ||
                    doc_get(doc_at(doc_get(job, "benchmarks"), 0), "alert_ratio");
    const char *steady = doc_flag(options, "improvements") ? "No better" : "No worse";
    const char *const headings[] = {
        [SECTION_NET] = "Net change over the whole range",
        [SECTION_UNTRACED] = "Not traced to a commit",
        [SECTION_STEADY] = reported ? "Not reproduced" : steady,
    };
    struct table steps = count_steps(doc_get(job, "culprits"));
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        struct doc *effects = doc_new_list();
        DOC_EACH (effect, doc_get(job, "benchmarks")) {
            if (section_of(job, effect, &steps) == section) {
                doc_add(effects, effect);
            }
        }
        add_section(sections, headings[section], effects);
        doc_free(effects);
    }
    table_clear(&steps, NULL);
}

/* One launch at each end settles nothing, so `unclear` would stand on every row. */
static void add_readings(struct doc *sections, const struct doc *effects)
{
    struct doc *readings = doc_new_list();
    DOC_EACH (effect, effects) {
        struct doc *reading = doc_add_map(readings);
        doc_update(reading, effect);
        if (doc_text_is(reading, "change", "unclear")) {
            doc_remove(reading, "change");
        }
    }
    add_section(sections, "Read at each end", readings);
    doc_free(readings);
}

struct doc *sections_of(const struct doc *job)
{
    struct doc *sections = doc_new_list();
    if (doc_text_is(job, "kind", "check")) {
        add_readings(sections, doc_get(job, "benchmarks"));
    } else if (doc_at(doc_get(job, "culprits"), 0)) {
        add_untold(sections, job);
    } else if (!doc_get(job, "effects")) {
        add_section(sections, "Over the whole range", doc_get(job, "benchmarks"));
    }
    return sections;
}
