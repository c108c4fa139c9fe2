#ifndef COORDINATOR_HISTORY_COMMIT_ID_H
#define COORDINATOR_HISTORY_COMMIT_ID_H

enum {
    COMMIT_ID_DIGITS = 40
};

struct commit_id {
    char hex[COMMIT_ID_DIGITS + 1];
};

#endif
