#include "coordinator/server/local/local.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/spawn_posix.h"
#include "common/text.h"
#include "coordinator/config/members/members.h"
#include "coordinator/server/local/folder.h"

enum {
    LOG_KEPT_BYTES = 4 << 20,
    PARTING_PATIENCE_MS = 300
};

struct local {
    char *folder;
    struct lock *presence;
    pid_t child; /* The coordinator, if this process started it. */
};

static int spawn_coordinator(struct local *local, int report_descriptor)
{
    char *program = files_own_program();
    char *log_path = text_format("%s/" LOCAL_LOG, local->folder);
    int truncation = files_status(log_path).size_bytes > LOG_KEPT_BYTES ? O_TRUNC : 0;
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | truncation, 0600);
    struct spawn coordinator = {
        .words = (const char *const[]){program, "local-coordinator", local->folder, NULL},
        .mode = SPAWN_DAEMON,
        .folder = local->folder,
        .streams = (const int[]){nothing, report_descriptor, log},
    };
    local->child = program && nothing >= 0 && log >= 0 ? spawn_start(coordinator) : -1;
    int failure = local->child > 0 ? 0 : program ? errno : ENOENT;
    close(nothing);
    close(log);
    free(log_path);
    free(program);
    return failure;
}

/* The coordinator writes one line: "ready", or an error's kind and message. */
static bool read_report(const struct local *local, int descriptor, struct error *error)
{
    char line[ERROR_MESSAGE_BYTES + 32] = "";
    size_t size = 0;
    for (ssize_t got = 1; (got > 0 || (got < 0 && errno == EINTR)) && size < sizeof line - 1;) {
        got = read(descriptor, line + size, sizeof line - 1 - size);
        size += got > 0 ? (size_t)got : 0;
    }
    char *space = strchr(line, ' ');
    if (space) {
        *space = '\0';
        return error_set(error, error_kind_named(line), "%s", space + 1);
    }
    return text_equal(line, "ready") ||
           error_set(error, ERROR_MACHINE, "the local coordinator did not start; see %s/" LOCAL_LOG,
                     local->folder);
}

static bool start_coordinator(struct local *local, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_set(error, ERROR_MACHINE, "cannot make a pipe: %s", strerror(errno));
    }
    int result = spawn_coordinator(local, ends[1]);
    close(ends[1]);
    bool ok = result == 0 ? read_report(local, ends[0], error)
                          : error_set(error, ERROR_MACHINE, "cannot start a coordinator in %s: %s",
                                      local->folder, strerror(result));
    close(ends[0]);
    return ok;
}

static char *make_folder(const char *state_folder, struct error *error)
{
    char *settings = text_format("%s/lab.yaml", state_folder);
    bool is_lab = files_exist(settings);
    free(settings);
    if (is_lab) {
        error_fill(error, ERROR_INPUT,
                   "%s is a lab's folder; reach that lab with --lab KEYFILE, or give --state "
                   "another folder",
                   state_folder);
        return NULL;
    }
    if (!files_make_folder(state_folder, error)) {
        return NULL;
    }
    members_close_folder(state_folder); /* It will hold copies of the user's sources. */
    char *folder = files_real_path(state_folder);
    if (!folder) {
        error_fill(error, ERROR_MACHINE, "cannot reach the folder %s", state_folder);
    }
    return folder;
}

struct local *local_open(const char *state_folder, struct key_file *key, struct error *error)
{
    char *folder = make_folder(state_folder, error);
    if (!folder) {
        return NULL;
    }
    struct local *local = memory_new(sizeof *local);
    local->folder = folder;
    local->presence = local_lock(folder, LOCAL_CLIENTS, LOCK_SHARED, true, error);
    struct lock *starting =
        local->presence ? local_lock(folder, LOCAL_STARTING, LOCK_EXCLUSIVE, true, error) : NULL;
    char *key_path = text_format("%s/" LOCAL_KEY, folder);
    bool ok = starting &&
              (local_is_held(folder, LOCAL_RUNNING) || start_coordinator(local, error)) &&
              key_file_read(key_path, key, error);
    free(key_path);
    lock_release(starting);
    if (!ok) {
        local_close(local, NULL);
        return NULL;
    }
    return local;
}

void local_close(struct local *local, struct link *link)
{
    struct error ignored;
    lock_release(local->presence);
    struct doc *answer = NULL;
    if (link) {
        link_set_patience(link, PARTING_PATIENCE_MS);
        answer = link_call(link, "release", NULL, NULL, &ignored);
    }
    bool leaving = doc_flag(answer, "leaving");
    if (leaving) {
        lock_release(local_lock(local->folder, LOCAL_CLIENTS, LOCK_SHARED, true, &ignored));
    }
    if (local->child > 0) {
        waitpid(local->child, NULL, leaving ? 0 : WNOHANG);
    }
    doc_free(answer);
    free(local->folder);
    free(local);
}
