/* Runs a lab's coordinator, and starts it again after its store has failed. */
#include "coordinator/server/daemon/daemon.h"

#include <signal.h>
#include <time.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/config/settings/settings.h"
#include "coordinator/http/server.h"
#include "coordinator/server/forge/forges.h"
#include "coordinator/server/hooks/intake.h"
#include "coordinator/server/hooks/notifier.h"
#include "coordinator/server/slurm/slurm.h"
#include "coordinator/server/track/tracker.h"

enum {
    RETRY_SECONDS = 2
};

enum ending {
    ENDED_STOPPED,
    ENDED_HALTED,
    ENDED_UNSTARTED
};

/* A project or route that cannot work is only logged, since the rest of the lab can. */
static void warn_of_gaps(const struct doc *settings)
{
    struct error error;
    if (!settings_check_whole(settings, &error)) {
        log_warning("settings-incomplete", "%s", error.message);
    }
}

static void reread_settings(struct daemon *daemon)
{
    static const char *const FIXED[] = {"listen", "http"};
    struct engine *engine = daemon->engine;
    struct error error;
    struct doc *settings = settings_read(engine->folder, &error);
    if (!settings) {
        log_error("settings-refused", "%s; the old settings stay", error.message);
        return;
    }
    for (size_t at = 0; at < COUNT_OF(FIXED); at++) {
        if (!text_equal(doc_text(settings, FIXED[at]), doc_text(engine->settings, FIXED[at]))) {
            log_warning("settings-restart", "a new `%s` takes effect at the next start", FIXED[at]);
        }
    }
    warn_of_gaps(settings);
    engine_reconfigure(engine, settings);
    doc_free(settings);
    log_info("settings-reread", "projects=%zu", doc_count(doc_get(engine->settings, "projects")));
}

/* Leaves the latest good settings in `options`. */
static enum ending serve_once(struct daemon_options *options, struct error *error)
{
    struct daemon *daemon = daemon_new(options, error);
    if (!daemon) {
        return ENDED_UNSTARTED;
    }
    struct engine *engine = daemon->engine;
    const char *address = doc_text(engine->settings, "http");
    struct http_server *http = address ? http_server_new(engine->loop, address, error) : NULL;
    if (address && !http) {
        daemon_free(daemon);
        return ENDED_UNSTARTED;
    }
    struct intake *intake = NULL;
    if (http) {
        log_info("http-listening", "address=%s", address);
        intake = intake_new(engine, http);
        service_serve_metrics(daemon->service, http);
        service_serve_pages(daemon->service, http);
    }
    struct forges *forges = forges_new(engine, http);
    struct notifier *notifier = notifier_new(engine);
    struct slurm *slurm = slurm_new(engine);
    daemon->service->tracker = tracker_new(engine);
    daemon->on_hangup = reread_settings;
    log_info("serving", "version=" CULPRIT_VERSION " address=%s jobs=%zu agents=%zu",
             options->address, engine->jobs.count, engine->agents.count);

    enum ending ending = daemon_run(daemon) ? ENDED_STOPPED : ENDED_HALTED;

    *error = daemon->failure;
    doc_free((struct doc *)options->settings);
    options->settings = doc_share(engine->settings);
    if (http) {
        http_server_free(http);
        intake_free(intake);
    }
    forges_free(forges);
    notifier_free(notifier);
    slurm_free(slurm);
    tracker_free(daemon->service->tracker);
    daemon_free(daemon);
    return ending;
}

/* False if told to stop meanwhile. */
static bool pause_before_retry(void)
{
    sigset_t stopping;
    sigset_t before;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    signal(SIGHUP, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &stopping, &before);
    bool stop = sigtimedwait(&stopping, NULL, &(struct timespec){.tv_sec = RETRY_SECONDS}) > 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !stop;
}

/* A full disk stops the store. Agents keep their results and ask again, so waiting loses nothing.
 */
static bool serve_and_retry(struct daemon_options *options, struct error *error)
{
    warn_of_gaps(options->settings);
    enum ending ending = serve_once(options, error);
    if (ending == ENDED_UNSTARTED) {
        return false;
    }
    while (ending != ENDED_STOPPED) {
        log_error("store-failed", "%s; trying again in %d s", error->message, RETRY_SECONDS);
        ending = pause_before_retry() ? serve_once(options, error) : ENDED_STOPPED;
    }
    log_info("stopped", "folder=%s", options->folder);
    return true;
}

bool daemon_serve_lab(const char *folder, struct error *error)
{
    struct daemon_options options = {.settings = settings_read(folder, error)};
    char *real_folder = files_real_path(folder);
    char *address = text_copy(doc_text(options.settings, "listen"));
    options.folder = real_folder;
    options.address = address;
    bool ok = options.settings && members_lab_secret(folder, &options.secret, error) &&
              (address || error_set(error, ERROR_INPUT,
                                    "%s/lab.yaml has no `listen`; add one, such as `listen: "
                                    "tcp://0.0.0.0:7700`",
                                    folder)) &&
              serve_and_retry(&options, error);
    doc_free((struct doc *)options.settings);
    free(address);
    free(real_folder);
    return ok;
}
