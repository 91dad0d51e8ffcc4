#include "client/lib/attach/marks.h"

#include "client/lib/connection/home.h"
#include "common/base/fs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.jm"
#define FAILURE_ATTRIBUTE "user.jobmanager.failed"

/* Records are spread over 256 lists. A full one loses its older half. */
#define LIST_RECORDS 4096

typedef struct {
    uint64_t key;
    mark_t mark;
} record_t;

/* What version 0.1 kept with a failed task's file. */
typedef struct {
    uint64_t job, task, size;
    digest_t digest;
} failure_mark_t;

uint32_t mark_abridge(const digest_t *digest)
{
    uint32_t start;

    memcpy(&start, digest->bytes, sizeof start);
    return start;
}

static uint32_t name_abridge(const char *path)
{
    digest_t digest = digest_of(basename(path), strlen(basename(path)));

    return mark_abridge(&digest);
}

bool mark_attach(int fd, const char *path, mark_t mark)
{
    mark.name = name_abridge(path);
    return fsetxattr(fd, ATTRIBUTE, &mark, sizeof mark, 0) == 0;
}

/* It does not change when a folder above is renamed. */
static uint64_t record_key(const struct stat *status, const char *path)
{
    uint64_t facts[] = {status->st_ino, (uint64_t)fs_nanoseconds(status->st_mtim),
                        name_abridge(path)};
    uint64_t key;

    memcpy(&key, digest_of(facts, sizeof facts).bytes, sizeof key);
    return key;
}

static const char *list_path(arena_t *arena, uint64_t key)
{
    return arena_format(arena, "%s/%02x", home_marks_folder(arena), (unsigned)(key % 256));
}

static size_t list_read(const char *path, bytes_t *list)
{
    fault_t ignored;

    return fs_read_file(path, sizeof(record_t) * LIST_RECORDS * 2, list, &ignored)
               ? list->count / sizeof(record_t)
               : 0;
}

/* Also drops the start of a record that a full disk cut short. */
static void list_trim(const char *path)
{
    bytes_t list = {0};
    size_t count = list_read(path, &list), kept = MIN(count, LIST_RECORDS / 2);
    fault_t ignored;

    if (kept == 0)
        unlink(path);
    else
        fs_replace_file(path, list.at + (count - kept) * sizeof(record_t), kept * sizeof(record_t),
                        0600, &ignored);
    free(list.at);
}

bool mark_record(const struct stat *status, const char *path, mark_t mark)
{
    arena_t arena = {0};
    record_t record = {record_key(status, path), mark};
    const char *list = list_path(&arena, record.key);
    struct stat list_status;
    fault_t ignored;

    if (stat(list, &list_status) != 0)
        fs_make_folders(home_marks_folder(&arena), 0700, &ignored);
    else if ((size_t)list_status.st_size >= LIST_RECORDS * sizeof record ||
             (size_t)list_status.st_size % sizeof record != 0)
        list_trim(list);

    int fd = open(list, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool written = fd >= 0 && fs_write_all(fd, &record, sizeof record);

    arena_clear(&arena);
    return fd >= 0 && close(fd) == 0 && written;
}

static bool record_find(arena_t *arena, uint64_t key, mark_t *mark)
{
    bytes_t list = {0};
    bool found = false;

    for (size_t i = list_read(list_path(arena, key), &list); !found && i-- > 0;) {
        record_t record;

        memcpy(&record, list.at + i * sizeof record, sizeof record);
        found = record.key == key;
        *mark = record.mark;
    }
    free(list.at);
    return found;
}

static bool attribute_read(const char *path, const struct stat *status, mark_t *mark)
{
    failure_mark_t failure;

    if (lgetxattr(path, ATTRIBUTE, mark, sizeof *mark) == sizeof *mark)
        return mark->name == name_abridge(path);
    if (lgetxattr(path, FAILURE_ATTRIBUTE, &failure, sizeof failure) != sizeof failure ||
        failure.size != (uint64_t)status->st_size)
        return false;
    *mark = (mark_t){failure.digest, failure.job, .task = (uint32_t)failure.task,
                     .flags = MARK_FAILED | MARK_BY_SIZE};
    return true;
}

bool mark_find(const char *path, const struct stat *status, mark_t *mark)
{
    arena_t arena = {0};
    bool found = (S_ISREG(status->st_mode) && attribute_read(path, status, mark)) ||
                 record_find(&arena, record_key(status, path), mark);

    arena_clear(&arena);
    return found;
}
