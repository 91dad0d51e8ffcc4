#include "jobmanager/files/backup_folder.h"

#include "common/base/fs.h"
#include "common/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAMP "%Y%m%dT%H%M%SZ"
#define SOUND ".backup"
#define DAMAGED ".damaged.backup"

typedef struct {
    int64_t at;
    bool sound;
} backup_t;

typedef VECTOR(backup_t) backups_t;

static char *backup_path(arena_t *arena, const backup_folder_t *self, backup_t backup)
{
    time_t seconds = backup.at / SECOND;
    struct tm parts;
    char stamp[32];

    strftime(stamp, sizeof stamp, STAMP, gmtime_r(&seconds, &parts));
    return arena_format(arena, "%s/%s%s%s", self->path, self->prefix, stamp,
                        backup.sound ? SOUND : DAMAGED);
}

char *backup_draft_path(arena_t *arena, const backup_folder_t *self)
{
    return arena_format(arena, "%s/%sunfinished", self->path, self->prefix);
}

static int newest_first(const void *one, const void *other)
{
    int64_t a = ((const backup_t *)one)->at, b = ((const backup_t *)other)->at;

    return (a < b) - (a > b);
}

static bool backups_list(const backup_folder_t *self, backups_t *found)
{
    DIR *listing = opendir(self->path);
    size_t skipped = strlen(self->prefix);

    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct tm parts = {0};
        const char *rest = strncmp(entry->d_name, self->prefix, skipped) == 0
                               ? strptime(entry->d_name + skipped, STAMP, &parts)
                               : NULL;

        if (rest && (strcmp(rest, SOUND) == 0 || strcmp(rest, DAMAGED) == 0))
            VECTOR_PUSH(*found, (backup_t){timegm(&parts) * SECOND, strcmp(rest, SOUND) == 0});
    }
    closedir(listing);
    if (found->count)
        qsort(found->at, found->count, sizeof *found->at, newest_first);
    return true;
}

bool backup_folder_open(const backup_folder_t *self, backup_times_t *latest, fault_t *fault)
{
    backups_t found = {0};
    arena_t arena = {0};

    if ((mkdir(self->path, 0700) != 0 && errno != EEXIST) || access(self->path, W_OK) != 0 ||
        !backups_list(self, &found))
        return fault_set(fault, FAULT_FAILED, "cannot use the backup_folder '%s': %m%s", self->path,
                         errno == EROFS ? "; a service needs it in its ReadWritePaths" : "");
    unlink(backup_draft_path(&arena, self));
    arena_clear(&arena);
    *latest = (backup_times_t){.any = found.count ? found.at[0].at : 0};
    for (size_t i = 0; i < found.count && !latest->sound; i++)
        latest->sound = found.at[i].sound ? found.at[i].at : 0;
    free(found.at);
    return true;
}

/* The new one stays whatever the others' names say, since the clock may have been wrong. */
static void oldest_remove(arena_t *arena, const backup_folder_t *self, backup_t added)
{
    backups_t found = {0};
    bool has_sound = added.sound;
    uint64_t count = 1;

    backups_list(self, &found);
    for (size_t i = 0; i < found.count; i++) {
        backup_t backup = found.at[i];
        const char *path = backup_path(arena, self, backup);

        if (backup.at == added.at && backup.sound == added.sound)
            continue;
        if (++count > self->kept && (has_sound || !backup.sound) && unlink(path) != 0)
            log_fault("cannot remove the old backup '%s': %m", path);
        has_sound |= backup.sound;
    }
    free(found.at);
}

char *backup_folder_add(arena_t *arena, const backup_folder_t *self, int64_t at, bool sound,
                        fault_t *fault)
{
    backup_t added = {at / SECOND * SECOND, sound};
    char *path = backup_path(arena, self, added);

    /* Some network file systems cannot sync a folder. */
    if (rename(backup_draft_path(arena, self), path) != 0 ||
        (!fs_sync_folder(self->path) && errno != EINVAL)) {
        fault_record(fault, FAULT_FAILED, "cannot write '%s': %m", path);
        return NULL;
    }
    oldest_remove(arena, self, added);
    return path;
}
