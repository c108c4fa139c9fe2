#include "agent/platform/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/memory.h"

enum {
    TEXT_BYTES = 8192,
    FORKED_WITHOUT_EXEC = 0x40, /* The kernel's PF_FORKNOEXEC. */
    /* Fields of /proc/PID/stat, numbered as in proc(5). */
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_USER_TICKS = 14, /* Then system ticks, and both again for its reaped children. */
    FIELD_THREADS = 20,
    FIELD_RESIDENT = 24,
};

static void read_text(pid_t process, const char *name, char *text)
{
    snprintf(text, TEXT_BYTES, "/proc/%d/%s", process, name);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, TEXT_BYTES - 1);
    text[size > 0 ? size : 0] = '\0';
    if (file >= 0) {
        close(file);
    }
}

/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
static bool read_process(pid_t id, struct tree_process *process)
{
    char text[TEXT_BYTES];
    read_text(id, "stat", text);
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < 4) {
        return false;
    }
    *process = (struct tree_process){.id = id};
    snprintf(process->name, sizeof process->name, "%.*s", (int)(rest - name - 1), name + 1);
    char state = rest[2];
    rest += 3;
    long long fields[FIELD_RESIDENT + 1] = {0};
    for (int at = FIELD_PARENT; at <= FIELD_RESIDENT; at++) {
        fields[at] = strtoll(rest, &rest, 10);
    }
    const long long *ticks = fields + FIELD_USER_TICKS;
    process->parent = (pid_t)fields[FIELD_PARENT];
    process->ended = state == 'Z' && fields[FIELD_THREADS] <= 1;
    process->runnable = state == 'R';
    process->only_forked = fields[FIELD_FLAGS] & FORKED_WITHOUT_EXEC;
    process->cpu_seconds =
        (double)(ticks[0] + ticks[1] + ticks[2] + ticks[3]) / (double)sysconf(_SC_CLK_TCK);
    process->resident_pages = fields[FIELD_RESIDENT];
    return true;
}

struct tree_process *tree_list(pid_t root, size_t *count)
{
    size_t total = 0;
    size_t capacity = 1;
    struct tree_process *all = memory_new(sizeof *all);
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct tree_process process;
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && id != root && read_process(id, &process)) {
            *MEMORY_APPEND(all, total, capacity) = process;
        }
    }
    if (folder) {
        closedir(folder);
    }
    /* Descendants move to the front, one parent's children at a time. */
    size_t found = 0;
    for (size_t turn = 0; turn <= found; turn++) {
        pid_t parent = turn ? all[turn - 1].id : root;
        for (size_t at = found; at < total; at++) {
            if (all[at].parent == parent) {
                struct tree_process child = all[at];
                all[at] = all[found];
                all[found++] = child;
            }
        }
    }
    *count = found;
    return all;
}

static int64_t bytes_after(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? strtoll(line + strlen(label), NULL, 10) * 1024 : 0;
}

/* Between vfork and exec a child lives in its parent's memory. */
static bool borrows_memory(const struct tree_process *child)
{
    if (!child->only_forked) {
        return false;
    }
    long request = syscall(SYS_kcmp, child->id, child->parent, KCMP_VM, 0, 0);
    struct tree_process parent;
    return request >= 0 ? request == 0
                        : read_process(child->parent, &parent) &&
                              parent.resident_pages == child->resident_pages;
}

int64_t tree_resident_bytes(pid_t root)
{
    size_t count = 0;
    struct tree_process *processes = tree_list(root, &count);
    int64_t own_bytes = 0;
    int64_t file_bytes = 0;
    for (size_t at = 0; at < count; at++) {
        char text[TEXT_BYTES];
        if (borrows_memory(&processes[at])) {
            continue;
        }
        /* A share of a library would depend on who else on the machine uses it, so mapped files
         * count as those of the process that has the most. */
        read_text(processes[at].id, "status", text);
        int64_t mapped_bytes = bytes_after(text, "\nRssFile:");
        file_bytes = mapped_bytes > file_bytes ? mapped_bytes : file_bytes;
        int64_t whole_bytes = bytes_after(text, "\nRssAnon:") + bytes_after(text, "\nRssShmem:");
        /* This walks the page tables, which a lone process is spared. */
        if (count > 1) {
            read_text(processes[at].id, "smaps_rollup", text);
        }
        own_bytes += strstr(text, "\nPss_Anon:")
                         ? bytes_after(text, "\nPss_Anon:") + bytes_after(text, "\nPss_Shmem:")
                     : *text ? whole_bytes
                             : 0;
    }
    free(processes);
    return own_bytes + file_bytes;
}

int64_t tree_peak_bytes(pid_t process)
{
    char text[TEXT_BYTES];
    read_text(process, "status", text);
    return bytes_after(text, "\nVmHWM:");
}
