/* A daemon keeps NAME.node, which anyone who can enter its folder may read, and NAME.node.full,
 * which adds the settings and faults for its own account and root. It is alive while it holds a
 * record lock on NAME.node: unlike a pid that is never reused, and unlike an flock no child
 * inherits it.
 *
 * A service's folder is its RuntimeDirectory, under /run/jobmanager. Any other daemon's is in /tmp,
 * since XDG_RUNTIME_DIR is unset under cron and removed at logout while the daemon runs on. */
#include "common/net/node_file.h"

#include "common/base/fs.h"
#include "common/base/limits.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVICE_FOLDER "/run/jobmanager"
#define USER_FOLDER "/tmp/jobmanager-nodes-"
#define EVERY_NODE "{" SERVICE_FOLDER "*{,/*}," USER_FOLDER "*}/*.node"
#define NODE_FILE_LIMIT MIB

static struct {
    char *path;
    int fd;
    bytes_t written;
} own = {.fd = -1};

static int file_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    return -1;
}

static bool file_is_unlinked(int fd)
{
    struct stat status;

    return fstat(fd, &status) != 0 || status.st_nlink == 0;
}

/* A descriptor of the file if its daemon is alive, or else -1. */
static int node_open(const char *path)
{
    for (int fd; (fd = file_open(path)) >= 0;) {
        struct flock lock = {.l_type = F_RDLCK};

        if (fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
            return fd;

        bool replaced = file_is_unlinked(fd);

        close(fd);
        if (!replaced)
            break;
    }
    return -1;
}

static void node_remove(const char *path)
{
    static const char *const ENDINGS[] = {".full.draft", ".full", ".draft", ""};

    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        char *file = mem_format("%s%s", path, ENDINGS[i]);

        unlink(file);
        free(file);
    }
}

static void folder_sweep(const char *folder)
{
    char *pattern = mem_format("%s/*.node", folder);
    glob_t found = {0};

    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int fd = node_open(found.gl_pathv[i]);

        if (fd >= 0)
            close(fd);
        else
            node_remove(found.gl_pathv[i]);
    }
    globfree(&found);
    free(pattern);
}

/* NULL if somebody else has taken the name. */
static char *folder_make(void)
{
    const char *service = getenv("RUNTIME_DIRECTORY");
    struct stat status;

    if (service && strncmp(service, SERVICE_FOLDER, strlen(SERVICE_FOLDER)) == 0)
        return mem_format("%.*s", (int)strcspn(service, ":"), service);

    char *folder = mem_format(USER_FOLDER "%u", geteuid());

    mkdir(folder, 0700);
    if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 077) == 0)
        return folder;
    free(folder);
    return NULL;
}

static bool own_path_choose(void)
{
    char *folder = folder_make();

    if (!folder)
        return false;
    folder_sweep(folder);
    own.path = mem_format("%s/%d-%08" PRIx32 ".node", folder, getpid(), randombytes_random());
    free(folder);
    return true;
}

/* Returns the descriptor that locks the new file, or -1. Nothing here has to survive a reboot. */
static int file_replace(const char *path, const bytes_t *bytes, mode_t mode)
{
    char *draft = mem_format("%s.draft", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct flock lock = {.l_type = F_WRLCK};

    if (fd >= 0 && !(fcntl(fd, F_SETLK, &lock) == 0 && fs_write_all(fd, bytes->at, bytes->count) &&
                     fchmod(fd, mode) == 0 && rename(draft, path) == 0)) {
        unlink(draft);
        close(fd);
        fd = -1;
    }
    free(draft);
    return fd;
}

static bool public_write(const Pb__NodeStatus *status)
{
    Pb__NodeStatus public = *status;
    bytes_t bytes = {0};

    public.n_settings = public.n_faults = 0;
    wire_encode(&public, &bytes);

    int fd = file_replace(own.path, &bytes, 0644);

    free(bytes.at);
    if (fd < 0)
        return false;
    if (own.fd >= 0)
        close(own.fd);
    own.fd = fd;
    return true;
}

static bool full_write(const bytes_t *bytes)
{
    char *path = mem_format("%s.full", own.path);
    int fd = file_replace(path, bytes, 0600);

    free(path);
    return fd >= 0 && close(fd) == 0;
}

void node_file_publish(const Pb__NodeStatus *status)
{
    bytes_t bytes = {0};

    if (own.fd >= 0 && file_is_unlinked(own.fd)) /* by whatever cleans /tmp */
        node_file_withdraw();
    wire_encode(status, &bytes);
    if (own.written.at && own.written.count == bytes.count &&
        memcmp(own.written.at, bytes.at, bytes.count) == 0) {
        free(bytes.at);
        return;
    }
    free(own.written.at);
    own.written = bytes;
    if (!((own.path || own_path_choose()) && full_write(&bytes) && public_write(status)))
        node_file_withdraw();
}

void node_file_withdraw(void)
{
    if (own.path)
        node_remove(own.path);
    if (own.fd >= 0)
        close(own.fd);
    free(own.path);
    free(own.written.at);
    own.path = NULL;
    own.fd = -1;
    own.written = (bytes_t){0};
}

/* Closes `fd`. */
static Pb__NodeStatus *file_decode(int fd, arena_t *arena)
{
    if (fd < 0)
        return NULL;

    void *bytes = mem_resize(NULL, NODE_FILE_LIMIT);
    ssize_t size = read(fd, bytes, NODE_FILE_LIMIT);
    Pb__NodeStatus *status =
        size > 0 ? wire_decode_as(arena, &pb__node_status__descriptor, bytes, (size_t)size) : NULL;

    free(bytes);
    close(fd);
    return status;
}

Pb__NodeStatus **node_file_list(arena_t *arena, size_t *count)
{
    glob_t found = {0};

    glob(EVERY_NODE, GLOB_BRACE, NULL, &found);

    Pb__NodeStatus **nodes = arena_alloc(arena, (found.gl_pathc + 1) * sizeof(Pb__NodeStatus *));

    *count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Pb__NodeStatus *public = file_decode(node_open(found.gl_pathv[i]), arena);

        if (public) {
            const char *path = arena_format(arena, "%s.full", found.gl_pathv[i]);
            Pb__NodeStatus *full = file_decode(file_open(path), arena);

            nodes[(*count)++] = full ? full : public;
        }
    }
    globfree(&found);
    return nodes;
}
