/* What a pool needs beside drafts: values that travel once, and a quick look at many files. */
#include "client/octave/native/value.h"

#include "common/base/clock.h"
#include "common/base/limits.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

/* A file's time moves in ticks of the kernel's clock, or on some filesystems in seconds. */
#define FINE_TICK (20 * MILLISECOND)
#define COARSE_TICK (2 * SECOND)

static jm_blob_t in_blob(const mex_call_t *call, int index)
{
    jm_bytes_t name = in_bytes(call, index);
    jm_blob_t blob;

    if (name.size != sizeof blob)
        fail("invalid", "that is not the name of a stored value");
    memcpy(&blob, name.data, sizeof blob);
    return blob;
}

/* name = blob_name(bytes) */
static void blob_name(const mex_call_t *call)
{
    jm_bytes_t bytes = in_bytes(call, 0);
    jm_blob_t blob = jm_blob_name(&bytes, 1);

    out_array(call, 0, array_from_bytes((jm_bytes_t){&blob, sizeof blob}, mxUINT8_CLASS));
}

/* blob_put(cluster, job, name, bytes) */
static void blob_put(const mex_call_t *call)
{
    jm_blob_t blob = in_blob(call, 2);
    jm_bytes_t bytes = in_bytes(call, 3);

    bytes_sent += bytes.size;
    check(jm_blob_put(in_held(call, 0, HELD_CLUSTER), (jm_job_t)in_number(call, 1), &blob, &bytes,
                      1));
}

static void mapping_release(jm_bytes_t *mapping)
{
    jm_unmap(*mapping);
}

/* value = blob_value(name), in a task of a job that was given it. */
static void blob_value(const mex_call_t *call)
{
    jm_bytes_t mapping RELEASED_BY(mapping_release) = {0};

    check(jm_map_stored(&(jm_stored_t){.blob = in_blob(call, 0)}, 1, &mapping));

    jm_bytes_t rest = mapping;

    out_array(call, 0, value_read(&rest));
}

static bool could_change_unseen(struct timespec changed, int64_t now)
{
    int64_t age = now - (changed.tv_sec * SECOND + changed.tv_nsec / (1000000000 / SECOND));
    int64_t tick = changed.tv_nsec ? FINE_TICK : COARSE_TICK;

    return age > -tick && age < tick;
}

/* Of its entries that can hold code, in any order. */
static uint64_t folder_stamp(const char *path)
{
    DIR *folder = opendir(path);
    uint64_t stamp = 0;

    if (!folder)
        return 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch("@([+@]*|private|*.m|*.mex|*.oct)", entry->d_name, FNM_EXTMATCH) == 0)
            stamp += XXH3_64bits(entry->d_name, strlen(entry->d_name));
    closedir(folder);
    return stamp;
}

/* stamp = files_stamp(paths, reads_folders): a number that changes when one of these files or
 * folders does, or with `reads_folders` when a file or the names of a folder's code do. It is NaN,
 * which equals nothing, just after a change. Each path ends with a NUL. */
static void files_stamp(const mex_call_t *call)
{
    jm_bytes_t paths = in_bytes(call, 0);
    const char *end = (const char *)paths.data + paths.size;
    bool reads_folders = in_number(call, 1) != 0, is_settled = true;
    int64_t now = clock_wall();
    uint64_t stamp = 0;

    if (paths.size && end[-1])
        fail("invalid", "a list of paths must end with a NUL");
    for (const char *path = paths.data; path < end; path += strlen(path) + 1) {
        struct stat status = {0};
        bool exists = stat(path, &status) == 0;

        if (reads_folders && S_ISDIR(status.st_mode)) {
            stamp = stamp * 31 + folder_stamp(path);
        } else {
            is_settled &= !exists || !could_change_unseen(status.st_ctim, now);
            stamp =
                XXH3_64bits_withSeed(&status.st_ctim, sizeof status.st_ctim, stamp + status.st_ino);
        }
    }
    out_number(call, 0, is_settled ? (double)(stamp % (UINT64_C(1) << 53)) : NAN);
}

/* file_backdate(path) */
static void file_backdate(const mex_call_t *call)
{
    struct timespec earlier = {.tv_sec = time(NULL) - 2};

    utimensat(AT_FDCWD, in_text(call, 0), (struct timespec[]){earlier, earlier}, 0);
}

const command_t pool_commands[] = {
    {"file_backdate", file_backdate, 1}, {"blob_name", blob_name, 1},     {"blob_put", blob_put, 4},
    {"blob_value", blob_value, 1},       {"files_stamp", files_stamp, 2}, {0},
};
