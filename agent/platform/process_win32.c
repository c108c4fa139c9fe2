/* Each command is born into a job object, which dies with its last handle, and so with the agent.
 */
#include <stdio.h>
#include <string.h>
#include <windows.h>

#include <psapi.h>

#include "agent/platform/quoting.h"
#include "agent/platform/service.h"
#include "common/clock.h"
#include "common/environment.h"
#include "common/memory.h"
#include "common/system.h"
#include "common/text.h"
#include "common/wide.h"

/* PROC_THREAD_ATTRIBUTE_JOB_LIST of Windows 10, which mingw-w64 10 lacks. */
#define ATTRIBUTE_JOB_LIST ProcThreadAttributeValue(13, FALSE, TRUE, FALSE)

enum {
    POLL_MS = 20,
    PIPE_BYTES = 4 << 20,
    READ_BYTES = 64 << 10,
    DEATH_PATIENCE_MS = 5000,
    NS_PER_TICK = 100,
    GROUP_CPUS = 64,
};

static const DWORD CODES_OF_A_KILL[] = {
    0x40010004, /* DBG_TERMINATE_PROCESS: a shutdown */
    0xC0000017, /* STATUS_NO_MEMORY */
    0xC000012D, /* STATUS_COMMITMENT_LIMIT */
    0xC000013A, /* STATUS_CONTROL_C_EXIT */
    0xC000026B, /* STATUS_DLL_INIT_FAILED_LOGOFF */
};

static JOBOBJECT_BASIC_LIMIT_INFORMATION quiet_limits;

struct child {
    HANDLE job;
    HANDLE pipes[2];    /* Ours, by stream. */
    HANDLE standard[3]; /* Its stdin, stdout and stderr. */
    PROCESS_INFORMATION started;
};

static HANDLE make_job(bool measured)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    if (measured) {
        limits.BasicLimitInformation = quiet_limits;
    }
    limits.BasicLimitInformation.LimitFlags |=
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job &&
        !SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits)) {
        CloseHandle(job);
        return NULL;
    }
    return job;
}

static bool choose_cpus(const bool *cpus, struct error *error)
{
    DWORD_PTR ours = 0;
    DWORD_PTR present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &ours, &present);
    for (int cpu = 0; cpu < PLATFORM_MAX_CPUS; cpu++) {
        DWORD_PTR bit = cpu < GROUP_CPUS ? (DWORD_PTR)1 << cpu : 0;
        if (cpus[cpu] && !(present & bit)) {
            return error_set(error, ERROR_INPUT,
                             "--pin-cpus names CPU %d, which this process cannot use", cpu);
        }
        quiet_limits.Affinity |= cpus[cpu] ? bit : 0;
    }
    quiet_limits.LimitFlags |= JOB_OBJECT_LIMIT_AFFINITY;
    return true;
}

/* Through the job, since a high class does not pass from cmd.exe to what it starts. */
static bool choose_priority(enum priority priority, struct error *error)
{
    quiet_limits.LimitFlags |= JOB_OBJECT_LIMIT_PRIORITY_CLASS;
    quiet_limits.PriorityClass =
        priority == PRIORITY_HIGH ? HIGH_PRIORITY_CLASS : BELOW_NORMAL_PRIORITY_CLASS;
    HANDLE token = NULL;
    TOKEN_PRIVILEGES wanted = {.PrivilegeCount = 1,
                               .Privileges[0].Attributes = SE_PRIVILEGE_ENABLED};
    if (LookupPrivilegeValueW(NULL, L"SeIncreaseBasePriorityPrivilege",
                              &wanted.Privileges[0].Luid) &&
        OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) {
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
        CloseHandle(token);
    }
    HANDLE trial = make_job(true);
    return (trial && CloseHandle(trial)) ||
           error_set(error, ERROR_INPUT,
                     "--priority needs an account with the right \"Increase scheduling priority\"");
}

bool platform_start(const struct platform_settings *settings, struct error *error)
{
    if (settings->run_as) {
        return error_set(error, ERROR_INPUT,
                         "--run-as works only on Linux; choose the service's account instead");
    }
    /* Commands inherit this: a missing DLL must not wait for someone to click. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    service_watch(settings->parent);
    return (!settings->pinned || choose_cpus(settings->cpus, error)) &&
           (settings->priority == PRIORITY_NORMAL || choose_priority(settings->priority, error));
}

void platform_finish(void)
{
    quiet_limits = (JOBOBJECT_BASIC_LIMIT_INFORMATION){0};
}

/* The state belongs to the calling thread, which is the one that performs tasks. */
void platform_stay_awake(bool awake)
{
    SetThreadExecutionState(ES_CONTINUOUS | (awake ? ES_SYSTEM_REQUIRED : 0));
}

bool platform_is_broken(void)
{
    return false;
}

/* As cmd does: in the command's own folder first. The caller frees it; NULL if there is none. */
static char *find_program(const struct process *process, const char *name)
{
    bool absolute = strspn(name, SYSTEM_SLASHES) > 0 || (*name && name[1] == ':');
    char *local = absolute ? text_copy(name) : text_format("%s/%s", process->folder, name);
    struct doc *found = environment_find_programs(process->environment, local);
    if (doc_count(found) == 0 && !strpbrk(name, SYSTEM_SLASHES)) {
        doc_free(found);
        found = environment_find_programs(process->environment, name);
    }
    char *program = text_copy(doc_as_text(doc_at(found, 0)));
    for (char *slash = program; slash && (slash = strchr(slash, '/'));) {
        *slash = '\\';
    }
    doc_free(found);
    free(local);
    return program;
}

static void add_shell(struct buffer *line)
{
    wchar_t folder[MAX_PATH] = L"";
    GetSystemDirectoryW(folder, MAX_PATH);
    char *text = wide_to_text(folder);
    buffer_format(line, "\"%s\\cmd.exe\"", text);
    free(text);
}

static bool make_line(const struct process *process, struct buffer *line, struct error *error)
{
    if (doc_as_text(process->command)) {
        add_shell(line);
        return quoting_for_shell(doc_as_text(process->command), line, error);
    }
    const char *name = doc_as_text(doc_at(process->command, 0));
    char *program = find_program(process, name);
    if (!program) {
        return error_set(error, ERROR_INPUT, "there is no program '%s'", name);
    }
    const char *ending = strrchr(program, '.');
    bool ok = true;
    if (ending && (_stricmp(ending, ".bat") == 0 || _stricmp(ending, ".cmd") == 0)) {
        add_shell(line);
        ok = quoting_for_batch_file(program, process->command, line, error);
    } else {
        quoting_for_program(program, process->command, line);
    }
    free(program);
    return ok;
}

/* Windows wants it sorted. The names are in capitals already. */
static wchar_t *make_environment(const struct doc *environment)
{
    struct doc *names = doc_sorted_keys(environment);
    struct buffer block = {0};
    DOC_EACH (name, names) {
        buffer_format(&block, "%s=%s%c", doc_as_text(name),
                      doc_text(environment, doc_as_text(name)), 0);
    }
    buffer_add_char(&block, '\0');
    wchar_t *wide = wide_from_bytes(block.bytes, block.size);
    buffer_clear(&block);
    doc_free(names);
    return wide;
}

static bool open_handles(const struct process *process, struct child *child, struct error *error)
{
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    child->standard[0] = CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                     &inherited, OPEN_EXISTING, 0, NULL);
    return (child->standard[0] != INVALID_HANDLE_VALUE &&
            CreatePipe(&child->pipes[STREAM_OUT], &child->standard[1], &inherited, PIPE_BYTES) &&
            CreatePipe(&child->pipes[STREAM_ERR], &child->standard[2], &inherited, PIPE_BYTES) &&
            (child->job = make_job(process->measured))) ||
           wide_fail("prepare", "a process", error);
}

/* Leaves it suspended, so that the cost of making a process stays out of the measurement. */
static bool create(const struct process *process, const char *line, struct child *child,
                   struct error *error)
{
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 2, 0, &size);
    STARTUPINFOEXW startup = {
        .StartupInfo = {.cb = sizeof startup,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput = child->standard[0],
                        .hStdOutput = child->standard[1],
                        .hStdError = child->standard[process->one_stream ? 1 : 2]},
        .lpAttributeList = memory_new(size),
    };
    wchar_t *wide_line = wide_from_text(line);
    wchar_t *folder = wide_from_path(process->folder);
    wchar_t *environment = make_environment(process->environment);
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | CREATE_NEW_PROCESS_GROUP |
                  EXTENDED_STARTUPINFO_PRESENT;
    /* The list of handles keeps a socket that was just made from leaking into the command. */
    bool ok =
        InitializeProcThreadAttributeList(startup.lpAttributeList, 2, 0, &size) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  child->standard, sizeof child->standard, NULL, NULL) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, ATTRIBUTE_JOB_LIST, &child->job,
                                  sizeof child->job, NULL, NULL) &&
        CreateProcessW(NULL, wide_line, NULL, NULL, TRUE, flags, environment, folder,
                       &startup.StartupInfo, &child->started);
    if (!ok) {
        wide_fail("run", "its program", error);
        DWORD cause = GetLastError();
        if (cause == ERROR_BAD_EXE_FORMAT || cause == ERROR_EXE_MACHINE_TYPE_MISMATCH ||
            cause == ERROR_FILE_NOT_FOUND || cause == ERROR_FILENAME_EXCED_RANGE) {
            error->kind = ERROR_INPUT;
        }
    }
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    free(environment);
    free(folder);
    free(wide_line);
    return ok;
}

/* Gives whether there was anything. */
static bool relay(const struct process *process, const struct child *child)
{
    bool any = false;
    for (enum stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        char bytes[READ_BYTES];
        DWORD size = 0;
        if (PeekNamedPipe(child->pipes[stream], NULL, 0, NULL, &size, NULL) && size > 0 &&
            ReadFile(child->pipes[stream], bytes, size < READ_BYTES ? size : READ_BYTES, &size,
                     NULL)) {
            any = true;
            if (process->on_output) {
                process->on_output(process->context, stream, bytes, size);
            }
        }
    }
    return any;
}

static bool attend(const struct process *process, const struct child *child, struct ending *ending,
                   struct error *error)
{
    double start = clock_steady_seconds();
    ResumeThread(child->started.hThread);
    for (DWORD wait_ms = POLL_MS;; wait_ms = relay(process, child) ? 0 : POLL_MS) {
        bool ended = WaitForSingleObject(child->started.hProcess, wait_ms) != WAIT_TIMEOUT;
        ending->seconds = clock_steady_seconds() - start;
        if (ended || ending->seconds > process->timeout_seconds) {
            ending->kind = ended ? ENDING_EXITED : ENDING_TIMED_OUT;
            return true;
        }
        if (process->interrupted && process->interrupted(process->context)) {
            return error_set(error, ERROR_STALE, "interrupted");
        }
    }
}

static JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account_of(HANDLE job)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = {0};
    QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &account, sizeof account,
                              NULL);
    return account;
}

static int64_t ticks_used(HANDLE job)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = account_of(job);
    return account.TotalUserTime.QuadPart + account.TotalKernelTime.QuadPart;
}

/* Tells work that was left in the background from a server that only waits. */
static void linger(HANDLE job, struct background *background)
{
    /* The job may go on counting the command's own process for a moment. */
    Sleep(POLL_MS);
    if (account_of(job).ActiveProcesses == 0) {
        return;
    }
    snprintf(background->name, sizeof background->name, "a process");
    int64_t ticks = ticks_used(job);
    double start = clock_steady_seconds();
    while (!background->ended && background->seconds * 1000 < PLATFORM_LINGER_MS) {
        Sleep(POLL_MS);
        background->seconds = clock_steady_seconds() - start;
        background->ended = account_of(job).ActiveProcesses == 0;
    }
    double cpu_seconds = (double)(ticks_used(job) - ticks) * NS_PER_TICK / 1e9;
    background->busy = !background->ended && cpu_seconds > background->seconds / 4;
}

/* Waits, because a dying process still holds its folder and its files. */
static void end_job(HANDLE job)
{
    TerminateJobObject(job, 1);
    int64_t deadline_ms = clock_steady_ms() + DEATH_PATIENCE_MS;
    while (account_of(job).ActiveProcesses > 0 && clock_steady_ms() < deadline_ms) {
        Sleep(1);
    }
}

static int64_t ticks_of(FILETIME time)
{
    return (int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

/* Wine's jobs keep no accounts; the first process's own figures then stand in. */
static void read_usage(const struct child *child, struct ending *ending)
{
    int64_t ticks = ticks_used(child->job);
    FILETIME times[4];
    if (ticks == 0 &&
        GetProcessTimes(child->started.hProcess, times, times + 1, times + 2, times + 3)) {
        ticks = ticks_of(times[2]) + ticks_of(times[3]);
    }
    ending->cpu_ns = ticks * NS_PER_TICK;

    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    PROCESS_MEMORY_COUNTERS own = {0};
    QueryInformationJobObject(child->job, JobObjectExtendedLimitInformation, &limits, sizeof limits,
                              NULL);
    GetProcessMemoryInfo(child->started.hProcess, &own, sizeof own);
    ending->peak_bytes =
        (int64_t)(limits.PeakJobMemoryUsed ? limits.PeakJobMemoryUsed : own.PeakPagefileUsage);
}

static void read_exit(const struct child *child, struct ending *ending)
{
    DWORD code = 0;
    GetExitCodeProcess(child->started.hProcess, &code);
    /* An NTSTATUS of the severity "error", as against a small negative number. */
    ending->kind = code >> 28 == 0xC ? ENDING_CRASHED : ENDING_EXITED;
    for (size_t at = 0; at < COUNT_OF(CODES_OF_A_KILL); at++) {
        ending->kind = code == CODES_OF_A_KILL[at] ? ENDING_KILLED : ending->kind;
    }
    if (ending->kind == ENDING_EXITED) {
        ending->code = (int)code;
        snprintf(ending->description, sizeof ending->description, "exited with code %d", (int)code);
    } else {
        snprintf(ending->description, sizeof ending->description, "was ended with status 0x%08lX%s",
                 code, code == STATUS_DLL_NOT_FOUND ? " (a DLL is missing)" : "");
    }
}

static void close_handles(const struct child *child)
{
    HANDLE handles[] = {
        child->job,         child->pipes[0],    child->pipes[1],        child->standard[0],
        child->standard[1], child->standard[2], child->started.hThread, child->started.hProcess};
    for (size_t at = 0; at < COUNT_OF(handles); at++) {
        if (handles[at]) {
            CloseHandle(handles[at]);
        }
    }
}

bool platform_run(const struct process *process, struct ending *ending, struct error *error)
{
    struct buffer line = {0};
    struct child child = {0};
    *ending = (struct ending){0};
    bool ok = make_line(process, &line, error) && open_handles(process, &child, error) &&
              create(process, line.bytes, &child, error);
    if (ok) {
        ok = attend(process, &child, ending, error);
        if (ok && process->lingers && ending->kind == ENDING_EXITED) {
            linger(child.job, &ending->background);
        }
        end_job(child.job);
        for (int round = 0; round <= PIPE_BYTES / READ_BYTES && relay(process, &child); round++) {
        }
        read_usage(&child, ending);
        if (ending->kind == ENDING_EXITED) {
            read_exit(&child, ending);
        }
    } else if (error->kind == ERROR_INPUT) {
        ending->kind = ENDING_NOT_STARTED;
        snprintf(ending->description, sizeof ending->description, "could not start: %.200s",
                 error->message);
        ok = true;
    }
    close_handles(&child);
    buffer_clear(&line);
    return ok;
}

struct doc *platform_arguments(const struct doc *command, const char *folder)
{
    (void)folder;
    if (!doc_as_text(command)) {
        return doc_share(command);
    }
    static const char *const SHELL[] = {"cmd", "/d", "/s", "/c"};
    struct doc *arguments = doc_new_list();
    for (size_t at = 0; at < COUNT_OF(SHELL); at++) {
        doc_add_text(arguments, SHELL[at]);
    }
    doc_add(arguments, command);
    return arguments;
}

bool platform_counts_instructions(void)
{
    return false;
}
