#include "common/files/file_view.h"

#include "common/base/kernel_file.h"
#include "common/files/digest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t file_view(void)
{
    struct stat mounts, root;
    arena_t arena = {0};
    bytes_t facts = {0};
    uint64_t view = 0;

    bytes_add_text(&facts, kernel_boot_id(&arena));
    arena_clear(&arena);
    if (facts.count > 0 && stat("/proc/self/ns/mnt", &mounts) == 0 && stat("/", &root) == 0) {
        const uint64_t numbers[] = {mounts.st_ino, root.st_dev, root.st_ino, geteuid()};

        bytes_append(&facts, numbers, sizeof numbers);
        memcpy(&view, digest_of(facts.at, facts.count).bytes, sizeof view);
    }
    free(facts.at);
    return view;
}
