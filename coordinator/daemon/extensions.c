#include "coordinator/daemon/extensions.h"

#include "common/log.h"
#include "common/memory.h"
#include "coordinator/alerts/intake.h"
#include "coordinator/alerts/notifier.h"
#include "coordinator/github/github.h"
#include "coordinator/http/server.h"
#include "coordinator/service/metrics.h"
#include "coordinator/service/pages.h"
#include "coordinator/slurm/slurm.h"

struct extensions {
    struct http_server *http; /* NULL unless the settings name an address. */
    struct intake *intake;
    struct github *github;
    struct notifier *notifier;
    struct slurm *slurm;
};

struct extensions *extensions_new(struct service *service, struct error *error)
{
    struct engine *engine = service->engine;
    const char *address = doc_text(engine->settings, "http");
    struct http_server *http = address ? http_server_new(engine->loop, address, error) : NULL;
    if (address && !http) {
        return NULL;
    }
    struct extensions *extensions = memory_new(sizeof *extensions);
    extensions->http = http;
    if (http) {
        log_info("http-listening", "address=%s", address);
        extensions->intake = intake_new(engine, http);
        metrics_serve(http, engine);
        pages_start(service, http);
    }
    extensions->github = github_new(engine, http);
    extensions->notifier = notifier_new(engine);
    extensions->slurm = slurm_new(engine);
    return extensions;
}

void extensions_free(struct extensions *extensions)
{
    if (extensions->http) {
        http_server_free(extensions->http);
        intake_free(extensions->intake);
    }
    github_free(extensions->github);
    notifier_free(extensions->notifier);
    slurm_free(extensions->slurm);
    free(extensions);
}
