#include "jobmanager/files/show_local.h"

#include "common/base/fs.h"
#include "jobmanager/files/trailer.h"

#include <fcntl.h>
#include <unistd.h>

void file_store_show_local(const char *state, const stored_name_t *name, arena_t *arena,
                           Pb__Chunk *chunk)
{
    char *path = stored_path(arena, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Pb__LocalFile local = PB__LOCAL_FILE__INIT;
    trailer_t trailer = {.digest = name->digest};

    if (fd >= 0 && !name->task)
        trailer.size = (uint64_t)lseek(fd, 0, SEEK_END);
    if (fd < 0 || !fs_close(fd, !name->task || trailer_read(fd, path, &trailer)))
        return;
    local.path = arena_format(arena, "%s/%s", state, path);
    local.checksum = trailer.checksum;
    chunk->local = arena_copy(arena, &local, sizeof local);
    chunk->size = trailer.size;
    chunk->digest.len = DIGEST_SIZE;
    chunk->digest.data = arena_copy(arena, &trailer.digest, DIGEST_SIZE);
}
