/* Apptainer's Singularity Image Format: a header and a table of descriptors, packed and
 * little-endian, as in pkg/sif of github.com/apptainer/sif. */
#include "client/lib/image/image.h"
#include "common/base/fs.h"

#include <fcntl.h>
#include <string.h>

/* Places in the header. */
#define HEADER_SIZE 128
#define MAGIC_AT 32
#define COUNT_AT 88
#define TABLE_AT 96

/* Places in a descriptor. */
#define DESCRIPTOR_SIZE 585
#define USED_AT 4
#define OFFSET_AT 17
#define FILE_SYSTEM_AT 201
#define ROLE_AT 205

#define TYPE_PARTITION 0x4004
#define FILE_SYSTEM_SQUASHFS 1
#define ROLE_PRIMARY 2
#define DESCRIPTORS_LIMIT 4096

static uint64_t number_at(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;

    while (size > 0)
        number = number << 8 | bytes[--size];
    return number;
}

static int64_t partition_find(int fd, const uint8_t *header)
{
    uint64_t count = number_at(header + COUNT_AT, 8), table = number_at(header + TABLE_AT, 8);
    uint8_t row[DESCRIPTOR_SIZE];

    for (uint64_t i = 0; i < MIN(count, DESCRIPTORS_LIMIT) &&
                         fs_read_at(fd, row, sizeof row, table + i * sizeof row);
         i++)
        if (row[USED_AT] && number_at(row, 4) == TYPE_PARTITION &&
            number_at(row + ROLE_AT, 4) == ROLE_PRIMARY &&
            number_at(row + FILE_SYSTEM_AT, 4) == FILE_SYSTEM_SQUASHFS)
            return (int64_t)(number_at(row + OFFSET_AT, 8) & INT64_MAX);
    return -2;
}

int64_t sif_root_offset(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint8_t header[HEADER_SIZE];
    int64_t offset = -1;

    if (fd >= 0 && fs_read_at(fd, header, sizeof header, 0)) {
        if (memcmp(header, "hsqs", 4) == 0)
            offset = 0;
        else if (memcmp(header + MAGIC_AT, "SIF_MAGIC", sizeof "SIF_MAGIC") == 0)
            offset = partition_find(fd, header);
    }
    fs_close_quietly(fd);
    return offset;
}
