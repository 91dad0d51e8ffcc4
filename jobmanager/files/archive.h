/* A backup is a tar file of the database and the stored files. Those carry their own digests, in
 * their names and trailers. The first member is the database's digest, and an empty one ends it. */
#pragma once

#include "common/base/fault.h"
#include "jobmanager/files/names.h"

#include <stdatomic.h>

#define DATABASE_FILE "jobmanager.db"

/* The database under this name is not yet, or no longer, the manager's own. */
#define DATABASE_COPY "copy.db"

#define ARCHIVE_FIRST "copy.db.digest"
#define ARCHIVE_LAST "end"

typedef struct {
    const char *path;
    bool is_served;          /* to a client, so it gets a trailer; or else it is read back */
    uint64_t reserve;        /* the bytes to leave free on its disk */
    const atomic_bool *stop; /* gives it up */
} archive_target_t;

/* Packs DATABASE_COPY and the stored files. Jobs' files that are damaged are left out, and listed.
 */
bool archive_pack(const archive_target_t *target, uint64_t *size, stored_names_t *damaged,
                  fault_t *fault);

/* Unpacks one into the current folder. Damage to a stored file harms only its job, so that is
 * logged and counted. */
bool archive_unpack(int fd, const char *name, size_t *damaged, fault_t *fault);

/* Reads all of a blob, or a stream with its trailer. False with errno, which is EBADMSG if it is
 * wrong. */
bool stored_verify(int fd, const char *path, const stored_name_t *name);
