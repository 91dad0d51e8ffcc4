/* Finds, as the loader would, the shared libraries that a job's binaries need from outside the
 * folders that travel. */
#pragma once

#include "client/lib/software/software.h"

/* Fills in the message's libraries and glibc, and lists the libraries' files. `walked` has the
 * pieces of each of the folders, or none. */
void libraries_find(const software_t *software, const software_pieces_t *walked,
                    Pb__Software *message, software_pieces_t *files);
