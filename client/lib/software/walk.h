/* Lists what travels of a folder of software. Only names are read. */
#pragma once

#include "client/lib/software/software.h"

/* In a fixed order, so that the same files make the same packs. */
bool software_walk(const software_t *software, const software_folder_t *folder,
                   software_pieces_t *pieces);

/* Adds a link, or a folder if the target is NULL. */
void software_pieces_add_name(software_pieces_t *pieces, char *path, const char *target);

/* Adds a regular file, in as many pieces as it takes. */
void software_pieces_add_file(software_pieces_t *pieces, char *path, const char *source,
                              const struct stat *status);

/* Whether a library of that name has to match the machine's kernel module. */
bool software_is_driver(const char *name);
