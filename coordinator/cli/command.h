/* What a user can type. These tables are the one source of parsing, help, man pages and
 * completion. To add a command, define a `struct command` in a file of its own, declare it below
 * and list it in commands.c. */
#ifndef COORDINATOR_CLI_COMMAND_H
#define COORDINATOR_CLI_COMMAND_H

#include "coordinator/config/flags/groups.h"

enum exit_code {
    EXIT_WITH_ERROR = -1, /* The `struct error` is filled in: it is shown and gives the code. */
    EXIT_DONE = 0,
    EXIT_NEGATIVE = 1, /* Not reproduced; or something got worse. */
    EXIT_BAD_INPUT = 2,
    EXIT_INCONCLUSIVE = 3,
    EXIT_FAILED = 4,
    EXIT_INTERRUPTED = 130,
};

extern const struct flag_group RUN_FLAGS;     /* --agents, --detach */
extern const struct flag_group VERDICT_FLAGS; /* --as, --quiet */
extern const struct flag_group READ_FLAGS;    /* --format, --pattern, --better */

extern const struct command *const COMMANDS[]; /* Ends with NULL. */

extern const struct command BISECT_COMMAND;
extern const struct command COMPARE_COMMAND;
extern const struct command INIT_COMMAND;
extern const struct command CLEAN_COMMAND;
extern const struct command ALERT_COMMAND;
extern const struct command READ_COMMAND;
extern const struct command JOBS_COMMAND;
extern const struct command SHOW_COMMAND;
extern const struct command WATCH_COMMAND;
extern const struct command REPORT_COMMAND;
extern const struct command LOGS_COMMAND;
extern const struct command CANCEL_COMMAND;
extern const struct command RESUME_COMMAND;
extern const struct command EXPLAIN_COMMAND;
extern const struct command DETECT_COMMAND;
extern const struct command RECORD_COMMAND;
extern const struct command HISTORY_COMMAND;
extern const struct command REGRESSIONS_COMMAND;
extern const struct command TRIAGE_COMMAND;
extern const struct command WEB_COMMAND;
extern const struct command LOGIN_COMMAND;
extern const struct command LAB_INIT_COMMAND;
extern const struct command LAB_ENROLL_COMMAND;
extern const struct command LAB_SERVE_COMMAND;
extern const struct command LAB_REVOKE_COMMAND;
extern const struct command LAB_REKEY_COMMAND;
extern const struct command LAB_BACKUP_COMMAND;
extern const struct command LAB_CHECK_COMMAND;
extern const struct command LAB_AGENTS_COMMAND;
extern const struct command LAB_USERS_COMMAND;
extern const struct command LAB_QUEUE_COMMAND;
extern const struct command LAB_USAGE_COMMAND;
extern const struct command LAB_DRAIN_COMMAND;
extern const struct command LAB_RAISE_COMMAND;
extern const struct command LAB_LOG_COMMAND;
extern const struct command COMPLETION_COMMAND;
extern const struct command MANUAL_COMMAND;
extern const struct command LOCAL_COORDINATOR_COMMAND;

#endif
