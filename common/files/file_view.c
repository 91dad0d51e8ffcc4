#include "common/files/file_view.h"

#include "common/base/fs.h"
#include "common/files/digest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t file_view(void)
{
    struct stat mounts, root;
    bytes_t facts = {0};
    fault_t ignored;
    uint64_t view = 0;

    if (stat("/proc/self/ns/mnt", &mounts) == 0 && stat("/", &root) == 0 &&
        fs_read_file("/proc/sys/kernel/random/boot_id", KIB, &facts, &ignored)) {
        const uint64_t numbers[] = {mounts.st_ino, root.st_dev, root.st_ino, geteuid()};

        bytes_append(&facts, numbers, sizeof numbers);
        memcpy(&view, digest_of(facts.at, facts.count).bytes, sizeof view);
    }
    free(facts.at);
    return view;
}
