#include "tests/scheduler/contest.h"

#include <math.h>
#include <signal.h>

#include "common/clock.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"

enum {
    POLL_MS = 100
};

static void submit(const char *user, int jobs)
{
    struct link *link = lab_link(user);
    for (int i = 0; i < jobs; i++) {
        lab_ask(link, "submit",
                json_of("{'id': '%d', 'kind': 'bisect', 'project': 'demo', 'pools': ['main'],"
                        " 'baseline': 'base', 'compare': 'tip'}",
                        i));
    }
}

static double seconds_of(const struct doc *usage, const char *team)
{
    DOC_EACH (row, doc_get(usage, "teams")) {
        if (doc_text_is(row, "team", team)) {
            return doc_number(row, "machine_seconds", NAN);
        }
    }
    return NAN;
}

double contest_run(double machine_seconds)
{
    struct lab *lab = lab_new("teams: {large: {share: 3}, small: {share: 1}}\n");
    lab_add_project("demo", repository_path(repository_with_step("repository", 64, 40)),
                    "bench: sleep 0.02; cat cost\nformat: lines\n");
    lab_enroll("agent a1 --pool main");
    lab_enroll("user first --team small");
    lab_enroll("user second --team large");
    lab_serve(lab);
    /* No job takes less than a quarter of a second, so neither team runs out. */
    int jobs = (int)ceil(machine_seconds * 3);
    submit("first", 5 * jobs);
    submit("second", jobs);
    shell_until("! culprit lab queue --json --lab admin.key | grep -q planning");
    struct child agent = lab_start_agent("a1", "");

    struct link *link = lab_link("admin");
    const struct doc *usage = NULL;
    do {
        clock_sleep_ms(POLL_MS);
        usage = lab_ask(link, "usage", NULL);
    } while (seconds_of(usage, "large") + seconds_of(usage, "small") < machine_seconds);
    shell_stop(agent, SIGTERM);
    shell_stop(lab->coordinator, SIGTERM);
    return seconds_of(usage, "large") / seconds_of(usage, "small");
}
