/* Asks the kernel, and the root of the cgroup tree that this process sees. */
#include "runtime/system/machine_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static size_t container_bytes(const char *path) {
    char text[32] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const size_t bytes =
        file >= 0 && read(file, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
    if (file >= 0)
        close(file);
    return bytes ? bytes : SIZE_MAX;
}

size_t nt_memory_limit(void) {
    const size_t machine = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t container =
        nt_min_size(container_bytes("/sys/fs/cgroup/memory.max"),
                    container_bytes("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return nt_min_size(machine, container) / 5 * 2;
}

bool nt_check_memory(double bytes, nt_failure_kind kind, const nt_place *place, const char *what,
                     nt_failure *failure) {
    const double limit = (double)nt_memory_limit();
    return bytes <= limit ||
           nt_fail_at(failure, kind, place, "%s" NT_NEEDS_MEMORY, what, bytes / 1e9, limit / 1e9);
}
