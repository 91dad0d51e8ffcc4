/* Makes what has come of a lost attempt's stdout or stderr a stored stream like any other. */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/transfer/cut_stream.h"
#include "jobmanager/files/serving.h"
#include "jobmanager/files/trailer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As its worker would have done, had it been stopped. */
static bool middle_cut(int fd, uint64_t *size)
{
    bytes_t rest = {0};

    cut_line_add(&rest, *size - CUT_START - CUT_END);
    VECTOR_RESERVE(rest, CUT_END);

    bool cut = fs_read_at(fd, rest.at + rest.count, CUT_END, *size - CUT_END) &&
               ftruncate(fd, CUT_START) == 0 && fs_write_all(fd, rest.at, rest.count + CUT_END);

    *size = CUT_START + rest.count + CUT_END;
    free(rest.at);
    return cut;
}

/* The digest that was taken as the bytes came is used if there is one, so that damage shows. */
static bool part_seal(part_t *part, int fd, const char *path)
{
    uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);

    if (size > CANCELLED_OUTPUT_LIMIT)
        return middle_cut(fd, &size) && trailer_make(fd, path, size);
    if (part->digester && digester_size(part->digester) == size)
        return trailer_write(fd, path, &part->digester);
    return trailer_make(fd, path, size);
}

void file_store_salvage(file_store_t *self, const stored_name_t *name)
{
    arena_t arena = {0};
    char *path = stored_path(&arena, name), *from = stored_part_path(&arena, name);
    char *folder = file_store_folder_path(&arena, &name->folder);
    int fd = open(from, O_RDWR | O_APPEND | O_CLOEXEC);

    if (fd >= 0 &&
        !(fs_close(fd, part_seal(part_ensure(self, from), fd, path) && fdatasync(fd) == 0) &&
          file_store_folder_ensure(folder, FILES_FOLDER) && rename(from, path) == 0 &&
          fs_sync_folder(folder)))
        log_fault("cannot keep '%s', the output of an attempt that was lost: %m", from);
    file_store_drop_part(self, name);
    arena_clear(&arena);
}
