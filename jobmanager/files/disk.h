/* Room on the state folder's disk. SQLite needs some even to delete, so a ballast file holds it
 * until a commit fails. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t disk_free_bytes(void);

/* The ballast's size, and the free space under which new work is refused. */
uint64_t disk_reserve(void);

/* Whether the ballast is in place, laying it again if the reserve allows. */
bool ballast_ensure(uint64_t reserve);

/* False if there was none. */
bool ballast_drop(void);
