/* On Windows commands run as the agent's own account, and programs carry no search paths. */
#include <windows.h>

#include "agent/platform/platform.h"
#include "common/files.h"

enum {
    FIRST_PAUSE_MS = 10,
    LAST_PAUSE_MS = 5120, /* About ten seconds in all. */
};

static bool pause_before_retry(DWORD *pause_ms, const struct error *error)
{
    if (error->kind != ERROR_MACHINE || *pause_ms > LAST_PAUSE_MS || platform_stop_requested()) {
        return false;
    }
    Sleep(*pause_ms);
    *pause_ms *= 2;
    return true;
}

bool platform_move(const char *from, const char *to, struct error *error)
{
    bool ok = false;
    for (DWORD pause_ms = FIRST_PAUSE_MS;
         !(ok = files_rename(from, to, error)) && pause_before_retry(&pause_ms, error);) {
    }
    return ok;
}

bool platform_remove(const char *path, struct error *error)
{
    bool ok = false;
    for (DWORD pause_ms = FIRST_PAUSE_MS;
         !(ok = files_remove(path, error)) && pause_before_retry(&pause_ms, error);) {
    }
    return ok;
}

/* The install script closes the folder above it, whose access list it inherits. */
bool platform_make_private(const char *folder, struct error *error)
{
    (void)folder, (void)error;
    return true;
}

bool platform_hide(const struct doc *paths, struct error *error)
{
    (void)paths;
    return error_set(error, ERROR_MACHINE, "on Windows, commands have all of the agent's rights");
}

bool platform_has_account(void)
{
    return false;
}

bool platform_lend(const char *tree, struct error *error)
{
    (void)tree, (void)error;
    return true;
}

bool platform_admit(const char *folder, bool admitted, struct error *error)
{
    (void)folder, (void)admitted, (void)error;
    return true;
}

void platform_set_account_variables(struct doc *environment)
{
    (void)environment;
}

bool platform_add_libraries(const char *checkout, struct doc *artifacts, struct error *error)
{
    (void)checkout, (void)artifacts, (void)error;
    return true;
}

bool platform_redirect_libraries(const char *folder, const char *checkout_name, struct error *error)
{
    (void)folder, (void)checkout_name, (void)error;
    return true;
}
