#include "worker/files/pack_list.h"

#include "common/base/fs.h"
#include "common/files/digest.h"
#include "common/task/software_pack.h"
#include "common/task/software_unpack.h"
#include "worker/files/cache_tree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static char *list_path(const char *tree, const Pb__SoftwarePack *pack)
{
    return mem_format("%s/" CACHE_TREE_LISTS "/%s", tree,
                      pack->digest.len == DIGEST_SIZE ? digest_name(pack->digest.data).text : "");
}

bool pack_list_write(const char *tree, const Pb__SoftwarePack *pack, const Pb__Manifest *list)
{
    char *path = list_path(tree, pack);
    bytes_t encoded = {0};

    wire_encode(list, &encoded);

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = fd >= 0 && fs_close(fd, fs_write_all(fd, encoded.at, encoded.count));

    free(encoded.at);
    free(path);
    return written;
}

bool pack_list_exists(const char *tree, const Pb__SoftwarePack *pack)
{
    char *path = list_path(tree, pack);
    bool exists = access(path, F_OK) == 0;

    free(path);
    return exists;
}

Pb__Manifest *pack_list_read(arena_t *arena, const char *tree, const Pb__SoftwarePack *pack)
{
    char *path = list_path(tree, pack);
    bytes_t encoded = {0};
    fault_t ignored;
    Pb__Manifest *list =
        fs_read_file(path, SOFTWARE_PACK_LIMIT, &encoded, &ignored)
            ? wire_decode_as(arena, &pb__manifest__descriptor, encoded.at, encoded.count)
            : NULL;

    free(encoded.at);
    free(path);
    return list && software_list_drop(list, pack) ? list : NULL;
}
