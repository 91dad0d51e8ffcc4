#include "common/task/software_pack.h"

#include "common/files/file_path.h"

#include <endian.h>
#include <limits.h>
#include <string.h>

uint8_t *software_pack_add(bytes_t *pack, const Pb__FileEntry *entry)
{
    uint32_t length = htole32((uint32_t)pb__file_entry__get_packed_size(entry));

    bytes_append(pack, &length, sizeof length);
    wire_encode(entry, pack);
    VECTOR_RESERVE(*pack, entry->size);
    pack->count += entry->size;
    return pack->at + pack->count - entry->size;
}

static const uint8_t *bytes_take(ProtobufCBinaryData *rest, uint64_t size)
{
    if (size > rest->len)
        return NULL;
    rest->len -= size;
    rest->data += size;
    return rest->data - size;
}

const Pb__FileEntry *software_pack_next(arena_t *arena, ProtobufCBinaryData *rest,
                                        const uint8_t **data)
{
    uint32_t length;
    const uint8_t *bytes = bytes_take(rest, sizeof length);

    if (!bytes)
        return NULL;
    memcpy(&length, bytes, sizeof length);
    bytes = bytes_take(rest, le32toh(length));

    const Pb__FileEntry *entry =
        bytes ? wire_decode_as(arena, &pb__file_entry__descriptor, bytes, le32toh(length)) : NULL;

    return entry && (*data = bytes_take(rest, entry->size)) && *entry->path &&
                   strlen(entry->path) < PATH_MAX && file_path_is_plain(entry->path) &&
                   (unsigned)entry->kind <= PB__FILE_ENTRY__KIND__LINK &&
                   entry->offset <= OUTPUT_LIMIT
               ? entry
               : NULL;
}
