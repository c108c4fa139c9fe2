#include "coordinator/plan/audit.h"

void audit_learn(struct audit *audit, const struct doc *fact)
{
    if (doc_get(fact, "audit") && doc_text(fact, "pool")) {
        audit->seen = audit->seen ? audit->seen : doc_new_map();
        doc_set(audit->seen, doc_text(fact, "pool"), doc_get(fact, "audit"));
    }
}

void audit_clear(struct audit *audit)
{
    doc_free(audit->seen);
    doc_free(audit->blind);
}

bool audit_stops(const struct audit *audit, struct turn *turn)
{
    (void)audit, (void)turn;
    return false;
}

void audit_review(const struct audit *audit, struct turn *turn)
{
    (void)audit, (void)turn;
}
