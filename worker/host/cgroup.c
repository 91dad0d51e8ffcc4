#include "worker/host/cgroup.h"

#include "common/base/kernel_file.h"
#include "common/base/log.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define TASKS "tasks" /* holds the slots */

static char *hierarchy_root(arena_t *arena)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *root = NULL;

    for (const struct mntent *mount; mounts && !root && (mount = getmntent(mounts));)
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            root = arena_string(arena, mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    return root;
}

static char *own_folder(arena_t *arena)
{
    char *root = hierarchy_root(arena);
    char *path = kernel_text_line(kernel_file_read(arena, "/proc/self", "cgroup"), "0::");

    return root && path ? arena_format(arena, "%s%s", root, path) : NULL;
}

static bool is_delegated(const char *folder)
{
    char mark = 0;

    return (getxattr(folder, "user.delegate", &mark, 1) == 1 ||
            getxattr(folder, "trusted.delegate", &mark, 1) == 1) &&
           mark == '1';
}

/* A container's delegated cgroup may hold other programs, which are not the worker's to move. */
static bool holds_only_us(arena_t *arena, const char *folder)
{
    const char *processes = kernel_file_read(arena, folder, "cgroup.procs");

    return strchr(processes, '\n') == strrchr(processes, '\n');
}

static void slots_kill(arena_t *arena, const char *root)
{
    glob_t found = {0};

    glob(arena_format(arena, "%s/" TASKS "/slot-*", root), GLOB_NOESCAPE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        cgroup_kill(found.gl_pathv[i]);
    globfree(&found);
}

/* Controllers can be given to the children only of a cgroup that has no process itself. */
static bool subtree_prepare(arena_t *arena, const char *root)
{
    char *leaf = arena_format(arena, "%s/daemon", root),
         *tasks = arena_format(arena, "%s/" TASKS, root);

    if ((mkdir(leaf, 0755) != 0 && errno != EEXIST) || !cgroup_enter(leaf)) {
        log_fault("cannot use the cgroup '%s': %m", root);
        return false;
    }
    kernel_file_write(root, "cgroup.subtree_control", "+memory");
    mkdir(tasks, 0755);
    kernel_file_write(tasks, "cgroup.subtree_control", "+memory");
    slots_kill(arena, root);
    return true;
}

char *cgroup_claim(bool trusted)
{
    arena_t arena = {0};
    char *own = own_folder(&arena);
    bool ours = own && (trusted || (is_delegated(own) && holds_only_us(&arena, own)));
    char *root = ours && subtree_prepare(&arena, own) ? mem_string(own) : NULL;

    arena_clear(&arena);
    return root;
}

char *cgroup_make_slot(const char *root, uint32_t slot)
{
    char *folder = mem_format("%s/" TASKS "/slot-%u", root, slot + 1);

    rmdir(folder); /* with its limit, and what earlier tasks left charged to it */
    if (mkdir(folder, 0755) != 0)
        kernel_file_write(folder, "cgroup.freeze", "0");
    return folder;
}

bool cgroup_enter(const char *folder)
{
    return kernel_file_write(folder, "cgroup.procs", "0");
}

/* Files in /dev/shm and the like stay charged to the cgroup that wrote them, even once it is gone.
 */
bool cgroup_shed_charges(const char *folder)
{
    arena_t arena = {0};
    const char *shared =
        kernel_text_line(kernel_file_read(&arena, folder, "memory.stat"), "shmem ");
    bool sheds = shared && strtoull(shared, NULL, 10) > 0 &&
                 cgroup_enter(arena_format(&arena, "%s/../../daemon", folder));

    if (sheds) {
        rmdir(folder);
        mkdir(folder, 0755);
        if (!cgroup_enter(folder))
            log_fault("cannot enter the cgroup '%s': %m", folder);
    }
    arena_clear(&arena);
    return sheds;
}

void cgroup_kill(const char *folder)
{
    kernel_file_write(folder, "cgroup.kill", "1");
}

/* The least over this process's cgroup and those above it. The file has "max", or an amount and
 * perhaps a period to divide it by. */
static uint64_t limit_read(const char *name)
{
    arena_t arena = {0};
    uint64_t least = UINT64_MAX;

    for (char *folder = own_folder(&arena); folder && strlen(folder) > 1;
         folder = dirname(folder)) {
        char *period_text;
        uint64_t amount = strtoull(kernel_file_read(&arena, folder, name), &period_text, 10);
        uint64_t period = strtoull(period_text, NULL, 10);
        if (amount > 0)
            least = MIN(least, howmany(amount, MAX(period, 1)));
    }
    arena_clear(&arena);
    return least;
}

uint32_t cgroup_cpu_quota(void)
{
    uint64_t cores = limit_read("cpu.max");

    return (uint32_t)MIN(cores, UINT32_MAX);
}

uint64_t cgroup_memory_limit(void)
{
    return limit_read("memory.max");
}

bool cgroup_limit_memory(const char *folder, uint64_t bytes)
{
    char *amount = bytes ? mem_format("%" PRIu64, bytes) : mem_string("max");
    bool limited = kernel_file_write(folder, "memory.max", amount);

    kernel_file_write(folder, "memory.swap.max", bytes ? "0" : "max");
    free(amount);
    return limited;
}

bool cgroup_limit_tasks(const char *root, uint64_t bytes)
{
    char *tasks = mem_format("%s/" TASKS, root);
    bool limited = cgroup_limit_memory(tasks, bytes);

    free(tasks);
    return limited;
}
