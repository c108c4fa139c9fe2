#include "tests/support/scratch.h"

#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"

#define REPORT_NAME "sanitizer"
#define ROOM_BYTES 4e9

static char *root;
static pid_t root_owner;
static char *folder;
static pid_t folder_owner;
static void **kept;
static size_t kept_count;
static size_t kept_capacity;

static void require(bool ok, const struct error *error)
{
    if (!ok) {
        fprintf(stderr, "scratch: %s\n", error->message);
        abort();
    }
}

static void remove_root(void)
{
    if (getpid() == root_owner && !getenv("KEEP_SCRATCH")) {
        files_remove(root, &(struct error){0});
    }
}

void *scratch_keep(void *block)
{
    *MEMORY_APPEND(kept, kept_count, kept_capacity) = block;
    return block;
}

/* Memory if there is room for it: on a disk, the store's syncs take much of a test's time. */
static const char *temporary_folder(void)
{
    if (getenv("TMPDIR")) {
        return getenv("TMPDIR");
    }
    struct statvfs memory;
    bool suits = statvfs("/dev/shm", &memory) == 0 && access("/dev/shm", W_OK) == 0 &&
                 !(memory.f_flag & ST_NOEXEC) &&
                 (double)memory.f_bavail * (double)memory.f_frsize > ROOM_BYTES;
    return suits ? "/dev/shm" : "/tmp";
}

void scratch_start(void)
{
    root = text_format("%s/culprit-test-XXXXXX", temporary_folder());
    require(mkdtemp(root) && chmod(root, 0755) == 0, &(struct error){.message = "no folder"});
    root_owner = getpid();
    atexit(remove_root);

    const char *programs = dirname(dirname(scratch_keep(files_own_program())));
    setenv("PATH", scratch_keep(text_format("%s:%s", programs, getenv("PATH"))), 1);
    setenv("SOURCE_ROOT", scratch_keep(files_real_path(".")), 1);
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
    setenv("GIT_AUTHOR_NAME", "Test", 1);
    setenv("GIT_AUTHOR_EMAIL", "test@example.invalid", 1);
    setenv("GIT_COMMITTER_NAME", "Test", 1);
    setenv("GIT_COMMITTER_EMAIL", "test@example.invalid", 1);
    /* Nobody reads a coordinator's or an agent's own stderr, or asks how it ended. */
    const char *reports = scratch_keep(text_format("log_path=%s/" REPORT_NAME, root));
    setenv("ASAN_OPTIONS", reports, 0);
    setenv("UBSAN_OPTIONS", reports, 0);
    setenv("LSAN_OPTIONS", "print_suppressions=0", 0);
    unsetenv("CULPRIT_LAB");
    unsetenv("MAKEFLAGS");
    unsetenv("MAKELEVEL");
}

static bool show_report(const char *path, const char *name, void *count, struct error *error)
{
    struct buffer report = {0};
    if (text_starts(name, REPORT_NAME) && files_read(path, 1 << 30, &report, error) &&
        (strstr(buffer_text(&report), "SUMMARY") ||
         strstr(buffer_text(&report), "runtime error"))) {
        fprintf(stderr, "%.6000s\n", buffer_text(&report));
        ++*(int *)count;
    }
    buffer_clear(&report);
    return true;
}

int scratch_show_sanitizer_reports(void)
{
    int count = 0;
    files_each(root, show_report, &count, &(struct error){0});
    return count;
}

const char *scratch_folder(void)
{
    if (folder_owner != getpid()) {
        folder_owner = getpid();
        folder = scratch_keep(text_format("%s/%d", root, (int)folder_owner));
        struct error error;
        require(files_remove(folder, &error) && files_make_folder(folder, &error), &error);
        setenv("XDG_STATE_HOME", scratch_keep(text_format("%s/xdg", folder)), 1);
    }
    return folder;
}

const char *scratch_path(const char *format, ...)
{
    struct buffer path = {0};
    buffer_format(&path, "%s/", scratch_folder());
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&path, format, arguments);
    va_end(arguments);
    return scratch_keep(buffer_release(&path));
}

const char *scratch_write(const char *name, const char *text)
{
    const char *path = scratch_path("%s", name);
    struct error error;
    require(files_make_folder(dirname(scratch_keep(text_copy(path))), &error) &&
                files_write(path, text, strlen(text), 0755, &error),
            &error);
    return path;
}
