#include "agent/options.h"

#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"

#define DEFAULT_CACHE_BYTES (20LL << 30)

const char OPTIONS_HELP[] =
    "Usage: culprit-agent KEYFILE --work DIR [options]\n"
    "       culprit-agent doctor [--pin-cpus LIST] [--priority LEVEL] [--json]\n"
    "\n"
    "Builds and measures for the lab that issued KEYFILE. `doctor` reports what adds noise\n"
    "on this machine, measures the noise, and says what size of change can be detected.\n"
    "\n"
    "  --work DIR         where to keep checkouts and caches; one for each agent\n"
    "  --cache-size SIZE  the most that the caches hold (default 20GiB)\n"
    "  --run-as ACCOUNT   run builds and launches as this account (Linux, as root)\n"
    "  --unconfined       let them use sudo and mount, and so read the keys on this machine\n"
    "  --pin-cpus LIST    run launches on these CPUs only, such as 2,4-7\n"
    "  --priority LEVEL   of launches: low, normal (default) or high\n"
    "  --idle-exit TIME   leave after this long without a task, such as 5m\n"
    "  --lifetime TIME    leave after this long; a task under way goes elsewhere\n"
    "  --host NAME        agents with one host name take turns (default: the machine's)\n"
    "  --parent PID       leave when this process ends\n"
    "  --log FILE         append the log to a file instead of stderr\n"
    "  --help, --version\n"
    "\n"
    "Exits 0 when stopped, 1 if the machine fails, 2 on bad usage, 4 if the key is refused.\n"
    "\n"
    "Example:\n"
    "  culprit-agent bench1.key --work /var/lib/culprit-agent --pin-cpus 2-3\n";

enum flag {
    FLAG_WORK,
    FLAG_CACHE_SIZE,
    FLAG_RUN_AS,
    FLAG_PIN_CPUS,
    FLAG_PRIORITY,
    FLAG_IDLE_EXIT,
    FLAG_LIFETIME,
    FLAG_HOST,
    FLAG_PARENT,
    FLAG_LOG,
    FLAG_COUNT
};

static const char *const FLAGS[FLAG_COUNT] = {
    "--work",      "--cache-size", "--run-as", "--pin-cpus", "--priority",
    "--idle-exit", "--lifetime",   "--host",   "--parent",   "--log",
};

static bool parse_cpu(const char **text, long *cpu)
{
    char *end = NULL;
    bool digit = **text >= '0' && **text <= '9';
    *cpu = strtol(*text, &end, 10);
    *text = end;
    return digit && *cpu < PLATFORM_MAX_CPUS;
}

static bool parse_cpus(const char *text, bool *cpus, struct error *error)
{
    memset(cpus, 0, PLATFORM_MAX_CPUS * sizeof *cpus);
    for (const char *rest = text;; rest++) {
        long first = 0;
        bool ok = parse_cpu(&rest, &first);
        long last = first;
        if (ok && *rest == '-') {
            rest++;
            ok = parse_cpu(&rest, &last);
        }
        if (!ok || last < first || (*rest && *rest != ',')) {
            return error_set(error, ERROR_INPUT, "'%s' is not a list of CPUs below %d, like 2,4-7",
                             text, PLATFORM_MAX_CPUS);
        }
        for (long cpu = first; cpu <= last; cpu++) {
            cpus[cpu] = true;
        }
        if (!*rest) {
            return true;
        }
    }
}

static bool parse_priority(const char *text, enum priority *priority, struct error *error)
{
    *priority = text_equal(text, "high")  ? PRIORITY_HIGH
                : text_equal(text, "low") ? PRIORITY_LOW
                                          : PRIORITY_NORMAL;
    return *priority != PRIORITY_NORMAL || text_equal(text, "normal") ||
           error_set(error, ERROR_INPUT, "'%s' is not low, normal or high", text);
}

static bool set_flag(struct options *options, enum flag flag, const char *value,
                     struct error *error)
{
    struct platform_settings *platform = &options->platform;
    switch (flag) {
    case FLAG_CACHE_SIZE:
        return quantity_parse_size(value, &options->cache_bytes, error);
    case FLAG_PIN_CPUS:
        platform->pinned = true;
        return parse_cpus(value, platform->cpus, error);
    case FLAG_PRIORITY:
        return parse_priority(value, &platform->priority, error);
    case FLAG_IDLE_EXIT:
        return quantity_parse_duration(value, &options->idle_seconds, error);
    case FLAG_LIFETIME:
        return quantity_parse_duration(value, &options->lifetime_seconds, error);
    case FLAG_PARENT:
        return quantity_parse_count(value, 1, INT32_MAX, &platform->parent, error);
    case FLAG_RUN_AS:
        platform->run_as = value;
        return true;
    case FLAG_HOST:
        options->host = value;
        return true;
    case FLAG_LOG:
        options->log_path = value;
        return true;
    default:
        options->work = value;
        return true;
    }
}

/* Takes `--flag VALUE` or `--flag=VALUE`, and moves *at to the last argument used. */
static bool parse_flag(int count, char **arguments, int *at, struct options *options,
                       struct error *error)
{
    const char *given = arguments[*at];
    size_t size = strcspn(given, "=");
    char *name = text_copy_part(given, size);
    enum flag flag = 0;
    while (flag < FLAG_COUNT && !text_equal(name, FLAGS[flag])) {
        flag++;
    }
    const char *value = given[size] ? given + size + 1 : *at + 1 < count ? arguments[++*at] : "";
    bool ok = false;
    if (flag == FLAG_COUNT) {
        const char *meant = text_suggest(name, FLAGS, FLAG_COUNT);
        error_fill(error, ERROR_INPUT, "unknown option %s; try %s", name, meant ? meant : "--help");
    } else if (!*value || text_starts(value, "--")) {
        error_fill(error, ERROR_INPUT, "%s needs a value", name);
    } else {
        ok = set_flag(options, flag, value, error) || error_wrap(error, "%s", name);
    }
    free(name);
    return ok;
}

static bool parse_word(const char *word, struct options *options, struct error *error)
{
    if (options->key_path || options->action != ACTION_SERVE) {
        return error_set(error, ERROR_INPUT, "unexpected argument '%s'; try --help", word);
    }
    if (text_equal(word, "doctor")) {
        options->action = ACTION_DOCTOR;
    } else if (text_equal(word, "doctor-workload")) {
        options->action = ACTION_SPIN;
    } else {
        options->key_path = word;
    }
    return true;
}

bool options_parse(int count, char **arguments, struct options *options, struct error *error)
{
    *options = (struct options){.cache_bytes = DEFAULT_CACHE_BYTES};
    for (int at = 1; at < count; at++) {
        const char *word = arguments[at];
        bool help = text_equal(word, "--help") || text_equal(word, "-h");
        if (help || text_equal(word, "--version")) {
            options->action = help ? ACTION_HELP : ACTION_VERSION;
            return true;
        }
        if (text_equal(word, "--json")) {
            options->json = true;
        } else if (text_equal(word, "--unconfined")) {
            options->unconfined = true;
        } else if (!(*word == '-' ? parse_flag(count, arguments, &at, options, error)
                                  : parse_word(word, options, error))) {
            return false;
        }
    }
    if (options->action == ACTION_SERVE && (!options->key_path || !options->work)) {
        return error_set(error, ERROR_INPUT, "%s is missing: culprit-agent KEYFILE --work DIR",
                         options->key_path ? "--work" : "the key file");
    }
    options->platform.hides =
        options->action == ACTION_SERVE && !options->unconfined && !options->platform.run_as;
    return !options->json || options->action == ACTION_DOCTOR ||
           error_set(error, ERROR_INPUT, "--json is only for `culprit-agent doctor`");
}
