/* Any bytes as a job's list of attached files. No path that is accepted leads out of its folder. */
#include "common/task/manifest.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    manifest_t manifest = {0};
    fault_t fault;

    if (manifest_decode(&manifest, data, size, &fault)) {
        for (size_t i = 0; i < manifest.count; i++) {
            const char *path = manifest.entries[i]->path;
            char *framed = mem_format("/%s/", path);

            require(*path != '/' && !strstr(framed, "/../"));
            require(manifest_find(&manifest, path) == i);
            free(framed);
        }
    }
    manifest_free(&manifest);
    return 0;
}
