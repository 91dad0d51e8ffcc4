#include "jobmanager/files/show_local.h"

#include "common/base/fs.h"
#include "jobmanager/files/trailer.h"

#include <fcntl.h>

void file_store_show_local(const char *state, const stored_name_t *name, arena_t *arena,
                           Pb__Chunk *chunk)
{
    char *path = stored_path(arena, name);
    int fd = name->task ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    Pb__LocalFile local = PB__LOCAL_FILE__INIT;
    trailer_t trailer;

    if (fd < 0 || !fs_close(fd, trailer_read(fd, path, &trailer)))
        return;
    local.path = arena_format(arena, "%s/%s", state, path);
    local.checksum = trailer.checksum;
    chunk->local = arena_copy(arena, &local, sizeof local);
    chunk->size = trailer.size;
    chunk->digest.len = DIGEST_SIZE;
    chunk->digest.data = arena_copy(arena, &trailer.digest, DIGEST_SIZE);
}
