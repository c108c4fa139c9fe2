#include "agent/platform/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/memory.h"

#if defined(__x86_64__)
#define NATIVE_CALLS AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define NATIVE_CALLS AUDIT_ARCH_AARCH64
#else
#define NATIVE_CALLS 0
#endif

enum {
    NONE = -1,
    PAGE_BYTES = 4096,
    WRITING = O_WRONLY | O_RDWR,
    STEPS_PER_CALL = 5,
};

/* `folder`, `path` and `flags` are positions among the call's arguments. */
static const struct call {
    int number;
    enum access access;
    int folder, path, flags;
} CALLS[] = {
    {SYS_openat, ACCESS_READ, 0, 1, 2},
    {SYS_openat2, ACCESS_READ, 0, 1, NONE}, /* Its flags are in memory, beyond a filter's reach. */
    {SYS_execve, ACCESS_RUN, NONE, 0, NONE},
    {SYS_execveat, ACCESS_RUN, 0, 1, NONE},
    {SYS_renameat, ACCESS_WRITE, 2, 3, NONE},
    {SYS_renameat2, ACCESS_WRITE, 2, 3, NONE},
    {SYS_linkat, ACCESS_WRITE, 2, 3, NONE},
#ifdef SYS_open
    {SYS_open, ACCESS_READ, NONE, 0, 1},
    {SYS_creat, ACCESS_WRITE, NONE, 0, NONE},
    {SYS_rename, ACCESS_WRITE, NONE, 1, NONE},
    {SYS_link, ACCESS_WRITE, NONE, 1, NONE},
#endif
    {SYS_exit_group, 0, NONE, NONE, NONE},
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Linux 5.0 to 5.4 accept the filter, but cannot let a call go on. */
static bool can_resume_calls(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.5") >= 0;
}

static struct sock_filter load(size_t offset)
{
    return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset);
}

static unsigned short write_filter(enum watch watch, struct sock_filter *steps)
{
    const struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_filter hold = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    struct sock_filter *next = steps;
    *next++ = load(offsetof(struct seccomp_data, arch));
    *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_CALLS, 1, 0);
    *next++ = allow;
    *next++ = load(offsetof(struct seccomp_data, nr));
    for (const struct call *call = CALLS; call < CALLS + COUNT_OF(CALLS); call++) {
        if (call->access != ACCESS_RUN && (call->path == NONE) != (watch == WATCH_MEMORY)) {
            continue;
        }
        bool by_flags = call->flags != NONE;
        *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)call->number, 0,
                                               by_flags ? STEPS_PER_CALL - 1 : 1);
        if (by_flags) {
            bool all = watch == WATCH_FILES;
            *next++ = load(offsetof(struct seccomp_data, args) + call->flags * sizeof(uint64_t));
            *next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K,
                                                   all ? O_DIRECTORY | O_PATH : WRITING, !all, all);
            *next++ = allow;
        }
        *next++ = hold;
    }
    *next++ = allow;
    return (unsigned short)(next - steps);
}

static int install(const struct sock_fprog *filter)
{
    /* Older kernels would also turn speculation off for a filtered process, and slow it. */
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, filter);
}

void watch_install(enum watch watch, int socket)
{
    struct sock_filter steps[(COUNT_OF(CALLS) + 1) * STEPS_PER_CALL];
    struct sock_fprog filter = {.len = write_filter(watch, steps), .filter = steps};
    if (!can_resume_calls()) {
        return;
    }
    int listener = install(&filter);
    if (listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
        listener = install(&filter);
    }
    if (listener >= 0) {
        union control control = {.header = {.cmsg_len = CMSG_LEN(sizeof listener),
                                            .cmsg_level = SOL_SOCKET,
                                            .cmsg_type = SCM_RIGHTS}};
        memcpy(CMSG_DATA(&control.header), &listener, sizeof listener);
        struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        sendmsg(socket, &message, MSG_NOSIGNAL);
        close(listener);
    }
}

int watch_accept(int socket)
{
    int listener = -1;
    union control control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
        control.header.cmsg_len == CMSG_LEN(sizeof listener)) {
        memcpy(&listener, CMSG_DATA(&control.header), sizeof listener);
    }
    return listener;
}

/* The read is split where a page ends, since the next may not exist. Gives the bytes read. */
static size_t read_memory(pid_t thread, uint64_t address, void *bytes, size_t size)
{
    size_t first = PAGE_BYTES - address % PAGE_BYTES;
    first = first < size ? first : size;
    char *start = NULL;
    memcpy((void *)&start, &address, sizeof start);
    struct iovec parts[] = {{start, first}, {start + first, size - first}};
    ssize_t got = process_vm_readv(thread, &(struct iovec){bytes, size}, 1, parts, 2, 0);
    return got > 0 ? (size_t)got : 0;
}

static void read_path(const struct call *kind, const __u64 *arguments, struct watched_call *call)
{
    char given[PATH_MAX];
    if (!memchr(given, 0, read_memory(call->thread, arguments[kind->path], given, sizeof given))) {
        return;
    }
    ssize_t size = 0;
    if (*given != '/') {
        int folder = kind->folder == NONE ? AT_FDCWD : (int)arguments[kind->folder];
        char link[64];
        snprintf(link, sizeof link, folder == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d",
                 call->thread, folder);
        size = readlink(link, call->path, sizeof call->path);
    }
    if (size < 0 || (size_t)size + strlen(given) + 2 > sizeof call->path) {
        *call->path = '\0';
        return;
    }
    if (size > 0 && *given) {
        call->path[size++] = '/';
    }
    memcpy(call->path + size, given, strlen(given) + 1);
}

bool watch_next(int listener, struct watched_call *call)
{
    struct seccomp_notif held = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) != 0) {
        return false;
    }
    const struct call *kind = CALLS;
    while (kind->number != held.data.nr && kind->path != NONE) {
        kind++;
    }
    uint64_t flags = kind->flags == NONE ? 0 : held.data.args[kind->flags];
    call->id = held.id;
    call->thread = (pid_t)held.pid;
    if (kind->number == SYS_openat2) {
        read_memory(call->thread, held.data.args[2], &flags, sizeof flags);
    }
    call->exits = kind->path == NONE;
    /* What a file held is of no use to a call that empties it or makes it. */
    bool updates = flags & O_RDWR && !(flags & (O_TRUNC | O_EXCL));
    call->access = updates ? ACCESS_UPDATE : flags & WRITING ? ACCESS_WRITE : kind->access;
    *call->path = '\0';
    if (!call->exits) {
        read_path(kind, held.data.args, call);
    }
    return true;
}

void watch_resume(int listener, const struct watched_call *call)
{
    struct seccomp_notif_resp answer = {.id = call->id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

bool watch_denies_rights(const char *program)
{
    struct stat status;
    return geteuid() != 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0 &&
           stat(program, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_mode & (S_ISUID | S_ISGID) ||
            getxattr(program, "security.capability", NULL, 0) > 0);
}
