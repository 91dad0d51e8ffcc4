#include "common/net/local_key.h"

#include "common/base/fs.h"

#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *key_path(const char *address)
{
    return mem_format("%s.local-key", address);
}

static int key_open(const char *address, int flags)
{
    if (address[0] != '/')
        return -1;

    char *path = key_path(address);
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

    free(path);
    return fd;
}

void local_key_remove(const char *address)
{
    char *path = key_path(address);

    if (address[0] == '/')
        unlink(path);
    free(path);
}

bool local_key_make(const char *address, curve_key_t *key)
{
    local_key_remove(address);
    randombytes_buf(key, sizeof *key);

    int fd = key_open(address, O_WRONLY | O_CREAT | O_EXCL);

    return fd >= 0 && fs_close(fd, fs_write_all(fd, key, sizeof *key));
}

bool local_key_read(const char *address, curve_key_t *key)
{
    int fd = key_open(address, O_RDONLY);
    struct stat status;

    return fd >= 0 && fs_close(fd, fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                                       fs_read_at(fd, key, sizeof *key, 0));
}

bool local_key_matches(const curve_key_t *key, ProtobufCBinaryData shown)
{
    return shown.len == sizeof *key && sodium_memcmp(shown.data, key, sizeof *key) == 0;
}
