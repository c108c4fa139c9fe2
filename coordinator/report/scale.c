#include "coordinator/report/scale.h"

#include <math.h>

static double within_unit(double value)
{
    return fmin(1, fmax(0, value));
}

struct scale scale_new(void)
{
    return (struct scale){.low = 0.99, .high = 1.01};
}

void scale_include(struct scale *scale, double ratio)
{
    if (ratio > 0 && isfinite(ratio)) {
        scale->low = fmin(scale->low, ratio);
        scale->high = fmax(scale->high, ratio);
    }
}

double scale_place(struct scale scale, double ratio)
{
    return within_unit((log(ratio) - log(scale.low)) / (log(scale.high) - log(scale.low)));
}

bool scale_can_draw(const struct doc *point)
{
    return !doc_flag(point, "broken") && doc_number(point, "ratio", 0) > 0;
}

double scale_position(const struct doc *points, size_t index)
{
    static const double EVEN_PART = 0.3;
    double position = within_unit(doc_number(doc_at(points, index), "position", 0));
    double rank = (double)index / fmax((double)doc_count(points) - 1, 1);
    return (1 - EVEN_PART) * position + EVEN_PART * rank;
}
