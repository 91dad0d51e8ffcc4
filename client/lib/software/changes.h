/* Sends only what has changed in a folder of software. A memo says which pack each piece went in.
 * Those packs serve again, less their outdated records, and the new pieces get packs of their own.
 */
#pragma once

#include "client/lib/software/packing.h"

/* `series` is the same for all versions of the folder. Sets the message's packs and size. */
bool changes_send(software_sender_t *sender, arena_t *arena, const char *series,
                  const software_pieces_t *pieces, Pb__SoftwareFolder *message);
