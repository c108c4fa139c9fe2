#include "coordinator/report/platform.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"

enum {
    KINDS_SHOWN = 4
};

/* How monitors and agents spell a platform. The first piece that a name holds decides. */
struct spelling {
    const char *piece;
    const char *name;
};

static const struct spelling SYSTEMS[] = {
    {"darwin", "macOS"}, {"mac", "macOS"},     {"osx", "macOS"},
    {"win", "Windows"},  {"linux", "Linux"},   {"ubuntu", "Linux"},
    {"debian", "Linux"}, {"alpine", "Linux"},  {"fedora", "Linux"},
    {"centos", "Linux"}, {"rhel", "Linux"},    {"red hat", "Linux"},
    {"suse", "Linux"},   {"mariner", "Linux"}, {0},
};

static const struct spelling ARCHITECTURES[] = {
    {"arm64", "arm64"},
    {"aarch64", "arm64"},
    {"x64", "x64"},
    {"amd64", "x64"},
    {"x86_64", "x64"},
    {"x86-64", "x64"},
    {0},
};

static const char *usual_name(const struct spelling *spellings, const char *name)
{
    for (; spellings->piece; spellings++) {
        if (strcasestr(name, spellings->piece)) {
            return spellings->name;
        }
    }
    return name;
}

static bool has_measured(const struct doc *job, const struct doc *machine)
{
    const struct doc *pools = doc_get(job, "pools");
    return doc_text(machine, "os") &&
           (doc_count(pools) == 0 || doc_has_text(pools, doc_text_or(machine, "pool", "")));
}

static char *describe(const struct doc *job, bool with_cpu)
{
    struct doc *kinds = doc_new_map();
    DOC_EACH (machine, doc_get(job, "machines")) {
        if (has_measured(job, machine)) {
            const char *cpu = with_cpu ? doc_text_or(machine, "cpu", "") : "";
            char *kind = text_format("%s %s%s%s%s", usual_name(SYSTEMS, doc_text(machine, "os")),
                                     doc_text_or(machine, "arch", ""), *cpu ? " (" : "", cpu,
                                     *cpu ? ")" : "");
            doc_set_flag(kinds, kind, true);
            free(kind);
        }
    }
    struct buffer out = {0};
    size_t count = 0;
    DOC_EACH_MEMBER (kind, kinds) {
        if (count++ < KINDS_SHOWN) {
            buffer_format(&out, "%s%s", out.size ? ", " : "", kind.key);
        }
    }
    if (count > KINDS_SHOWN) {
        buffer_format(&out, " and %zu more", count - KINDS_SHOWN);
    }
    doc_free(kinds);
    return count ? buffer_release(&out) : NULL;
}

char *platform_measured(const struct doc *job)
{
    return describe(job, true);
}

static bool differs(const struct spelling *spellings, const char *alerted, const char *ours)
{
    return *alerted && *ours &&
           strcasecmp(usual_name(spellings, alerted), usual_name(spellings, ours)) != 0;
}

char *platform_warning(const struct doc *job)
{
    const struct doc *alerted = doc_get(doc_get(job, "options"), "alerted");
    const char *os = doc_text_or(alerted, "os", "");
    const char *arch = doc_text_or(alerted, "arch", "");
    bool other = false;
    DOC_EACH (machine, doc_get(job, "machines")) {
        other |= has_measured(job, machine) &&
                 (differs(SYSTEMS, os, doc_text(machine, "os")) ||
                  differs(ARCHITECTURES, arch, doc_text_or(machine, "arch", "")));
    }
    if (!other) {
        return NULL;
    }
    char *measured = describe(job, false);
    char *warning = text_format("The alert is about %.60s%s%.60s, but this was measured on %s.", os,
                                *os && *arch ? " " : "", arch, measured);
    free(measured);
    return warning;
}
