/* The records in a SoftwarePack, once it is decompressed. Each is the length of a FileEntry in four
 * bytes, lowest first; the FileEntry; and for a file, `size` of its bytes from `offset`. */
#pragma once

#include "common/base/wire.h"
#include "proto/files.pb-c.h"

/* A pack ends with the record that takes it past the first size, and so never reaches the second.
 */
#define SOFTWARE_PACK_TYPICAL (24 * MIB)
#define SOFTWARE_PACK_LIMIT (64 * MIB)
#define SOFTWARE_PIECE_LIMIT (8 * MIB)

/* The code of a NO_DIRECTORY outcome from a worker that cannot have the job's software. */
#define SOFTWARE_LACKING_CODE 1

/* Of the machine's own, these are seen read-only in an image. */
#define IMAGE_HOST_FILES "/sys", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf"

/* Gives the place for its bytes. */
uint8_t *software_pack_add(bytes_t *pack, const Pb__FileEntry *entry);

/* Takes the next record off `rest`. NULL if it is malformed, or its path is not plain. */
const Pb__FileEntry *software_pack_next(arena_t *arena, ProtobufCBinaryData *rest,
                                        const uint8_t **data);
