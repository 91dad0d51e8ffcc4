/* Tells, without reading a file, that its bytes are those that it had earlier. This rests on its
 * ctime, which every change moves and no program can set. */
#pragma once

#include "client/lib/attach/known_digests.h"

#include <sys/stat.h>

/* The status must be that of the open file, since opening makes NFS ask its server. */
digest_key_t file_version_key(const struct stat *status);

/* Call it before reading the file. False if a change from now on might not show in its status. */
bool file_version_settle(int fd, const struct stat *status);

/* Call it after reading the file. */
bool file_version_is_same(int fd, digest_key_t key);
