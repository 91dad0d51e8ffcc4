/* A digest of software by its names, modes and bytes, whether or not it is sent. */
#pragma once

#include "client/lib/software/software.h"
#include "common/files/digest.h"

void identity_add_pieces(digester_t *identity, const software_pieces_t *pieces);

/* Its folders, the libraries that they need, and its Python. */
bool identity_add_software(digester_t *identity, const software_t *software);

/* This machine's copies of the programs that a command or script names, which stand for the
 * workers' own. */
void identity_add_programs(digester_t *identity, const software_t *software,
                           const Pb__JobSpec *spec);
