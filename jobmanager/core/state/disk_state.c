#include "jobmanager/core/state/disk_state.h"

const disk_words_t *disk_words(disk_t disk)
{
    static const disk_words_t words[] = {
        [DISK_FINE] = {"running", "disk", "fine", ""},
        [DISK_FULL] = {"disk full", "disk", "full",
                       "free some space there, or remove old jobs with 'jm destroy'"},
        [DISK_LOCKED] = {"database locked", "database", "locked",
                         "end the other program that is writing to it, such as sqlite3"},
        [DISK_DAMAGED] = {"database damaged", "database", "damaged", RESTORE_ADVICE},
        [DISK_FAILING] = {"disk failing", "disk", "failing",
                          "mend the disk or its mount, or move the state folder to another"},
    };

    return &words[disk == DISK_STUCK ? DISK_FULL : disk];
}
