#include "tests/lab/puppet.h"

#include <check.h>

#include "common/blobs.h"
#include "common/link.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"

struct lab *puppet_lab(const char *settings)
{
    struct lab *lab = lab_new(settings);
    lab_add_project("demo", repository_path(repository_with_step("repo", 8, 5)), LAB_COST_RECIPE);
    lab_enroll("agent a1 --pool main");
    lab_enroll("agent a2 --pool main");
    lab_serve(lab);
    return lab;
}

int puppet_submit(const char *user)
{
    const struct doc *answer = lab_ask(
        lab_link(user), "submit",
        json_of(
            "{'kind': 'bisect', 'baseline': 'base', 'compare': 'tip', 'options': {'width': 1}}"));
    return (int)doc_integer(answer, "job", 0);
}

struct doc *puppet_greeting(const char *name, const char *session)
{
    return json_of("{'session': '%s', 'traits': {'os': 'linux', 'arch': 'x64', 'host': '%s',"
                   " 'toolchain': 'any'}}",
                   session, name);
}

const struct doc *puppet_take_task(struct link *link, const char *name)
{
    const struct doc *task = NULL;
    while (!task) {
        task = doc_get(lab_ask(link, "next", puppet_greeting(name, "first")), "task");
    }
    return task;
}

struct doc *puppet_about(const struct doc *task, const char *members)
{
    struct doc *request = json_of("{%s}", members);
    doc_update_only(request, task, (const char *const[]){"task", "attempt", NULL});
    return request;
}

struct doc *puppet_build(struct link *link, const struct doc *task)
{
    struct error error;
    struct hash blob;
    const char *folder = scratch_path("puppet");
    const char *draft = scratch_write("puppet/draft", doc_text(task, "commit"));
    ck_assert_msg(blobs_adopt(folder, draft, NULL, &blob, &error) &&
                      transfer_upload(link, task, folder, blob.hex, &error),
                  "%s", error.message);
    struct doc *result = puppet_about(task, "'outcome': 'built', 'seconds': 1");
    doc_set_text(result, "artifact", blob.hex);
    doc_set_text(result, "content", blob.hex);
    return result;
}
