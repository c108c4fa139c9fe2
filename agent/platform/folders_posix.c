/* The agent's folders, and the account that commands run as. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/platform/launcher.h"
#include "common/files.h"

static struct account borrower;
static struct doc *variables;

bool account_choose(const char *name, struct account *account, struct error *error)
{
    const struct passwd *entry = getpwnam(name);
    if (!entry) {
        return error_set(error, ERROR_INPUT, "--run-as: there is no account '%s'", name);
    }
    if (geteuid() != 0 || entry->pw_uid == 0) {
        return error_set(error, ERROR_INPUT,
                         "--run-as needs an agent that runs as root, and an account that is not");
    }
    *account = (struct account){
        .chosen = true,
        .user = entry->pw_uid,
        .group = entry->pw_gid,
        .group_count = LAUNCHER_MAX_GROUPS,
    };
    variables = doc_new_map();
    doc_set_text(variables, "HOME", entry->pw_dir);
    doc_set_text(variables, "USER", name);
    doc_set_text(variables, "LOGNAME", name);
    /* The checkout's git folder stays the agent's, so git would refuse it as unsafe. */
    doc_set_text(variables, "GIT_CONFIG_COUNT", "1");
    doc_set_text(variables, "GIT_CONFIG_KEY_0", "safe.directory");
    doc_set_text(variables, "GIT_CONFIG_VALUE_0", "*");
    if (getgrouplist(name, account->group, account->groups, &account->group_count) < 0) {
        return error_set(error, ERROR_INPUT, "--run-as: '%s' is in more than %d groups", name,
                         LAUNCHER_MAX_GROUPS);
    }
    borrower = *account;
    umask(022);
    return true;
}

bool platform_has_account(void)
{
    return borrower.chosen;
}

void platform_set_account_variables(struct doc *environment)
{
    if (variables) {
        doc_update(environment, variables);
    }
}

static bool lend_entry(const char *path, const char *name, void *context, struct error *error)
{
    (void)name;
    struct stat status;
    /* A second name may be a hard link that an earlier command made to someone else's file. */
    bool ok = lstat(path, &status) == 0 && (status.st_uid == borrower.user ||
                                            (!S_ISDIR(status.st_mode) && status.st_nlink > 1) ||
                                            lchown(path, borrower.user, borrower.group) == 0);
    if (!ok) {
        return error_set(error, ERROR_MACHINE, "cannot hand %s over: %s", path, strerror(errno));
    }
    return !S_ISDIR(status.st_mode) || files_each(path, lend_entry, context, error);
}

bool platform_lend(const char *tree, struct error *error)
{
    return !borrower.chosen || lend_entry(tree, NULL, NULL, error);
}

bool platform_admit(const char *folder, bool admitted, struct error *error)
{
    /* By group, so that no third account gets in. */
    return !borrower.chosen ||
           (chown(folder, (uid_t)-1, borrower.group) == 0 &&
            chmod(folder, admitted ? 0750 : 0700) == 0) ||
           error_set(error, ERROR_MACHINE, "cannot set who may enter %s: %s", folder,
                     strerror(errno));
}

bool platform_make_private(const char *folder, struct error *error)
{
    struct stat status;
    /* A folder like /tmp, or another account's, is not the agent's to close. */
    if (stat(folder, &status) != 0 || status.st_mode & S_ISVTX || status.st_uid != geteuid()) {
        return true;
    }
    if (borrower.chosen) {
        return platform_admit(folder, true, error);
    }
    return chmod(folder, S_IRWXU) == 0 || errno == EPERM || /* FAT has no modes. */
           error_set(error, ERROR_MACHINE, "cannot make %s private: %s", folder, strerror(errno));
}

bool platform_move(const char *from, const char *to, struct error *error)
{
    return files_rename(from, to, error);
}

bool platform_remove(const char *path, struct error *error)
{
    return files_remove(path, error);
}
