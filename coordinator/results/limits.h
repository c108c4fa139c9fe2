/* Every limit on results; docs/formats.md lists them for users. */
#ifndef COORDINATOR_RESULTS_LIMITS_H
#define COORDINATOR_RESULTS_LIMITS_H

enum {
    RESULTS_MAX_FILE_BYTES = 128 << 20,
    RESULTS_MAX_FILES = 200000,
    RESULTS_MAX_FOLDER_DEPTH = 32,
    RESULTS_MAX_LINE_BYTES = 1 << 20,  /* A longer line is no result, and is passed over. */
    RESULTS_MAX_JSON_DEPTH = 64,       /* Of XML too. */
    RESULTS_MAX_JSON_VALUES = 2000000, /* Raw samples, which are not read, do not count. */
    RESULTS_MAX_ROWS = 100000,         /* A row is one metric of one benchmark. */
    RESULTS_MAX_SAMPLES = 4000000,
    RESULTS_MAX_NAME_BYTES = 4096,
    RESULTS_MAX_ALL_NAMES_BYTES = 32 << 20,
    RESULTS_MAX_PATTERN_STEPS = 100000000, /* Of one pattern in one file: about two seconds. */
};

#endif
