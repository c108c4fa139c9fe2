/* The command line of culprit-agent. */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

#include "agent/platform/platform.h"

enum action {
    ACTION_SERVE,
    ACTION_DOCTOR,
    ACTION_SPIN, /* The doctor's workload. */
    ACTION_HELP,
    ACTION_VERSION,
};

/* Borrows from the arguments. */
struct options {
    enum action action;
    const char *key_path;
    const char *work;
    const char *host;
    const char *log_path;
    int64_t cache_bytes;
    double idle_seconds;     /* 0 is for ever. */
    double lifetime_seconds; /* Likewise. */
    bool json;
    bool unconfined;
    struct platform_settings platform;
};

extern const char OPTIONS_HELP[];

bool options_parse(int count, char **arguments, struct options *options, struct error *error);

#endif
