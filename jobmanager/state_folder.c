/* What lies in the state folder besides the database and the stored files. */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "common/config/profile.h"
#include "jobmanager/files/archive.h"
#include "jobmanager/files/disk.h"
#include "jobmanager/files/rehash.h"
#include "jobmanager/files/sharing.h"
#include "jobmanager/manager.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE "lock"
#define ADMIN_PROFILE "admin.profile"

static bool folder_lock(const manager_t *manager, fault_t *fault)
{
    int fd = fs_lock(LOCK_FILE, false);
    bytes_t holder = {0};

    if (fd < 0 && errno == EWOULDBLOCK && fs_read_file(LOCK_FILE, KIB, &holder, fault)) {
        fault_record(fault, FAULT_FAILED, "another jobmanagerd (pid %ld) is using '%s'",
                     strtol((char *)holder.at, NULL, 10), manager->folder);
        free(holder.at);
        return false;
    }
    if (fd < 0)
        return fault_set(fault, FAULT_FAILED, "cannot lock '%s': %m", manager->folder);

    /* Overwritten in place, which needs no room on a full disk. */
    dprintf(fd, "%-10d\n", getpid());
    return true;
}

static uint64_t database_id_new(void)
{
    uint64_t id;

    randombytes_buf(&id, sizeof id);
    return id | 1;
}

/* The database takes its name last, so a restore that was cut short has not happened. */
static bool folder_restore(manager_t *manager, fault_t *fault)
{
    const char *name = manager->config.restore;
    identity_t identity = manager->identity;

    if (access(DATABASE_FILE, F_OK) == 0)
        return fault_set(fault, FAULT_INPUT,
                         "'%s' holds a manager's state already: restore into an empty folder",
                         manager->folder);

    int fd = open(name, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return fault_set(fault, FAULT_INPUT, "cannot read '%s': %m", name);

    /* SQLite would apply the log of a database that was lost to this one. */
    unlink(DATABASE_FILE "-wal");
    unlink(DATABASE_FILE "-shm");

    size_t damaged;
    store_t *copy = archive_unpack(fd, name, &damaged, fault)
                        ? store_open(DATABASE_COPY, NULL, &identity, fault)
                        : NULL;
    bool restored = copy && store_set_database(copy, database_id_new(), fault);

    close(fd);
    store_close(&copy);
    if (!restored)
        return false;
    restored =
        fs_sync_disk(".") && rename(DATABASE_COPY, DATABASE_FILE) == 0 && fs_sync_folder(".");
    if (restored && damaged)
        log_fault(
            "'%s' is damaged in %zu of its stored files, whose jobs will say so; all else is back",
            name, damaged);
    else if (restored)
        log_info("restored %s", name);
    else
        fault_record(fault, FAULT_FAILED, "cannot restore '%s': %m", name);
    return restored;
}

static void record_recover(void *core, const record_t *record)
{
    core_recover(core, record);
}

/* The profile is written after the database, so this is no new folder. A new cluster would lock
 * everyone out, and sweep their files away. */
static bool database_is_lost(void)
{
    struct stat status;

    return access(ADMIN_PROFILE, F_OK) == 0 &&
           (stat(DATABASE_FILE, &status) == 0 ? status.st_size == 0 : errno == ENOENT);
}

static bool database_open(manager_t *manager, fault_t *fault)
{
    if (database_is_lost())
        return fault_set(fault, FAULT_FAILED,
                         "'%s' is damaged, since its database is missing or empty: " RESTORE_ADVICE
                         ", or remove the folder to begin a new cluster",
                         manager->folder);
    manager->store = store_open(DATABASE_FILE, NULL, &manager->identity, fault);
    if (!manager->store && disk_free_bytes() < manager->reserve && reserve_file_remove())
        manager->store = store_open(DATABASE_FILE, NULL, &manager->identity, fault);

    if (manager->store) {
        rehash_remove_obsolete();
        store_use_files(manager->store, &STORED_FILES);
    }

    core_settings_t settings = config_for_core(&manager->config, &manager->identity.secret_key);

    manager->core = core_new(&settings);
    return manager->store && store_load(manager->store, record_recover, manager->core, fault);
}

bool state_folder_open(manager_t *manager, fault_t *fault)
{
    const char *path = manager->config.state;

    if (!fs_make_folders(path, 0700, fault))
        return false;
    if (chdir(path) != 0 || !(manager->folder = getcwd(NULL, 0)))
        return fault_set(fault, FAULT_FAILED, "cannot enter '%s': %m", path);
    if (!folder_lock(manager, fault))
        return false;
    unlink(DATABASE_COPY);
    unlink(DATABASE_COPY "-wal");
    unlink(DATABASE_COPY "-shm");
    unlink(BACKUP_ARCHIVE);
    unfinished_adopt_parts(&manager->unfinished);
    manager->reserve = disk_reserve();
    manager->identity.secret_key = key_pair_generate().secret_key;
    manager->identity.database = database_id_new();
    return (!manager->config.restore || folder_restore(manager, fault)) &&
           fs_make_folders(FILES_FOLDER, 0700, fault) &&
           fs_make_folders(BLOBS_FOLDER, 0700, fault) && database_open(manager, fault);
}

static void admin_describe(const manager_t *manager, profile_t *profile)
{
    const char *address = listener_address(manager->listener);
    const struct passwd *account = manager->config.personal ? getpwuid(getuid()) : NULL;
    const char *port = strrchr(address, ':');

    if (strncmp(address, "0.0.0.0:", 8) == 0 || strncmp(address, "*:", 2) == 0 ||
        strncmp(address, "[::]:", 5) == 0)
        snprintf(profile->address, sizeof profile->address, "127.0.0.1%s", port);
    else
        snprintf(profile->address, sizeof profile->address, "%s", address);
    snprintf(profile->manager, sizeof profile->manager, "%s", manager->config.name);
    snprintf(profile->user, sizeof profile->user, "%s", account ? account->pw_name : "admin");
    profile->manager_key = key_pair_from_secret(&manager->identity.secret_key).public_key;
    profile->personal = manager->config.personal;
}

static bool profiles_agree(const profile_t *a, const profile_t *b)
{
    return strcmp(a->address, b->address) == 0 && strcmp(a->manager, b->manager) == 0 &&
           memcmp(&a->manager_key, &b->manager_key, KEY_SIZE) == 0 &&
           memcmp(&a->keys, &b->keys, sizeof a->keys) == 0 && a->personal == b->personal;
}

/* Whoever can write the state folder is an admin, so removing the file makes a new key. */
bool admin_profile_write(manager_t *manager, fault_t *fault)
{
    profile_t old = {0}, profile = {0};
    bool kept = access(ADMIN_PROFILE, F_OK) == 0;

    if (kept && !profile_read(ADMIN_PROFILE, &old, fault)) {
        log_fault("%s; it is made again, with a new key", fault->text);
        kept = false;
    }
    admin_describe(manager, &profile);
    profile.keys = old.keys;
    if (!kept || !core_admit_admin(manager->core, profile.user, &profile.keys.public_key)) {
        profile.keys = key_pair_generate();
        core_admit_admin(manager->core, profile.user, &profile.keys.public_key);
    }
    return profiles_agree(&old, &profile) || profile_write(ADMIN_PROFILE, &profile, fault);
}
