/* Room on the state folder's disk. SQLite needs some even to delete, so a reserve file holds it
 * until a commit fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t disk_free_bytes(void);
uint64_t disk_free_at(const char *path);

/* That file's size, and the free space under which new work is refused. */
uint64_t disk_reserve(void);

/* Whether the file is in place, making it again if there is room. */
bool reserve_file_ensure(uint64_t reserve);

/* False if there was none. */
bool reserve_file_remove(void);
