/* Sends gathered files to the manager as blobs, and then the manifest that lists them. */
#pragma once

#include "client/lib/attach/gather.h"

/* Sets the draft's manifest. */
bool pack_send(gather_t *gather, draft_t *draft);
