/* SQLite takes a damaged frame of its write-ahead log for the log's end, and silently forgets every
 * commit from there on. This looks first. The layouts are those of sqlite.org/fileformat2.html and
 * sqlite.org/walformat.html. */
#include "common/base/fs.h"
#include "jobmanager/store/sql.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define MAGIC 0x377f0682U /* its lowest bit is set where the checksum reads big-endian words */
#define PAGE_SIZE_LIMIT (64 * KIB)

typedef struct {
    uint32_t magic, version, page_size, sequence, salt[2], sum[2];
} log_header_t;

typedef struct {
    uint32_t page, commits, salt[2], sum[2];
    uint32_t data[PAGE_SIZE_LIMIT / sizeof(uint32_t)];
} frame_t;

/* Written twice, once a commit has been synced. After a power cut it may be an old one. */
typedef struct {
    uint32_t unused[4], frames, pages, frame_sum[2], salt[2], sum[2];
} index_header_t;

typedef struct {
    index_header_t copies[2];
    uint32_t checkpointed; /* frames */
} index_t;

static void sum_add(const log_header_t *log, uint32_t sum[2], const uint32_t *words, size_t size)
{
    bool big = be32toh(log->magic) & 1;

    for (size_t i = 0; i < size / sizeof *words; i += 2) {
        sum[0] += (big ? be32toh(words[i]) : le32toh(words[i])) + sum[1];
        sum[1] += (big ? be32toh(words[i + 1]) : le32toh(words[i + 1])) + sum[0];
    }
}

/* Leaves the stored sum in `sum`, so that the frames after a bad one can still be judged. */
static bool sum_agrees(uint32_t sum[2], const uint32_t stored[2])
{
    bool agrees = sum[0] == be32toh(stored[0]) && sum[1] == be32toh(stored[1]);

    sum[0] = be32toh(stored[0]);
    sum[1] = be32toh(stored[1]);
    return agrees;
}

static int companion_open(const char *path, const char *suffix)
{
    char *name = mem_format("%s%s", path, suffix);
    int fd = open(name, O_RDONLY | O_CLOEXEC);

    free(name);
    return fd;
}

/* All zeroes if there is none that can be believed. */
static index_t index_read(const char *path, time_t *written)
{
    int fd = companion_open(path, "-shm");
    struct stat status = {0};
    index_t index;
    bool sound = fd >= 0 && fstat(fd, &status) == 0 && fs_read_at(fd, &index, sizeof index, 0) &&
                 memcmp(&index.copies[0], &index.copies[1], sizeof *index.copies) == 0;

    if (fd >= 0)
        close(fd);
    *written = status.st_mtime;
    return sound ? index : (index_t){0};
}

static uint32_t frames_synced(const index_t *index, const log_header_t *log)
{
    bool current = memcmp(index->copies[0].salt, log->salt, sizeof log->salt) == 0;

    return current ? index->copies[0].frames : 0;
}

static bool is_since_boot(time_t moment)
{
    struct sysinfo system;
    time_t now = time(NULL);

    return sysinfo(&system) == 0 && moment >= now - system.uptime && moment <= now + 1;
}

/* A crash can tear only the last commit, so a bad frame with two commits after it was synced. */
static bool frames_are_whole(int fd, const log_header_t *log, uint32_t sum[2], uint32_t synced)
{
    size_t page_size = be32toh(log->page_size), size = offsetof(frame_t, data) + page_size;
    frame_t *frame = mem_zeroed(sizeof *frame);
    uint32_t whole = 0, later_commits = 0;

    for (uint32_t i = 0; fs_read_at(fd, frame, size, sizeof *log + i * size); i++) {
        bool current = memcmp(frame->salt, log->salt, sizeof log->salt) == 0;

        if (current) {
            sum_add(log, sum, (uint32_t[]){frame->page, frame->commits}, 2 * sizeof(uint32_t));
            sum_add(log, sum, frame->data, page_size);
        }
        if (!sum_agrees(sum, frame->sum) || !current)
            continue;
        if (whole == i)
            whole++;
        else
            later_commits += frame->commits != 0;
    }
    free(frame);
    return whole >= synced && later_commits < 2;
}

bool wal_is_whole(const char *path)
{
    int fd = companion_open(path, "-wal");
    log_header_t log;
    uint32_t sum[2] = {0};
    time_t written;
    index_t index = index_read(path, &written);

    /* SQLite removes the index before the log. It also empties the log, which an index that has
     * been through a power cut may not know. */
    bool whole =
        index.copies[0].frames <= index.checkpointed || (fd >= 0 && !is_since_boot(written));

    /* The header is synced before any frame is written. */
    if (fd >= 0 && lseek(fd, 0, SEEK_END) > (off_t)sizeof log &&
        fs_read_at(fd, &log, sizeof log, 0)) {
        uint32_t words[offsetof(log_header_t, sum) / sizeof(uint32_t)];

        memcpy(words, &log, sizeof words);
        sum_add(&log, sum, words, sizeof words);
        whole = (be32toh(log.magic) & ~1U) == MAGIC && sum_agrees(sum, log.sum) &&
                be32toh(log.page_size) <= PAGE_SIZE_LIMIT &&
                frames_are_whole(fd, &log, sum, frames_synced(&index, &log));
    }
    if (fd >= 0)
        close(fd);
    return whole;
}
