/* Writes out the records of software's packs. Nothing is written through a link, so all stays under
 * the top folder, and every account can read it.
 *
 * A pack's list is a Manifest of its records, in which those that are dropped have the kind
 * REMOVED. */
#pragma once

#include "common/base/fault.h"
#include "common/base/wire.h"
#include "proto/files.pb-c.h"

/* Marks the records that the pack drops. False if one that it keeps is marked already. */
bool software_list_drop(Pb__Manifest *list, const Pb__SoftwarePack *pack);

/* `fd` is the pack's blob. Gives its list, or NULL. */
Pb__Manifest *software_unpack(arena_t *arena, const char *top, int fd, const Pb__SoftwarePack *pack,
                              fault_t *fault);

/* Takes these records from another folder that has them unpacked, and sorts them. The two then
 * share files, so this has to come after all packs. */
bool software_unpack_from(const char *top, const char *other, Pb__FileEntry **records, size_t count,
                          fault_t *fault);
