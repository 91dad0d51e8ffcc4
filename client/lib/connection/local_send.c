#include "client/lib/connection/local_send.h"

#include "common/base/fs.h"
#include "common/files/file_checksum.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define PLACES 64

/* Past its limit on a file's size, the program would get a signal. */
static bool window_is_allowed(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= PLACES * BULK_CHUNK;
}

local_send_t local_send_open(const char *address)
{
    local_send_t self = {.fd = -1};

    if (local_key_read(address, &self.key) && window_is_allowed())
        self.fd = memfd_create("jm-put", MFD_CLOEXEC);
    return self;
}

void local_send_close(local_send_t *self)
{
    fs_close_quietly(self->fd);
    self->fd = -1;
}

void local_send_divert(local_send_t *self, size_t place, Pb__Put *put, arena_t *arena)
{
    Pb__LocalFile local = PB__LOCAL_FILE__INIT;

    local.offset = place * BULK_CHUNK;
    local.length = (uint32_t)put->data.len;
    if (self->fd < 0 || place >= PLACES || local.length == 0 ||
        pwrite(self->fd, put->data.data, local.length, (off_t)local.offset) != local.length)
        return;
    local.key = (ProtobufCBinaryData){sizeof self->key, self->key.bytes};
    local.path = arena_format(arena, "/proc/%d/fd/%d", getpid(), self->fd);
    local.checksum = file_checksum_of(put->data.data, local.length);
    put->local = arena_copy(arena, &local, sizeof local);
    put->data.len = 0;
}
