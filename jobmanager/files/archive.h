/* A backup is a tar file of the database and the stored files. */
#pragma once

#include "common/fault.h"

#include <stdint.h>

#define DATABASE_FILE "jobmanager.db"

/* The database under this name is not yet, or no longer, the manager's own. */
#define DATABASE_COPY "copy.db"

/* Packs DATABASE_COPY and the stored files into BACKUP_ARCHIVE, leaving `reserve` bytes free. */
bool archive_pack(uint64_t reserve, uint64_t *size, fault_t *fault);

/* Unpacks one into the current folder. */
bool archive_unpack(int fd, const char *name, fault_t *fault);
