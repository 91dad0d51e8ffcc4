/* An overlay file system that only the tasks which enter it can see. It is mounted in a namespace
 * of its own.
 *
 * Its folder of layers holds OVERLAY_LOWER, OVERLAY_UPPER, OVERLAY_WORK and OVERLAY_DATA. A file in
 * the lower layer is a stub: it has the name, owner, mode and time, and its bytes are those of a
 * file in OVERLAY_DATA. The kernel copies them to the upper layer before they are changed. See
 * "Metadata only copy up" in Documentation/filesystems/overlayfs.rst. */
#pragma once

#include "worker/guardian/sandbox/namespace.h"

#define OVERLAY_LOWER "lower"
#define OVERLAY_UPPER "upper"
#define OVERLAY_WORK "work"
#define OVERLAY_DATA "data"
#define OVERLAY_TOP "top" /* tasks see only this folder of the layers, and so no data files */

/* What has a longer path in the lower layer cannot be moved: see the module's redirect_max. */
#define OVERLAY_PATH_LIMIT (256 - sizeof "/" OVERLAY_TOP "/")

typedef enum {
    OVERLAY_UNKNOWN,
    OVERLAY_PRIVILEGED,
    OVERLAY_UNPRIVILEGED, /* as in a user namespace: needs Linux 6.16 */
} overlay_kind_t;

/* The kind to try on the file system of that folder. */
overlay_kind_t overlay_kind_for(int folder);

/* Gives an empty file of the right size the bytes of OVERLAY_DATA/name. False with errno. */
bool overlay_mark_stub(overlay_kind_t kind, int fd, const char *name);

/* The mount is the namespace's `folder`. */
bool overlay_mount(namespace_t *self, overlay_kind_t kind, const char *layers, const char *at,
                   fault_t *fault);
