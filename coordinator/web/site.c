#include "coordinator/web/site.h"

#include "common/clock.h"

const struct doc *site_settings(const struct site *site)
{
    return site->host.settings ? site->host.settings(site->host.context) : NULL;
}

static void save(const struct site *site)
{
    if (site->host.save) {
        site->host.save(site->host.context, site->passes);
    }
}

struct hash site_issue(struct site *site, enum pass_kind kind, const char *key)
{
    struct hash secret = passes_issue(site->passes, kind, key, clock_unix_ms());
    save(site);
    return secret;
}

const char *site_holder(const struct site *site, enum pass_kind kind, const char *secret)
{
    return passes_holder(site->passes, kind, secret, clock_unix_ms());
}

void site_end(struct site *site, const char *secret)
{
    passes_end(site->passes, secret);
    save(site);
}

void site_end_all(struct site *site, const char *key)
{
    passes_end_all(site->passes, key);
    save(site);
}
