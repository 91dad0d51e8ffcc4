#include "worker/host/kfd.h"

#include "common/base/kernel_file.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER "/sys/class/kfd/kfd"

static uint64_t property(arena_t *arena, const char *folder, const char *name)
{
    const char *value = kernel_text_line(kernel_file_read(arena, folder, "properties"), name);

    return value ? strtoull(value, NULL, 10) : 0;
}

/* Processors are nodes too, and have no SIMD units. */
void kfd_list(arena_t *arena, gpus_t *gpus)
{
    for (unsigned node = 0, index = 0;; node++) {
        const char *folder = arena_format(arena, DRIVER "/topology/nodes/%u", node);
        const char *kfd_id = kernel_file_read(arena, folder, "gpu_id");

        if (!*kfd_id)
            return;
        if (property(arena, folder, "simd_count ") == 0)
            continue;

        uint64_t unique = property(arena, folder, "unique_id ");
        Pb__Gpu *info = WIRE_NEW(arena, gpu);

        info->id = unique ? arena_format(arena, "GPU-%016" PRIx64, unique)
                          : arena_format(arena, "%u", index);
        info->model = arena_format(arena, "AMD %04" PRIx64, property(arena, folder, "device_id "));
        info->memory =
            property(arena, arena_format(arena, "%s/mem_banks/0", folder), "size_in_bytes ");
        VECTOR_PUSH(*gpus,
                    (gpu_t){info, index++, info->id, NULL, (uint32_t)strtoul(kfd_id, NULL, 10)});
    }
}

void kfd_list_users(const gpu_t *gpu, pids_t *pids)
{
    arena_t arena = {0};
    const char *name = arena_format(&arena, "vram_%u", gpu->kfd_id);
    glob_t found = {0};

    glob(DRIVER "/proc/*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (strtoull(kernel_file_read(&arena, found.gl_pathv[i], name), NULL, 10) > 0)
            VECTOR_PUSH(*pids, (pid_t)strtol(basename(found.gl_pathv[i]), NULL, 10));
    globfree(&found);
    arena_clear(&arena);
}
