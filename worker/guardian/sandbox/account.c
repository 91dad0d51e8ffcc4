#include "worker/guardian/sandbox/account.h"

#include "common/base/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_PERSON_UID 1000

/* systemd's dynamic users and `nobody` lie in here. */
#define FIRST_RESERVED_UID 61184
#define LAST_RESERVED_UID 65535

/* Above the ranges that useradd, sssd by default and systemd's containers take from. Each origin
 * has a block, since its owner ids mean other people than another's. */
#define FIRST_DERIVED_UID 2000200000U
#define DERIVED_BLOCKS 2000U
#define OWNERS_LIMIT 65536U
#define HOME_PREFIX "home-"

static account_t account_from_entry(arena_t *arena, const struct passwd *entry)
{
    return (account_t){.uid = entry->pw_uid,
                       .gid = entry->pw_gid,
                       .name = arena_string(arena, entry->pw_name),
                       .home = arena_string(arena, entry->pw_dir)};
}

account_t account_own(arena_t *arena)
{
    const struct passwd *entry = getpwuid(getuid());

    return entry ? account_from_entry(arena, entry)
                 : (account_t){.uid = getuid(), .gid = getgid(), .name = "unknown", .home = "/"};
}

static bool is_system_account(uid_t uid)
{
    return uid < FIRST_PERSON_UID || (uid >= FIRST_RESERVED_UID && uid <= LAST_RESERVED_UID);
}

static bool account_mapped(arena_t *arena, const Pb__Owner *owner, account_t *account,
                           fault_t *fault)
{
    const struct passwd *entry = getpwnam(owner->run_as);
    int count = 0;

    if (!entry)
        return fault_set(fault, FAULT_FAILED,
                         "%s's tasks run as '%s', and this worker has no such account", owner->name,
                         owner->run_as);
    if (is_system_account(entry->pw_uid) || entry->pw_gid == 0)
        return fault_set(fault, FAULT_FAILED,
                         "%s's tasks may not run as '%s', which is a system account: invite them "
                         "with another --run-as, or with none",
                         owner->name, owner->run_as);
    *account = account_from_entry(arena, entry);
    getgrouplist(account->name, account->gid, NULL, &count);
    account->groups = arena_alloc(arena, (size_t)count * sizeof(gid_t));
    if (getgrouplist(account->name, account->gid, account->groups, &count) < 0)
        return fault_set(fault, FAULT_FAILED, "cannot list the groups of '%s'", account->name);
    account->group_count = (size_t)count;
    return true;
}

static bool uid_has_home(DIR *scratch, uid_t uid)
{
    struct stat status;

    rewinddir(scratch);
    for (const struct dirent *entry; (entry = readdir(scratch));)
        if (strncmp(entry->d_name, HOME_PREFIX, strlen(HOME_PREFIX)) == 0 &&
            fstatat(dirfd(scratch), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid == uid)
            return true;
    return false;
}

/* After a restore, a new user may get the id of one who was lost with the old database, and whose
 * uid stays theirs. The new user then takes the next one, which their home remembers. */
static uid_t uid_choose(DIR *scratch, const char *home, uid_t uid)
{
    struct stat status;

    if (lstat(home, &status) == 0 && status.st_uid - uid < OWNERS_LIMIT)
        return status.st_uid;
    while (uid_has_home(scratch, uid))
        uid++;
    return uid;
}

static bool home_make(const Pb__Owner *owner, const account_t *account, fault_t *fault)
{
    uid_t uid = account->uid;

    if (owner->id >= OWNERS_LIMIT || is_system_account(uid) || getpwuid(uid) || getgrgid(uid))
        return fault_set(fault, FAULT_FAILED,
                         "%s's private uid %u is not free on this worker: set first_private_uid "
                         "in its settings to the start of an unused range",
                         owner->name, uid);
    if ((mkdir(account->home, 0700) != 0 && errno != EEXIST) ||
        lchown(account->home, uid, uid) != 0)
        return fault_set(fault, FAULT_FAILED, "cannot make '%s' for uid %u: %m%s", account->home,
                         uid,
                         errno == EINVAL ? "; set first_private_uid to one that exists here" : "");
    return true;
}

static bool account_private(arena_t *arena, const account_request_t *request, account_t *account,
                            fault_t *fault)
{
    const Pb__Owner *owner = request->owner;
    uint32_t block = (uint32_t)(owner->origin % DERIVED_BLOCKS);
    uid_t uid = owner->id + (request->first_private_uid != ACCOUNT_DERIVED_UIDS
                                 ? request->first_private_uid
                                 : FIRST_DERIVED_UID + block * OWNERS_LIMIT);
    DIR *scratch = opendir(request->scratch);

    if (!scratch)
        return fault_set(fault, FAULT_FAILED, "cannot read '%s': %m", request->scratch);
    flock(dirfd(scratch), LOCK_EX); /* against the other slots' guardians */
    *account = (account_t){
        .is_private = true,
        .name = arena_format(arena, "jm-%s", owner->name),
        .home = arena_format(arena, "%s/" HOME_PREFIX "%" PRIx64 "-%u", request->scratch,
                             owner->origin, uid),
    };
    account->uid = account->gid = uid_choose(scratch, account->home, uid);

    bool made = home_make(owner, account, fault);

    closedir(scratch);
    return made;
}

/* Only the members of its group may compute on AMD's cards. */
static void gpu_group_add(arena_t *arena, account_t *account)
{
    struct stat device;

    if (stat("/dev/kfd", &device) != 0 || device.st_gid == 0)
        return;

    gid_t *groups = arena_alloc(arena, (account->group_count + 1) * sizeof *groups);

    for (size_t i = 0; i < account->group_count; i++)
        groups[i] = account->groups[i];
    groups[account->group_count++] = device.st_gid;
    account->groups = groups;
}

bool account_for_owner(arena_t *arena, const account_request_t *request, account_t *account,
                       fault_t *fault)
{
    bool found = *request->owner->run_as ? account_mapped(arena, request->owner, account, fault)
                                         : account_private(arena, request, account, fault);

    if (found && request->uses_gpus)
        gpu_group_add(arena, account);
    account->foreign = true;
    return found;
}

bool account_enter(const account_t *account, fault_t *fault)
{
    if (!account->foreign || (setgroups(account->group_count, account->groups) == 0 &&
                              setegid(account->gid) == 0 && seteuid(account->uid) == 0))
        return true;
    fault_record(fault, FAULT_FAILED, "cannot act as '%s' (uid %u): %m", account->name,
                 account->uid);
    account_leave(account);
    return false;
}

void account_leave(const account_t *account)
{
    if (account->foreign && (seteuid(getuid()) != 0 || setegid(getgid()) != 0)) {
        log_fault("cannot stop acting as '%s': %m", account->name);
        abort();
    }
}

/* Without new privileges, an account that may use sudo gives its tasks no way to root. */
bool account_become(const account_t *account)
{
    return !account->foreign || (setgroups(account->group_count, account->groups) == 0 &&
                                 setresgid(account->gid, account->gid, account->gid) == 0 &&
                                 setresuid(account->uid, account->uid, account->uid) == 0 &&
                                 prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
}
