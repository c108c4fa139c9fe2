/* The input is at once a path, every field of a query and of a form, a log and a job. */
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/report.h"
#include "coordinator/server/web/address.h"
#include "coordinator/server/web/form.h"

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size);

static void read_as_fields(const struct doc *text)
{
    static const char *const NAMES[] = {"baseline", "compare", "benchmarks", "pool",
                                        "expect",   "team",    "limit"};
    struct error error;
    struct doc *fields = doc_new_map();
    struct doc *question = doc_new_map();
    for (size_t at = 0; at < COUNT_OF(NAMES); at++) {
        doc_set(fields, NAMES[at], text);
        doc_free(form_read(fields, &error));
    }
    address_matches("/jobs/#/*", doc_as_text(text), question);
    address_read_query(fields, question, &error);
    char *query = address_page(question, "before", 1);
    if (strpbrk(query, "\"<> \r\n")) {
        abort();
    }
    free(query);
    doc_free(question);
    doc_free(fields);
}

static void render(const struct doc *job)
{
    struct buffer out = {0};
    report_terminal(job, (struct style){.columns = 60, .reach = "--lab key"}, &out);
    report_markdown(job, 1000, &out);
    report_csv(job, &out);
    report_html(job, &out);
    if (strchr(out.bytes, '\033')) {
        abort();
    }
    buffer_clear(&out);
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size)
{
    struct error error;
    struct doc *text = doc_new_text_part((const char *)bytes, size);
    struct doc *job = doc_parse_json((const char *)bytes, size, false, &error);
    read_as_fields(text);
    free(excerpt_log(doc_as_text(text), 3));
    free(reword_text(doc_as_text(text)));
    if (job) {
        render(job);
    }
    doc_free(job);
    doc_free(text);
    return 0;
}
