/* The lists that an unpacked tree keeps of its packs: see common/task/software_unpack.h. */
#pragma once

#include "common/base/wire.h"
#include "proto/files.pb-c.h"

/* False with errno. */
bool pack_list_write(const char *tree, const Pb__SoftwarePack *pack, const Pb__Manifest *list);

bool pack_list_exists(const char *tree, const Pb__SoftwarePack *pack);

/* As the pack now has it. NULL unless the tree has all the records that it keeps. */
Pb__Manifest *pack_list_read(arena_t *arena, const char *tree, const Pb__SoftwarePack *pack);
