/* The file is read and not mapped. So what was checked cannot change, and a value keeps no disk
 * space once its job is destroyed. */
#include "client/lib/connection/local_read.h"

#include "client/lib/connection/channel.h"
#include "common/base/fs.h"
#include "common/files/digest.h"
#include "common/files/file_checksum.h"
#include "common/net/local_key.h"
#include "common/transfer/stored_stream.h"

#include <fcntl.h>
#include <stdlib.h>

#define STRETCH (8 * MIB) /* between looks for an interruption */

/* Into `buffer`, unless that is NULL. A file that came through a socket has no checksum. */
static local_read_t bytes_check(const jm_t *jm, int fd, const Pb__Chunk *shown, uint8_t *buffer)
{
    digester_t *digester = shown->local->checksum ? NULL : digester_new();
    file_checksum_t *checksum = file_checksum_new();
    uint8_t *spare = buffer ? NULL : mem_resize(NULL, DIGEST_PIECE);
    local_read_t read = LOCAL_READ_DONE;

    for (uint64_t at = 0; at < shown->size && read == LOCAL_READ_DONE; at += DIGEST_PIECE) {
        size_t size = MIN(shown->size - at, DIGEST_PIECE);
        uint8_t *piece = buffer ? buffer + at : spare;

        if (at > 0 && at % STRETCH == 0 && !cluster_go_on(jm))
            read = LOCAL_READ_FAILED;
        else if (!fs_read_at(fd, piece, size, at))
            read = LOCAL_READ_DECLINED;
        else if (digester)
            digester_add(digester, piece, size);
        else
            file_checksum_add(checksum, piece, size);
    }
    free(spare);

    bool sound = file_checksum_finish(checksum) == shown->local->checksum;

    if (digester)
        sound = digester_confirms(&digester, shown->digest.data);
    return read == LOCAL_READ_DONE && !sound ? LOCAL_READ_DECLINED : read;
}

static local_read_t key_find(jm_t *jm, curve_key_t *key)
{
    channel_t *channel = channel_take(jm);

    if (!channel)
        return LOCAL_READ_FAILED;

    bool is_local = local_key_read(channel_address(channel), key);

    channel_give_back(&channel);
    return is_local ? LOCAL_READ_DONE : LOCAL_READ_DECLINED;
}

/* `fd` is -1 unless it is done. */
static local_read_t file_open(jm_t *jm, const Pb__FileRef *file, uint64_t size, void *buffer,
                              int *fd)
{
    call_t call = {0};
    curve_key_t key;
    local_read_t read = key_find(jm, &key);

    *fd = -1;
    if (read != LOCAL_READ_DONE)
        return read;

    Pb__Get *get = CALL_BEGIN(&call, GET);

    get->file = (Pb__FileRef *)file;
    get->local_key = (ProtobufCBinaryData){sizeof key, key.bytes};

    const Pb__Chunk *shown = CALL_RUN(jm, &call, CHUNK);

    read = shown ? LOCAL_READ_DECLINED : LOCAL_READ_FAILED;
    if (shown && shown->local && shown->size == size && shown->digest.len == DIGEST_SIZE &&
        (*fd = open(shown->local->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) >= 0)
        read = bytes_check(jm, *fd, shown, buffer);
    call_clear(&call);
    if (read != LOCAL_READ_DONE) {
        fs_close_quietly(*fd);
        *fd = -1;
    }
    return read;
}

local_read_t local_read(jm_t *jm, const Pb__FileRef *file, uint64_t size, void *buffer)
{
    int fd;
    local_read_t read = file_open(jm, file, size, buffer, &fd);

    jm_close_stream(fd);
    return read;
}

jm_status_t jm_open_stream(jm_t *jm, jm_job_t job, const jm_task_t *task, jm_stream_t stream,
                           int *fd)
{
    jm_bytes_t bytes = task->streams[stream];
    Pb__FileRef file = stream_ref(job, task->task, task->attempts, (Pb__Stream)stream);

    *fd = -1;
    return error_status(bytes.data || bytes.size == 0 || jm->task ||
                        file_open(jm, &file, bytes.size, NULL, fd) != LOCAL_READ_FAILED);
}

/* A result is as a rule read once, so its pages are let go, to be used again for the next. */
void jm_close_stream(int fd)
{
    if (fd >= 0)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    fs_close_quietly(fd);
}
