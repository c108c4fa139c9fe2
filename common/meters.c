#include "common/meters.h"

#include "common/text.h"

const struct meter_terms METERS[METER_KIND_COUNT] = {
    [METER_WALL] = {"wall", "time", "ns", "the benchmark"},
    [METER_CPU] = {"cpu", "cpu", "ns", "the benchmark"},
    [METER_MEMORY] = {"memory", "memory", "bytes", "the benchmark"},
    [METER_INSTRUCTIONS] = {"instructions", "instructions", "instructions", "the benchmark"},
    [METER_PASS] = {"pass", "failures", "of launches", "the test"},
    [METER_SIZE] = {"size", "size", "bytes", "the output"},
    [METER_BUILD_TIME] = {"build-time", "time", "ns", "the build"},
};

enum meter_kind meter_kind_of(const char *format)
{
    for (enum meter_kind kind = METER_WALL; kind < METER_KIND_COUNT; kind++) {
        if (!format || text_equal(format, METERS[kind].format)) {
            return kind;
        }
    }
    return METER_NONE;
}
