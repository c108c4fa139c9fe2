#include <stdio.h>

#include "agent/doctor.h"
#include "agent/serve.h"
#include "common/log.h"
#include "common/text.h"
#include "common/version.h"

/* A service has no stderr, so the last words go to the log too. */
static bool serve_with_log(const struct options *options, struct error *error)
{
    if (!log_to_file(options->log_path, error)) {
        return false;
    }
    bool ok = serve(options, error);
    if (!ok) {
        log_error("agent-failed", "reason=%s", error->message);
    }
    return ok;
}

static bool act(const struct options *options, struct error *error)
{
    switch (options->action) {
    case ACTION_HELP:
        fputs(OPTIONS_HELP, stdout);
        return true;
    case ACTION_VERSION:
        puts("culprit-agent " CULPRIT_VERSION);
        return true;
    case ACTION_DOCTOR:
        return doctor_report(options, error);
    case ACTION_SPIN:
        doctor_workload();
        return true;
    default:
        return options->log_path ? serve_with_log(options, error) : serve(options, error);
    }
}

static int run(int count, char **arguments)
{
    struct options options;
    struct error error = {0};
    if (options_parse(count, arguments, &options, &error) && act(&options, &error)) {
        return 0;
    }
    struct buffer message = {0};
    text_add_printable(&message, error.message, true);
    fprintf(stderr, "culprit-agent: %s\n", buffer_text(&message));
    buffer_clear(&message);
    /* A service manager restarts the agent after 1, but not after 2 or 4. */
    return error.kind == ERROR_MACHINE ? 1 : error_exit_code(&error);
}

int main(int count, char **arguments)
{
    return platform_main(count, arguments, run);
}
