/* How the agent starts and is stopped on Windows: from a console, or as a service. */
#include <stdatomic.h>
#include <stdio.h>
#include <windows.h>

#include <shellapi.h>

#include "agent/platform/service.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/wide.h"

enum {
    STOP_HINT_MS = 30000,
    EXIT_MACHINE = 1,
    EXIT_USAGE = 2,
};

static atomic_bool stop_asked;
static HANDLE watched_parent;

static struct {
    int count;
    char **arguments;
    int (*run)(int count, char **arguments);
    SERVICE_STATUS_HANDLE status;
    int code;
} service;

static BOOL WINAPI on_console_event(DWORD event)
{
    stop_asked = true;
    /* After the others, Windows ends the process as soon as this returns. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        Sleep(STOP_HINT_MS);
    }
    return TRUE;
}

/* A service is stopped by its manager, and not by a user's logoff or a command's Ctrl-C. */
static BOOL WINAPI ignore_console_event(DWORD event)
{
    (void)event;
    return TRUE;
}

void service_watch(int64_t parent)
{
    /* A command whose parent has no console gets a new one, and so a conhost.exe would start inside
     * each measurement. With this one they all share it. A new console resets the handlers. */
    if (service.status) {
        AllocConsole();
    }
    SetConsoleCtrlHandler(service.status ? ignore_console_event : on_console_event, TRUE);
    watched_parent = parent ? OpenProcess(SYNCHRONIZE, FALSE, (DWORD)parent) : NULL;
    if (parent && !watched_parent) {
        stop_asked = true;
    }
}

bool platform_stop_requested(void)
{
    return stop_asked ||
           (watched_parent && WaitForSingleObject(watched_parent, 0) == WAIT_OBJECT_0);
}

static void tell_manager(DWORD state)
{
    SERVICE_STATUS status = {
        .dwServiceType = SERVICE_WIN32_OWN_PROCESS,
        .dwCurrentState = state,
        .dwControlsAccepted =
            state == SERVICE_RUNNING ? SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN : 0,
        .dwWin32ExitCode = service.code ? ERROR_SERVICE_SPECIFIC_ERROR : NO_ERROR,
        .dwServiceSpecificExitCode = (DWORD)service.code,
        .dwWaitHint = state == SERVICE_STOP_PENDING ? STOP_HINT_MS : 0,
    };
    SetServiceStatus(service.status, &status);
}

static void WINAPI on_control(DWORD control)
{
    if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_SHUTDOWN) {
        tell_manager(SERVICE_STOP_PENDING);
        stop_asked = true;
    }
}

static void WINAPI run_service(DWORD count, wchar_t **names)
{
    (void)count;
    service.status = RegisterServiceCtrlHandlerW(names[0], on_control);
    tell_manager(SERVICE_RUNNING);
    service.code = service.run(service.count, service.arguments);
    /* Windows restarts a service that vanishes, but not one that says it has stopped. */
    if (service.code == EXIT_MACHINE) {
        exit(EXIT_MACHINE);
    }
    tell_manager(SERVICE_STOPPED);
}

int platform_main(int count, char **arguments, int (*run)(int count, char **arguments))
{
    /* The C runtime's arguments are in a code page that may lack their letters. */
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    arguments = memory_array((size_t)count + 1, sizeof *arguments);
    for (int at = 0; at < count; at++) {
        arguments[at] = wide_to_text(wide[at]);
    }
    LocalFree(wide);
    SetConsoleOutputCP(CP_UTF8);
    if (count < 2 || !text_equal(arguments[1], "--service")) {
        return run(count, arguments);
    }
    service.count = count - 1;
    service.arguments = arguments + 1;
    service.run = run;
    if (!StartServiceCtrlDispatcherW((SERVICE_TABLE_ENTRYW[]){{L"", run_service}, {NULL, NULL}})) {
        fputs("culprit-agent: --service is for the service manager; see install-agent.cmd\n",
              stderr);
        return EXIT_USAGE;
    }
    return service.code;
}
