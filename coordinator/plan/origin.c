#include "coordinator/plan/origin.h"

#include <stdlib.h>

#include "common/text.h"

struct origin origin_of(const struct doc *fact)
{
    return (struct origin){doc_text(fact, "builder"), doc_integer(fact, "time", 0)};
}

bool origin_matches(struct origin one, struct origin other)
{
    return !one.builder || !other.builder ||
           (text_equal(one.builder, other.builder) &&
            llabs(one.time - other.time) <= ORIGIN_MATCH_SECONDS);
}
