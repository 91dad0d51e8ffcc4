/* An SQLite VFS in memory that knows which writes were synced, and so what a power cut may take. */
#pragma once

#include <stdbool.h>

#define DISK_VFS "simulated"
#define DISK_COPY "copy" /* a second database, for a backup */

/* Removes every file. No database may be open. */
void disk_format(void);

/* The process dies after this many more writes and syncs: the later ones fail and do nothing. */
void disk_stop_after(unsigned operations);
bool disk_has_stopped(void);

/* For the next process. What was written and not synced is still there, and still not safe. */
void disk_resume(void);

/* Each sector that was not synced keeps its old or its new bytes; often all keep the old. */
void disk_cut_power(void);

/* The copy takes the place of the database and its log. None may be open. */
void disk_restore(void);

void disk_set_full(bool full);
