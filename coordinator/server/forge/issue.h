#include "coordinator/engine/state.h"
static inline void issue_follow(struct engine *e, const struct doc *r)
{
    (void)e;
    (void)r;
}
