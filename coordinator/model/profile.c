#include "coordinator/model/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/model/task.h"

/* No real cost comes near it, and sums of such costs stay finite. */
#define MAX_COST 1e30

static const char *const UNITS[] = {"samples", "ns", "instructions", "bytes"};

void profile_init(struct profile *profile)
{
    *profile = (struct profile){.unit = UNITS[0]};
    *MEMORY_APPEND(profile->calls, profile->call_count, profile->call_capacity) =
        (struct profile_call){0};
}

void profile_clear(struct profile *profile)
{
    for (size_t i = 0; i < profile->function_count; i++) {
        free(profile->functions[i].name);
        free(profile->functions[i].file);
    }
    free(profile->functions);
    free(profile->calls);
    table_clear(&profile->function_numbers, NULL);
    table_clear(&profile->call_numbers, NULL);
    *profile = (struct profile){0};
}

static char *printable_part(const char *text, size_t size)
{
    struct buffer repaired = {0};
    struct buffer printable = {0};
    text_add_repaired(&repaired, text, size);
    text_add_printable(&printable, buffer_text(&repaired), false);
    buffer_clear(&repaired);
    return buffer_release(&printable);
}

size_t profile_function(struct profile *profile, const char *name, const char *file, int64_t line)
{
    name = name && *name ? name : "(anonymous)";
    file = file && *file ? file : NULL;
    const char *base = file ? file : "";
    for (const char *at = base; *at; at++) {
        base = *at == '/' || *at == '\\' ? at + 1 : base;
    }
    char key[2 * PROFILE_MAX_NAME_BYTES + 2];
    snprintf(key, sizeof key, "%.*s\n%.*s", PROFILE_MAX_NAME_BYTES, name, PROFILE_MAX_NAME_BYTES,
             base);
    size_t number = profile->function_count;
    if (table_get_index(&profile->function_numbers, key, &number)) {
        return number;
    }
    if (number == PROFILE_MAX_CALLS) {
        return number - 1;
    }
    table_put_index(&profile->function_numbers, key, number);
    size_t file_size = file ? strlen(file) : 0;
    size_t cut = file_size > PROFILE_MAX_NAME_BYTES ? file_size - PROFILE_MAX_NAME_BYTES : 0;
    *MEMORY_APPEND(profile->functions, profile->function_count, profile->function_capacity) =
        (struct profile_function){printable_part(name, strnlen(name, PROFILE_MAX_NAME_BYTES)),
                                  file ? printable_part(file + cut, file_size - cut) : NULL,
                                  line > 0 ? line : 0};
    return number;
}

size_t profile_call(struct profile *profile, size_t caller, size_t function)
{
    size_t depth = profile->calls[caller].depth + 1;
    /* Direct recursion would otherwise make a call for each of its depths. */
    if (depth > PROFILE_MAX_DEPTH ||
        (caller != PROFILE_ROOT && profile->calls[caller].function == function)) {
        return caller;
    }
    char key[48];
    snprintf(key, sizeof key, "%zx %zx", caller, function);
    size_t number = profile->call_count;
    if (table_get_index(&profile->call_numbers, key, &number)) {
        return number;
    }
    if (number == PROFILE_MAX_CALLS) {
        return caller;
    }
    table_put_index(&profile->call_numbers, key, number);
    *MEMORY_APPEND(profile->calls, profile->call_count, profile->call_capacity) =
        (struct profile_call){caller, function, depth, 0};
    return number;
}

void profile_charge(struct profile *profile, size_t call, double cost)
{
    profile->calls[call].cost += cost > 0 && cost < MAX_COST ? cost : 0;
}

void profile_scale(struct profile *profile, double factor)
{
    for (size_t i = 0; i < profile->call_count; i++) {
        profile->calls[i].cost *= factor;
    }
}

double profile_total(const struct profile *profile)
{
    double total = 0;
    for (size_t i = 0; i < profile->call_count; i++) {
        total += profile->calls[i].cost;
    }
    return total;
}

/* Each call's cost with its callees'. The caller frees it. */
static double *profile_inclusive(const struct profile *profile)
{
    double *costs = memory_array(profile->call_count, sizeof *costs);
    for (size_t i = profile->call_count; i-- > 0;) {
        costs[i] += profile->calls[i].cost;
        costs[profile->calls[i].caller] += i == PROFILE_ROOT ? 0 : costs[i];
    }
    return costs;
}

static int descending(const void *left, const void *right)
{
    double one = *(const double *)left;
    double other = *(const double *)right;
    return (one < other) - (one > other);
}

/* What a cost must exceed to be among the PROFILE_KEPT_CALLS largest. */
static double threshold_of(const double *costs, size_t count)
{
    if (count <= PROFILE_KEPT_CALLS) {
        return 0;
    }
    double *sorted = memory_copy(costs, count * sizeof *costs);
    qsort(sorted, count, sizeof *sorted, descending);
    double threshold = sorted[PROFILE_KEPT_CALLS];
    free(sorted);
    return threshold;
}

static size_t copy_call(struct profile *to, size_t caller, const struct profile_function *function)
{
    return profile_call(to, caller,
                        profile_function(to, function->name, function->file, function->line));
}

static void prune(const struct profile *profile, struct profile *kept)
{
    double *inclusive = profile_inclusive(profile);
    double *loose = memory_array(profile->function_count + 1, sizeof *loose);
    size_t *numbers = memory_array(profile->call_count, sizeof *numbers);
    double least = threshold_of(inclusive, profile->call_count);
    profile_charge(kept, PROFILE_ROOT, profile->calls[PROFILE_ROOT].cost);
    for (size_t i = 1; i < profile->call_count; i++) {
        const struct profile_call *call = &profile->calls[i];
        if (inclusive[i] > least) {
            numbers[i] =
                copy_call(kept, numbers[call->caller], &profile->functions[call->function]);
            profile_charge(kept, numbers[i], call->cost);
        } else {
            loose[call->function] += call->cost;
        }
    }
    least = threshold_of(loose, profile->function_count);
    for (size_t i = 0; i < profile->function_count; i++) {
        size_t call =
            loose[i] > least ? copy_call(kept, PROFILE_ROOT, &profile->functions[i]) : PROFILE_ROOT;
        profile_charge(kept, call, loose[i]);
    }
    free(numbers);
    free(loose);
    free(inclusive);
}

/* Functions are [name, file, line], and calls [caller, function, cost], the root first. */
struct doc *profile_encode(const struct profile *profile)
{
    struct profile kept;
    profile_init(&kept);
    prune(profile, &kept);
    struct doc *stored = doc_new_map();
    doc_set_text(stored, "unit", profile->unit);
    doc_set_number(stored, "samples", profile->samples);
    struct doc *functions = doc_set_list(stored, "functions");
    for (size_t i = 0; i < kept.function_count; i++) {
        struct doc *row = doc_new_list();
        doc_add_text(row, kept.functions[i].name);
        doc_add_text(row, kept.functions[i].file);
        doc_add_take(row, doc_new_integer(kept.functions[i].line));
        doc_add_take(functions, row);
    }
    struct doc *calls = doc_set_list(stored, "calls");
    for (size_t i = 0; i < kept.call_count; i++) {
        struct doc *row = doc_new_list();
        doc_add_take(row, doc_new_integer((int64_t)kept.calls[i].caller));
        doc_add_take(row, doc_new_integer((int64_t)kept.calls[i].function));
        doc_add_take(row, doc_new_number(kept.calls[i].cost));
        doc_add_take(calls, row);
    }
    profile_clear(&kept);
    return stored;
}

void profile_decode(struct profile *profile, const struct doc *stored)
{
    const struct doc *calls = doc_get(stored, "calls");
    size_t *numbers = memory_array(doc_count(calls) + 1, sizeof *numbers);
    profile->unit = UNITS[codec_find(UNITS, COUNT_OF(UNITS), doc_text(stored, "unit"), 0)];
    profile->samples += doc_number(stored, "samples", 0);
    DOC_EACH (call, calls) {
        size_t caller = (size_t)doc_as_integer(doc_at(call, 0), 0);
        const struct doc *row =
            doc_at(doc_get(stored, "functions"), (size_t)doc_as_integer(doc_at(call, 1), 0));
        if (caller < call_index) {
            size_t function =
                profile_function(profile, doc_as_text(doc_at(row, 0)), doc_as_text(doc_at(row, 1)),
                                 doc_as_integer(doc_at(row, 2), 0));
            numbers[call_index] = profile_call(profile, numbers[caller], function);
        }
        profile_charge(profile, numbers[call_index], doc_as_number(doc_at(call, 2), 0));
    }
    free(numbers);
}

static void write_stack(const struct profile *profile, size_t call, struct buffer *out)
{
    if (profile->calls[call].depth > 1) {
        write_stack(profile, profile->calls[call].caller, out);
        buffer_add_char(out, ';');
    }
    for (const char *at = profile->functions[profile->calls[call].function].name; *at; at++) {
        buffer_add(out, *at == ';' ? "," : at, 1);
    }
}

void profile_write_folded(const struct profile *profile, size_t limit_bytes, struct buffer *out)
{
    for (size_t i = 1; i < profile->call_count && out->size < limit_bytes; i++) {
        if (profile->calls[i].cost > 0) {
            write_stack(profile, i, out);
            buffer_format(out, " %.0f\n", ceil(profile->calls[i].cost));
        }
    }
}
