#include "common/files/system_libraries.h"

#include "common/base/fs.h"

#include <link.h>
#include <string.h>

#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"

/* As ldconfig writes them, perhaps after a list in an older format. Offsets count from the header.
 */
typedef struct {
    char magic[sizeof CACHE_MAGIC - 1];
    uint32_t count, unused[6];
} cache_header_t;

typedef struct {
    uint32_t flags, name, path, unused;
    uint64_t processor_features;
} cache_row_t;

/* The linker's name for the ELF header of the file that this code is in. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start") __attribute__((visibility("hidden")));

bool system_libraries_can_load(arena_t *arena, const char *path, elf_file_t *file)
{
    return elf_file_read(arena, path, file) && file->machine == own_header.e_machine;
}

static const char *cache_search(const bytes_t *cache, arena_t *arena, const char *name,
                                elf_file_t *file)
{
    const char *start =
        cache->count ? memmem(cache->at, cache->count, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    size_t size = start ? cache->count - (size_t)(start - (char *)cache->at) : 0;
    cache_header_t header;
    cache_row_t row;

    if (size < sizeof header)
        return NULL;
    memcpy(&header, start, sizeof header);
    for (size_t i = 0; i < MIN(header.count, (size - sizeof header) / sizeof row); i++) {
        memcpy(&row, start + sizeof header + i * sizeof row, sizeof row);
        if (row.name < size && row.path < size && !row.processor_features &&
            strcmp(start + row.name, name) == 0 &&
            system_libraries_can_load(arena, start + row.path, file))
            return arena_string(arena, start + row.path);
    }
    return NULL;
}

const char *system_libraries_find(system_libraries_t *self, arena_t *arena, const char *name,
                                  elf_file_t *file)
{
    static const char *const FOLDERS[] = {"/lib64", "/usr/lib64", "/lib", "/usr/lib"};
    fault_t ignored;

    if (!self->loaded && !fs_read_file(CACHE_PATH, 16 * MIB, &self->cache, &ignored))
        self->cache.count = 0;
    self->loaded = true;

    const char *path = cache_search(&self->cache, arena, name, file);

    for (size_t i = 0; !path && i < COUNT_OF(FOLDERS); i++) {
        path = arena_format(arena, "%s/%s", FOLDERS[i], name);
        path = system_libraries_can_load(arena, path, file) ? path : NULL;
    }
    return path;
}
