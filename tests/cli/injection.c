// A library to preload, which makes one system call fail for the files whose path has some text.
//
// FAULT_CALL is read, close, flock, fdatasync, rename, mmap or pthread_create, or "change" for
// any call that makes, renames or removes a name. FAULT_ERRNO is the error, or 0 to kill the program.
// FAULT_PATH is the text, and FAULT_AFTER the number of such calls that succeed first.
//
// With FAULT_SIGNAL or FAULT_SCRIPT nothing fails. Instead the call waits until the program has taken
// that signal, or the script has run, so that no test has to win a race. With FAULT_CALL=nfs, a file
// that is deleted while it is open leaves another name behind, as it does on NFS.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_int calls;
// The thread that takes a signal cancels the run, and then sleeps. No other thread sleeps.
static atomic_int has_slept;

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    has_slept = 1;
    return syscall(SYS_clock_nanosleep, clock, flags, time, left) < 0 ? errno : 0;
}

static void interrupt(void) {
    if (getenv("FAULT_SCRIPT")) {
        if (system("LD_PRELOAD= sh -ec \"$FAULT_SCRIPT\"") != 0) abort();
        return;
    }
    kill(getpid(), atoi(getenv("FAULT_SIGNAL")));
    while (!has_slept) sched_yield();
}

static int fails(const char *call, int descriptor) {
    if (strcmp(call, getenv("FAULT_CALL")) != 0) return 0;
    if (*getenv("FAULT_PATH")) {
        char link[40], path[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, getenv("FAULT_PATH"))) return 0;
    }
    int late = calls++ - atoi(getenv("FAULT_AFTER"));
    if (late < 0) return 0;
    if (getenv("FAULT_SCRIPT") || getenv("FAULT_SIGNAL")) {
        if (late == 0) interrupt();
        return 0;
    }
    errno = atoi(getenv("FAULT_ERRNO"));
    if (errno == 0) {
        kill(getpid(), SIGKILL);
        pause();
    }
    return 1;
}

ssize_t read(int descriptor, void *buffer, size_t length) {
    return fails("read", descriptor) ? -1 : syscall(SYS_read, descriptor, buffer, length);
}

ssize_t pread64(int descriptor, void *buffer, size_t length, off64_t offset) {
    return fails("read", descriptor) ? -1 : syscall(SYS_pread64, descriptor, buffer, length, offset);
}

int close(int descriptor) {
    int has_failed = fails("close", descriptor), result = syscall(SYS_close, descriptor);
    return has_failed ? -1 : result;
}

int flock(int descriptor, int operation) {
    return fails("flock", descriptor) ? -1 : syscall(SYS_flock, descriptor, operation);
}

int fdatasync(int descriptor) {
    return fails("fdatasync", descriptor) ? -1 : syscall(SYS_fdatasync, descriptor);
}

int fsync(int descriptor) {
    return fails("fdatasync", descriptor) ? -1 : syscall(SYS_fsync, descriptor);
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (flags & O_CREAT && fails("change", -1)) return -1;
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int mkdir(const char *path, mode_t mode) {
    return fails("change", -1) ? -1 : syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int rename(const char *from, const char *to) {
    return fails("change", -1) || fails("rename", -1) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

static int is_open(int folder, const char *path) {
    struct stat file, other;
    if (fstatat(folder, path, &file, 0) < 0 || !S_ISREG(file.st_mode)) return 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        if (fstat(descriptor, &other) == 0 && other.st_dev == file.st_dev && other.st_ino == file.st_ino) return 1;
    }
    return 0;
}

int unlinkat(int folder, const char *path, int flags) {
    if (strcmp(getenv("FAULT_CALL"), "nfs") == 0 && is_open(folder, path)) {
        char renamed[4096];
        snprintf(renamed, sizeof renamed, "%s.nfs", path);
        return renameat(folder, path, folder, renamed);
    }
    return fails("change", -1) ? -1 : syscall(SYS_unlinkat, folder, path, flags);
}

int unlink(const char *path) {
    return unlinkat(AT_FDCWD, path, 0);
}

int rmdir(const char *path) {
    return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

void *mmap64(void *address, size_t length, int access, int flags, int descriptor, off64_t offset) {
    if (fails("mmap", descriptor)) return MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, length, access, flags, descriptor, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return fails("pthread_create", -1) ? errno : real(thread, attributes, run, argument);
}
