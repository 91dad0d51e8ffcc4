/* The file is copied and not mapped. So what was checked cannot change, and the value keeps no disk
 * space once its job is destroyed. */
#include "client/lib/connection/local_read.h"

#include "client/lib/connection/channel.h"
#include "common/base/fs.h"
#include "common/files/digest.h"
#include "common/files/file_checksum.h"
#include "common/net/local_key.h"

#include <fcntl.h>
#include <string.h>

#define STRETCH (8 * MIB)

/* A result is as a rule read once, so its pages are let go, to be used again for the reader's. */
static local_read_t bytes_read(const jm_t *jm, int fd, uint8_t *buffer, uint64_t size,
                               file_checksum_t *checksum)
{
    for (uint64_t done = 0, released = 0; done < size;) {
        size_t step = MIN(size - done, DIGEST_PIECE);

        if (!fs_read_at(fd, buffer + done, step, done))
            return LOCAL_READ_DECLINED;
        file_checksum_add(checksum, buffer + done, step);
        done += step;
        if (done < size && done - released < STRETCH)
            continue;
        posix_fadvise(fd, (off_t)released, done < size ? STRETCH : 0, POSIX_FADV_DONTNEED);
        released = done;
        if (done < size && !cluster_go_on(jm))
            return LOCAL_READ_FAILED;
    }
    return LOCAL_READ_DONE;
}

static local_read_t file_read(const jm_t *jm, const Pb__Chunk *shown, void *buffer)
{
    int fd = open(shown->local->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return LOCAL_READ_DECLINED;

    file_checksum_t *summer = file_checksum_new();
    local_read_t read = bytes_read(jm, fd, buffer, shown->size, summer);
    uint64_t checksum = file_checksum_finish(summer);

    fs_close_quietly(fd);
    if (read != LOCAL_READ_DONE)
        return read;

    bool sound = shown->local->checksum ? checksum == shown->local->checksum
                                        : memcmp(digest_of(buffer, shown->size).bytes,
                                                 shown->digest.data, DIGEST_SIZE) == 0;

    return sound ? LOCAL_READ_DONE : LOCAL_READ_DECLINED;
}

local_read_t local_read(jm_t *jm, const Pb__FileRef *file, uint64_t size, void *buffer)
{
    channel_t *channel = channel_take(jm);
    call_t call = {0};
    curve_key_t key;

    if (!channel)
        return LOCAL_READ_FAILED;

    bool is_local = local_key_read(channel_address(channel), &key);

    channel_give_back(&channel);
    if (!is_local)
        return LOCAL_READ_DECLINED;

    Pb__Get *get = CALL_BEGIN(&call, GET);

    get->file = (Pb__FileRef *)file;
    get->local_key = (ProtobufCBinaryData){sizeof key, key.bytes};

    const Pb__Chunk *shown = CALL_RUN(jm, &call, CHUNK);
    local_read_t read = shown ? LOCAL_READ_DECLINED : LOCAL_READ_FAILED;

    if (shown && shown->local && shown->size == size && shown->digest.len == DIGEST_SIZE)
        read = file_read(jm, shown, buffer);
    call_clear(&call);
    return read;
}
