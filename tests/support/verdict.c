#include "tests/support/verdict.h"

#include "tests/support/scratch.h"
#include "tests/support/test.h"

const char *json_text(const struct doc *doc)
{
    return doc ? scratch_keep(doc_to_json(doc, DOC_COMPACT)) : "";
}

void assert_status(const struct doc *job, const char *status)
{
    ck_assert_msg(doc_text_is(job, "status", status), "not %s: %.1800s", status, json_text(job));
}

const struct doc *assert_found(const struct doc *job, const char *commit)
{
    assert_status(job, "found");
    const struct doc *culprits = doc_get(job, "culprits");
    ck_assert_msg(doc_count(culprits) == 1 && doc_text_is(doc_at(culprits, 0), "commit", commit),
                  "not just %s: %.1800s", commit, json_text(culprits));
    return doc_at(culprits, 0);
}
