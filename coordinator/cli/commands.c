#include "coordinator/cli/command.h"
#include "coordinator/server/local/local.h"

const struct flag_group RUN_FLAGS = {
    .title = "Options",
    .not_echoed = true,
    .flags = (const struct flag[]){
        {"agents",
         "N",
         "agents to start on this machine, without --lab (default: 1)",
         {.type = FIELD_COUNT, .least = 1, .most = LOCAL_MAX_AGENTS}},
        {"detach", NULL, "print the job's number and return; the job goes on", {0}},
        {0},
    }};

const struct flag_group VERDICT_FLAGS = {
    .title = "Options",
    .not_echoed = true,
    .flags = (const struct flag[]){
        {"as",
         "FORM",
         "how to print the result",
         {.type = FIELD_CHOICE,
          .choices = (const char *const[]){"text", "markdown", "csv", "html", "json", NULL}}},
        {"quiet", NULL, "show no progress", {0}},
        {0},
    }};

/* In the order of `culprit --help`. */
const struct command *const COMMANDS[] = {
    /* clang-format off */
    &INIT_COMMAND,
    &BISECT_COMMAND,
    &COMPARE_COMMAND,
    &ALERT_COMMAND,
    &READ_COMMAND,
    &JOBS_COMMAND,
    &SHOW_COMMAND,
    &WATCH_COMMAND,
    &REPORT_COMMAND,
    &EXPLAIN_COMMAND,
    &LOGS_COMMAND,
    &CANCEL_COMMAND,
    &RESUME_COMMAND,
    &CLEAN_COMMAND,
    &DETECT_COMMAND,
    &RECORD_COMMAND,
    &HISTORY_COMMAND,
    &REGRESSIONS_COMMAND,
    &TRIAGE_COMMAND,
    &WEB_COMMAND,
    &LOGIN_COMMAND,
    &LAB_INIT_COMMAND,
    &LAB_ENROLL_COMMAND,
    &LAB_SERVE_COMMAND,
    &LAB_REVOKE_COMMAND,
    &LAB_REKEY_COMMAND,
    &LAB_BACKUP_COMMAND,
    &LAB_CHECK_COMMAND,
    &LAB_AGENTS_COMMAND,
    &LAB_USERS_COMMAND,
    &LAB_QUEUE_COMMAND,
    &LAB_USAGE_COMMAND,
    &LAB_DRAIN_COMMAND,
    &LAB_RAISE_COMMAND,
    &LAB_LOG_COMMAND,
    &COMPLETION_COMMAND,
    &MANUAL_COMMAND,
    &LOCAL_COORDINATOR_COMMAND,
    NULL,
    /* clang-format on */
};
