/* Hides files from commands that run under the agent's own account. The agent moves into a mount
 * namespace and covers the files there, so that no link can lead it to them either. Commands lack
 * the capability to uncover them, and the kernel keeps them out of processes that have more
 * capabilities or live in an outer namespace. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/platform/launcher.h"
#include "common/memory.h"

/* Each of these would let a command of root's reach around a cover. */
static const int WITHHELD[] = {CAP_SYS_ADMIN, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYS_MODULE,
                               CAP_SYS_RAWIO};

static int refusal = EPERM; /* Why there is no namespace; 0 once there is one. */

static bool write_setting(const char *path, const char *text)
{
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool ok = file >= 0 && write(file, text, strlen(text)) > 0;
    return file >= 0 && close(file) == 0 && ok;
}

static bool enter_user_namespace(void)
{
    char users[64];
    char groups[64];
    snprintf(users, sizeof users, "%u %u 1", geteuid(), geteuid());
    snprintf(groups, sizeof groups, "%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", users) &&
           write_setting("/proc/self/gid_map", groups);
}

static bool enter(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    /* A user namespace would void the capabilities that the agent was given on purpose. */
    bool ok = syscall(SYS_capget, &header, held) == 0 &&
              (held[0].effective || held[1].effective || enter_user_namespace()) &&
              unshare(CLONE_NEWNS) == 0 && mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
              syscall(SYS_capget, &header, held) == 0;
    for (size_t at = 0; ok && at < COUNT_OF(WITHHELD); at++) {
        held[0].inheritable &= ~(1U << WITHHELD[at]);
        ok = prctl(PR_CAPBSET_DROP, WITHHELD[at], 0, 0, 0) == 0;
    }
    return ok && syscall(SYS_capset, &header, held) == 0;
}

/* Some systems grant a namespace and then nothing in it, and there is no way back out. */
static bool can_enter(void)
{
    pid_t trial = fork();
    if (trial == 0) {
        _exit(enter() ? 0 : errno);
    }
    int status = 0;
    if (trial < 0 || waitpid(trial, &status, 0) != trial) {
        return false;
    }
    errno = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    return status == 0;
}

/* A covered file is a device, and a covered folder has no permissions. */
static bool cover(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return true;
    }
    if (S_ISDIR(status.st_mode) && (status.st_mode & ACCESSPERMS)) {
        return mount("hidden", path, "tmpfs", MS_RDONLY, "mode=0") == 0;
    }
    return !S_ISREG(status.st_mode) || mount("/dev/null", path, NULL, MS_BIND, NULL) == 0;
}

bool hiding_start(void)
{
    refusal = can_enter() && enter() ? 0 : errno;
    return !refusal;
}

bool platform_hide(const struct doc *paths, struct error *error)
{
    if (refusal) {
        return error_set(error, ERROR_MACHINE, "the system grants no mount namespace: %s",
                         strerror(refusal));
    }
    bool ok = true;
    DOC_EACH (path, paths) {
        if (!cover(doc_as_text(path))) {
            ok = error_set(error, ERROR_MACHINE, "cannot hide %s: %s", doc_as_text(path),
                           strerror(errno));
        }
    }
    return ok;
}
