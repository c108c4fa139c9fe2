/* The formats that an agent measures itself, as opposed to those that a harness writes. */
#ifndef COMMON_METERS_H
#define COMMON_METERS_H

enum meter_kind {
    METER_NONE, /* A harness measures. */
    METER_WALL,
    METER_CPU,
    METER_MEMORY,
    METER_INSTRUCTIONS,
    METER_PASS, /* 1 for a command that fails, and 0 for one that passes. */
    METER_SIZE, /* Of the artifacts. Nothing is run. */
    METER_BUILD_TIME,
    METER_KIND_COUNT,
};

struct meter_terms {
    const char *format; /* As recipes and task messages name it. */
    const char *metric, *unit;
    const char *subject; /* What a sentence calls the thing that was measured. */
};

/* All of METER_NONE's are NULL. */
extern const struct meter_terms METERS[METER_KIND_COUNT];

/* METER_NONE for any other format. A recipe without a format (NULL) measures the wall time. */
enum meter_kind meter_kind_of(const char *format);

#endif
