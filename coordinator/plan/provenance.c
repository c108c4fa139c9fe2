#include "coordinator/plan/provenance.h"

#include <stdlib.h>

#include "common/text.h"

struct provenance provenance_of(const struct doc *fact)
{
    return (struct provenance){doc_text(fact, "builder"), doc_integer(fact, "time", 0)};
}

bool provenance_matches(struct provenance one, struct provenance other)
{
    return !one.builder || !other.builder ||
           (text_equal(one.builder, other.builder) &&
            llabs(one.time - other.time) <= PROVENANCE_MATCH_SECONDS);
}
