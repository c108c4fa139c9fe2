#include "coordinator/jobs/effect.h"

#include <string.h>

#include "common/text.h"
#include "coordinator/report/format.h"

struct doc *effect_new_heading(const struct series *series)
{
    struct doc *effect = doc_new_map();
    doc_set_text(effect, "benchmark", series->name);
    doc_set_text(effect, "metric", series->metric);
    doc_set_text(effect, "unit", series->unit);
    doc_set_text(effect, "better", series->higher_is_better ? "higher" : "lower");
    return effect;
}

struct doc *effect_new(const struct series *series, struct compare_effect numbers)
{
    struct doc *effect = effect_new_heading(series);
    doc_set_number(effect, "before", numbers.before);
    doc_set_number(effect, "after", numbers.after);
    doc_set_number(effect, "ratio", numbers.ratio);
    doc_set_number(effect, "ratio_low", numbers.ratio_low);
    doc_set_number(effect, "ratio_high", numbers.ratio_high);
    doc_set_text(effect, "change", compare_change_name(numbers.change));
    doc_set_integer(effect, "launches", (int64_t)numbers.launches);
    return effect;
}

struct doc *effect_new_searched(const struct catalog *catalog, const struct search_effect *effect)
{
    static const enum compare_change CHANGES[] = {
        [SEARCH_CHANGE_REGRESSION] = COMPARE_REGRESSION,
        [SEARCH_CHANGE_IMPROVEMENT] = COMPARE_IMPROVEMENT,
        [SEARCH_CHANGE_SAME] = COMPARE_SAME,
        [SEARCH_CHANGE_UNCLEAR] = COMPARE_UNCLEAR,
        [SEARCH_CHANGE_MISSING] = COMPARE_MISSING,
    };
    struct compare_effect numbers = {
        .before = effect->before,
        .after = effect->after,
        .ratio = effect->ratio,
        .ratio_low = effect->ratio_low,
        .ratio_high = effect->ratio_high,
        .change = CHANGES[effect->change],
        .launches = effect->before_count + effect->after_count,
    };
    struct doc *entry = effect_new(&catalog->series[effect->series], numbers);
    if (effect->slow_before > 0 || effect->slow_after > 0) {
        doc_set_number(entry, "slow_before", effect->slow_before);
        doc_set_number(entry, "slow_after", effect->slow_after);
    }
    return entry;
}

char *effect_phrase(const struct series *series, double ratio, bool worse)
{
    struct label change = format_change(ratio);
    const char *size = change.text + strspn(change.text, "+-");
    const char *gap = *size ? " " : "";
    if (text_equal(series->metric, "time")) {
        return text_format("%s%s%s", size, gap, worse ? "slower" : "faster");
    }
    return text_format("%s%s%s in %s", size, gap, worse ? "worse" : "better", series->metric);
}
