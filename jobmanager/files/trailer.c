#include "jobmanager/files/trailer.h"

#include "common/base/fs.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t size, checksum; /* little-endian */
    digest_t digest, check;
} footer_t;

static footer_t footer_make(const char *path, trailer_t trailer)
{
    footer_t footer = {htole64(trailer.size), htole64(trailer.checksum), .digest = trailer.digest};
    digester_t *check = digester_new();

    digester_add(check, &footer, offsetof(footer_t, check));
    digester_add(check, path, strlen(path));
    footer.check = digester_finish(&check);
    return footer;
}

static uint64_t nodes_size(uint64_t size)
{
    return merkle_node_count(digest_piece_count(size)) * DIGEST_SIZE;
}

static bytes_t trailer_encode(const char *path, const trailer_t *trailer, const merkle_tree_t *tree)
{
    footer_t footer = footer_make(path, *trailer);
    bytes_t encoded = {0};

    bytes_append(&encoded, tree->nodes.at, nodes_size(trailer->size));
    bytes_append(&encoded, &footer, sizeof footer);
    return encoded;
}

bool trailer_write_tree(int fd, const char *path, const trailer_t *trailer,
                        const merkle_tree_t *tree)
{
    bytes_t encoded = trailer_encode(path, trailer, tree);
    bool written = lseek(fd, 0, SEEK_END) >= 0 && fs_write_all(fd, encoded.at, encoded.count);

    free(encoded.at);
    return written;
}

bool trailer_write(int fd, const char *path, digester_t **digester)
{
    trailer_t trailer = {digester_size(*digester), .digest = digester_peek(*digester)};
    merkle_tree_t tree = digester_finish_tree(digester);
    bool written = trailer_write_tree(fd, path, &trailer, &tree);

    free(tree.nodes.at);
    return written;
}

bool trailer_make(int fd, const char *path, uint64_t size)
{
    digester_t *digester = digester_new();
    bool made = digester_add_file_in_threads(digester, fd, 0, size) &&
                ftruncate(fd, (off_t)size) == 0 && trailer_write(fd, path, &digester);

    digester_destroy(&digester);
    return made;
}

static bool holds(bool condition)
{
    if (!condition)
        errno = EBADMSG;
    return condition;
}

char *trailer_permit_path(const char *path, const trailer_t *trailer)
{
    return mem_format("%s%c%s", path, TRAILER_PERMIT_SIGN,
                      digest_name(footer_make(path, *trailer).check.bytes).text);
}

bool trailer_allow(const char *path, const trailer_t *trailer)
{
    char *permit = trailer_permit_path(path, trailer);
    bool made = mknod(permit, S_IFREG | 0600, 0) == 0 || errno == EEXIST;

    free(permit);
    return made;
}

static bool footer_fits(const footer_t *found, const char *path, const trailer_t *trailer)
{
    footer_t wanted = footer_make(path, *trailer);

    if (memcmp(found, &wanted, sizeof wanted) == 0)
        return true;

    char *permit = trailer_permit_path(path, trailer);
    bool allowed = access(permit, F_OK) == 0;

    free(permit);
    return allowed;
}

bool trailer_read(int fd, const char *path, trailer_t *trailer)
{
    struct stat status;
    footer_t found;

    if (fstat(fd, &status) != 0 || !holds((uint64_t)status.st_size >= sizeof found))
        return false;

    uint64_t footer_at = (uint64_t)status.st_size - sizeof found;

    if (!fs_read_at(fd, &found, sizeof found, footer_at))
        return false;
    *trailer = (trailer_t){le64toh(found.size), found.digest, le64toh(found.checksum)};
    return holds(footer_fits(&found, path, trailer) &&
                 trailer->size + nodes_size(trailer->size) == footer_at);
}

bool trailer_read_leaves(int fd, const char *path, leaves_t *leaves)
{
    trailer_t trailer;

    if (!trailer_read(fd, path, &trailer))
        return false;

    merkle_tree_t tree = {.leaves = digest_piece_count(trailer.size)};

    VECTOR_RESERVE(tree.nodes, merkle_node_count(tree.leaves));

    bool read = fs_read_at(fd, tree.nodes.at, nodes_size(trailer.size), trailer.size);

    if (read)
        *leaves = leaves_of_tree(&tree, trailer.size);
    free(tree.nodes.at);
    return read && holds(leaves_have_digest(leaves, trailer.digest.bytes));
}

typedef struct {
    int fd;
    uint64_t start;
    bool read;
} nodes_t;

static digest_t node_read(void *context, uint64_t place)
{
    nodes_t *nodes = context;
    digest_t node = {0};

    nodes->read = nodes->read &&
                  fs_read_at(nodes->fd, &node, sizeof node, nodes->start + place * sizeof node);
    return node;
}

bool trailer_prove(int fd, const trailer_t *trailer, uint64_t piece, merkle_proof_t *proof)
{
    nodes_t nodes = {fd, trailer->size, true};

    merkle_prove(node_read, &nodes, digest_piece_count(trailer->size), piece, proof);
    return nodes.read;
}

bool trailer_verify(int fd, const char *path)
{
    digester_t *digester = digester_new();
    trailer_t trailer;

    if (!trailer_read(fd, path, &trailer) ||
        !digester_add_file_in_threads(digester, fd, 0, trailer.size)) {
        digester_destroy(&digester);
        return false;
    }

    digest_t digest = digester_peek(digester);
    merkle_tree_t tree = digester_finish_tree(&digester);
    size_t size = nodes_size(trailer.size);
    void *found = mem_resize(NULL, size + 1);
    bool sound = fs_read_at(fd, found, size, trailer.size) &&
                 holds(memcmp(&digest, &trailer.digest, DIGEST_SIZE) == 0 &&
                       (size == 0 || memcmp(found, tree.nodes.at, size) == 0));

    free(found);
    free(tree.nodes.at);
    return sound;
}
