#include "common/files/directory_id.h"

#include "common/base/fs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* statfs types. FUSE is left out: most FUSE mounts are local, and few keep inode numbers. */
static const uint32_t NETWORK_FILESYSTEMS[] = {
    0x00006969, /* NFS */
    0xFF534D42, /* CIFS */
    0xFE534D42, /* SMB2 */
    0x0BD00BD0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00C36400, /* Ceph */
    0x5346414F, /* OpenAFS */
    0x6B414653, /* kAFS */
    0xAAD7AAEA, /* PanFS */
    0x01161970, /* GFS2 */
    0x7461636F, /* OCFS2 */
};

static bool is_networked(const struct statfs *filesystem)
{
    for (size_t i = 0; i < COUNT_OF(NETWORK_FILESYSTEMS); i++)
        if ((uint32_t)filesystem->f_type == NETWORK_FILESYSTEMS[i])
            return true;
    return false;
}

bool directory_is_networked(const char *path)
{
    struct statfs filesystem;

    return statfs(path, &filesystem) == 0 && is_networked(&filesystem);
}

/* Cloned machines share a machine id, and unrelated ones a host name, so both are used. */
static char *machine_name(arena_t *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    bytes_t id = {0};
    fault_t ignored;

    gethostname(host, sizeof host - 1);
    const char *text = fs_read_file("/etc/machine-id", 256, &id, &ignored) ? (char *)id.at : "";
    char *name = arena_format(arena, "%.*s/%s", (int)strcspn(text, "\n"), text, host);
    free(id.at);
    return name;
}

Pb__DirectoryId *directory_id_read(arena_t *arena, const char *path, fault_t *fault)
{
    struct stat status;
    struct statfs filesystem;

    if (stat(path, &status) != 0 || statfs(path, &filesystem) != 0) {
        fault_record(fault, FAULT_INPUT, "cannot use the directory '%s': %m", path);
        return NULL;
    }
    Pb__DirectoryId *id = WIRE_NEW(arena, directory_id);
    id->inode = status.st_ino;
    id->networked = is_networked(&filesystem);
    id->machine = machine_name(arena);
    memcpy(&id->filesystem, &filesystem.f_fsid, sizeof id->filesystem);
    return id;
}

/* A file server sees its own export as a local filesystem, so one networked side is enough. */
bool directory_id_match(const Pb__DirectoryId *one, const Pb__DirectoryId *other)
{
    if (one->inode != other->inode)
        return false;
    if (one->networked || other->networked)
        return true;
    return one->filesystem == other->filesystem && strcmp(one->machine, other->machine) == 0;
}
