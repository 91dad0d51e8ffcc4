#include "client/lib/runner/runner_value.h"

#include "common/base/fs.h"
#include "common/files/digest.h"
#include "common/files/file_checksum.h"
#include "common/task/runner_protocol.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/uio.h>

#define STEP MIB /* still in the processor's cache when it is read for the second time */
#define STEP_PARTS 64
#define WRITE_BACK_STEP (4 * MIB)

typedef struct {
    const jm_bytes_t *part;
    size_t within; /* that part */
    uint64_t done, size;
    digester_t *digester;
    file_checksum_t *checksum;
    struct iovec step[STEP_PARTS];
    int step_count;
    size_t step_size;
} writer_t;

/* Steps end at multiples of STEP, so that the system can keep the file in large pages. */
static void step_hash(writer_t *self)
{
    size_t most = MIN(STEP - self->done % STEP, self->size - self->done);

    self->step_size = 0;
    for (self->step_count = 0; self->step_size < most && self->step_count < STEP_PARTS;) {
        size_t size = MIN(self->part->size - self->within, most - self->step_size);

        if (size == 0) {
            self->part++;
            self->within = 0;
            continue;
        }

        char *data = (char *)self->part->data + self->within;

        digester_add(self->digester, data, size);
        file_checksum_add(self->checksum, data, size);
        self->step[self->step_count++] = (struct iovec){data, size};
        self->step_size += size;
        self->within += size;
    }
}

/* The first step has been hashed. A short write counts as a failure, which the worker then meets
 * itself. */
static bool steps_write(writer_t *self, int fd, bool writes_back)
{
    uint64_t started = 0;

    if (writes_back)
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)self->size); /* only to make writes cheaper */
    while (writev(fd, self->step, self->step_count) == (ssize_t)self->step_size) {
        self->done += self->step_size;
        if (writes_back && self->done - started >= WRITE_BACK_STEP) {
            sync_file_range(fd, (off_t)started, (off_t)(self->done - started),
                            SYNC_FILE_RANGE_WRITE);
            started = self->done;
        }
        if (self->done == self->size)
            return true;
        step_hash(self);
    }
    return false;
}

/* -1 if the worker has none to give. */
static int file_await(frames_t *files, uint32_t *flags)
{
    frame_t answer;

    while (!frames_next(files, &answer))
        if (frames_fill(files) == FRAMES_ENDED) {
            frames_close(files);
            return -1;
        }
    frame_take(&answer, flags, sizeof *flags);
    return files->fd_count ? files->fds[--files->fd_count] : -1;
}

static void written_tell(writer_t *self, uint64_t checksum, frames_t *results)
{
    runner_written_t written = {self->size, checksum};
    merkle_tree_t tree = digester_finish_tree(&self->digester);

    frames_put(results, RUNNER_VALUE_WRITTEN, &written, sizeof written);
    for (uint64_t i = 0; i < tree.leaves; i++)
        frames_add(results, &tree.nodes.at[merkle_node_count(i)], DIGEST_SIZE);
    free(tree.nodes.at);
}

/* A task may have lowered its own limit, past which a write raises a signal. */
static bool size_is_allowed(uint64_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur &&
           sizeof(runner_written_t) + digest_piece_count(size) * DIGEST_SIZE <= FRAME_LIMIT;
}

bool runner_value_write(frames_t *files, frames_t *results, const jm_bytes_t *parts, uint64_t size)
{
    writer_t writer = {parts, .size = size};
    uint32_t flags = 0;

    if (files->fd < 0 || !size_is_allowed(size))
        return false;
    writer.checksum = file_checksum_new();
    writer.digester = digester_new();
    frames_put(results, RUNNER_VALUE_OPEN, NULL, 0);

    bool asked = frames_flush(results);

    step_hash(&writer); /* while the worker answers */

    int fd = asked ? file_await(files, &flags) : -1;
    bool written = fd >= 0 && fs_close(fd, steps_write(&writer, fd, flags & RUNNER_WRITE_BACK));
    uint64_t checksum = file_checksum_finish(writer.checksum);

    if (written)
        written_tell(&writer, checksum, results);
    digester_destroy(&writer.digester);
    return written;
}
