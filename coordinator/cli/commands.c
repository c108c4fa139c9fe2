#include "coordinator/cli/command.h"

/* In the order of `culprit --help`. */
const struct command *const COMMANDS[] = {
    /* clang-format off */
    &BISECT_COMMAND,
    &COMPARE_COMMAND,
    &ALERT_COMMAND,
    &READ_COMMAND,
    &JOBS_COMMAND,
    &SHOW_COMMAND,
    &WATCH_COMMAND,
    &REPORT_COMMAND,
    &LOGS_COMMAND,
    &CANCEL_COMMAND,
    &RESUME_COMMAND,
    &WEB_COMMAND,
    &LOGIN_COMMAND,
    &LAB_INIT_COMMAND,
    &LAB_ENROLL_COMMAND,
    &LAB_SERVE_COMMAND,
    &LAB_REVOKE_COMMAND,
    &LAB_BACKUP_COMMAND,
    &LAB_CHECK_COMMAND,
    &LAB_AGENTS_COMMAND,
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
