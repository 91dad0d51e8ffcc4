/* A backup is a tar file of the database and the stored files. Those carry their own digests, in
 * their names and trailers. The first member is the database's digest, and an empty one ends it. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/files/names.h"

#define DATABASE_FILE "jobmanager.db"

/* The database under this name is not yet, or no longer, the manager's own. */
#define DATABASE_COPY "copy.db"

#define ARCHIVE_FIRST "copy.db.digest"
#define ARCHIVE_LAST "end"

/* Packs DATABASE_COPY and the stored files into BACKUP_ARCHIVE, leaving `reserve` bytes free, and
 * gives that a trailer. Jobs' files that are damaged are left out, and listed. */
bool archive_pack(uint64_t reserve, uint64_t *size, stored_names_t *damaged, fault_t *fault);

/* Unpacks one into the current folder. Damage to a stored file harms only its job, so that is
 * logged and counted. */
bool archive_unpack(int fd, const char *name, size_t *damaged, fault_t *fault);

/* Reads all of a blob, or a stream with its trailer. False with errno, which is EBADMSG if it is
 * wrong. */
bool stored_verify(int fd, const char *path, const stored_name_t *name);
