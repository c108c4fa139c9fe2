/* pprof's protocol buffer, as in proto/profile.proto of google/pprof. Only a few of its fields are
 * needed, so they are read in place. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/profiles/profiles.h"

/* The numbers of the fields, by message. */
enum {
    OF_SAMPLE_TYPE = 1,
    OF_SAMPLE = 2,
    OF_LOCATION = 4,
    OF_FUNCTION = 5,
    OF_STRING = 6,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    LOCATION_ID = 1,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_LINE = 5,
};

enum {
    MAX_ENTRIES = 2000000, /* Of strings, functions and locations together. */
    MAX_INLINED = 64,      /* Functions at one location. */
    MAX_VALUES = 16,
};

struct bytes {
    const unsigned char *at, *end;
};

struct field {
    uint64_t number;
    uint64_t value;     /* Of a varint. */
    struct bytes inner; /* Of a field with a length; `at` is NULL for any other. */
};

static bool read_varint(struct bytes *bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
        *value |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80) {
            return true;
        }
    }
    return false;
}

/* False at the end, or at damage, which leaves `bytes` short of its end. */
static bool read_field(struct bytes *bytes, struct field *field)
{
    struct bytes rest = *bytes;
    uint64_t key = 0;
    if (!read_varint(&rest, &key)) {
        return false;
    }
    *field = (struct field){.number = key >> 3};
    uint64_t type = key & 7;
    uint64_t size = type == 1 ? 8 : type == 5 ? 4 : 0;
    bool sound = size > 0 || (type == 0 && read_varint(&rest, &field->value)) ||
                 (type == 2 && read_varint(&rest, &size));
    if (!sound || size > (uint64_t)(rest.end - rest.at)) {
        return false;
    }
    if (type == 2) {
        field->inner = (struct bytes){rest.at, rest.at + size};
    }
    bytes->at = rest.at + size;
    return true;
}

/* Reads the first `limit` values of a repeated number, whether or not it is packed. */
static size_t read_numbers(struct bytes message, uint64_t number, uint64_t *values, size_t limit)
{
    size_t count = 0;
    for (struct field field; count < limit && read_field(&message, &field);) {
        if (field.number == number && !field.inner.at) {
            values[count++] = field.value;
        }
        while (field.number == number && count < limit &&
               read_varint(&field.inner, &values[count])) {
            count++;
        }
    }
    return count;
}

static uint64_t number_in(struct bytes message, uint64_t number)
{
    uint64_t value = 0;
    return read_numbers(message, number, &value, 1) ? value : 0;
}

struct location {
    size_t count;
    size_t functions[]; /* Innermost first. */
};

struct pprof {
    struct profile *profile;
    struct bytes *strings;
    size_t string_count, string_capacity;
    struct table functions, locations; /* By id. */
    size_t value_count;
    bool counts_samples; /* In its first value. */
};

static const char *key_of(char key[24], uint64_t id)
{
    snprintf(key, 24, "%" PRIx64, id);
    return key;
}

/* The caller frees it. */
static char *string_in(const struct pprof *pprof, struct bytes message, uint64_t number)
{
    uint64_t index = number_in(message, number);
    if (index >= pprof->string_count) {
        return text_copy("");
    }
    size_t size = (size_t)(pprof->strings[index].end - pprof->strings[index].at);
    return text_copy_part((const char *)pprof->strings[index].at, size < 4096 ? size : 4096);
}

static void take_string(struct pprof *pprof, struct bytes string)
{
    *MEMORY_APPEND(pprof->strings, pprof->string_count, pprof->string_capacity) = string;
}

/* Like pprof itself, this reads the last of a sample's values. */
static void take_sample_type(struct pprof *pprof, struct bytes type)
{
    char *unit = string_in(pprof, type, TYPE_UNIT);
    pprof->counts_samples |= pprof->value_count++ == 0 && text_equal(unit, "count");
    pprof->profile->unit = text_equal(unit, "nanoseconds") ? "ns"
                           : text_equal(unit, "bytes")     ? "bytes"
                                                           : "samples";
    free(unit);
}

static void take_function(struct pprof *pprof, struct bytes function)
{
    char key[24];
    char *name = string_in(pprof, function, FUNCTION_NAME);
    char *file = string_in(pprof, function, FUNCTION_FILE);
    int64_t line = (int64_t)(number_in(function, FUNCTION_LINE) & INT32_MAX);
    table_put_index(&pprof->functions, key_of(key, number_in(function, FUNCTION_ID)),
                    profile_function(pprof->profile, name, file, line));
    free(file);
    free(name);
}

static void take_location(struct pprof *pprof, struct bytes message)
{
    char key[24];
    size_t functions[MAX_INLINED];
    size_t count = 0;
    struct bytes rest = message;
    for (struct field field; count < MAX_INLINED && read_field(&rest, &field);) {
        count +=
            field.number == LOCATION_LINE &&
            table_get_index(&pprof->functions, key_of(key, number_in(field.inner, LINE_FUNCTION)),
                            &functions[count]);
    }
    struct location *location = memory_new(sizeof *location + count * sizeof *functions);
    location->count = count;
    memcpy(location->functions, functions, count * sizeof *functions);
    free(table_remove(&pprof->locations, key_of(key, number_in(message, LOCATION_ID))));
    table_put(&pprof->locations, key, location);
}

static void take_sample(struct pprof *pprof, struct bytes sample)
{
    char key[24];
    uint64_t ids[PROFILE_MAX_DEPTH];
    uint64_t values[MAX_VALUES];
    size_t value_count = read_numbers(sample, SAMPLE_VALUES, values, MAX_VALUES);
    if (value_count == 0) {
        return;
    }
    size_t frames[PROFILE_MAX_DEPTH];
    size_t depth = 0;
    size_t id_count = read_numbers(sample, SAMPLE_LOCATIONS, ids, COUNT_OF(ids));
    for (size_t i = 0; i < id_count && depth < PROFILE_MAX_DEPTH; i++) {
        const struct location *location = table_get(&pprof->locations, key_of(key, ids[i]));
        for (size_t k = 0; location && k < location->count && depth < PROFILE_MAX_DEPTH; k++) {
            frames[depth++] = location->functions[k];
        }
    }
    size_t call = PROFILE_ROOT;
    while (depth > 0) {
        call = profile_call(pprof->profile, call, frames[--depth]);
    }
    profile_charge(pprof->profile, call, (double)(int64_t)values[value_count - 1]);
    pprof->profile->samples += pprof->counts_samples ? (double)(values[0] & UINT32_MAX) : 1;
}

bool profiles_read_pprof(struct profile *profile, const char *bytes, size_t size,
                         struct error *error)
{
    /* The fields come in any order, and each kind refers to those before it here. */
    static const struct {
        uint64_t number;
        void (*take)(struct pprof *pprof, struct bytes message);
    } PASSES[] = {
        {OF_STRING, take_string},     {OF_SAMPLE_TYPE, take_sample_type},
        {OF_FUNCTION, take_function}, {OF_LOCATION, take_location},
        {OF_SAMPLE, take_sample},
    };
    struct pprof pprof = {.profile = profile};
    size_t entries = 0;
    bool ok = true;
    for (size_t pass = 0; ok && pass < COUNT_OF(PASSES); pass++) {
        struct bytes rest = {(const unsigned char *)bytes, (const unsigned char *)bytes + size};
        for (struct field field; entries <= MAX_ENTRIES && read_field(&rest, &field);) {
            if (field.number == PASSES[pass].number && field.inner.at) {
                PASSES[pass].take(&pprof, field.inner);
                entries += field.number != OF_SAMPLE;
            }
        }
        ok = rest.at == rest.end ||
             error_set(error, ERROR_INPUT,
                       "it is a pprof file that is cut short, or has over %d names and places",
                       MAX_ENTRIES);
    }
    free(pprof.strings);
    table_clear(&pprof.functions, NULL);
    table_clear(&pprof.locations, free);
    return ok;
}
