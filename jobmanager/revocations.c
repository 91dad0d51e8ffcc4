/* The list of revoked keys in the state folder. It lies apart from the database, which is what a
 * restore mostly replaces. */
#include "common/base/fs.h"
#include "common/base/log.h"
#include "jobmanager/manager.h"

#include <glob.h>
#include <stdlib.h>

#define LIST_FILE "revoked-keys"

void revocations_store(const batch_t *batch)
{
    fault_t fault;

    if (batch->revocations.len &&
        !fs_replace_file(LIST_FILE, batch->revocations.data, batch->revocations.len, 0600, &fault))
        log_fault("%s", fault.text);
}

static bool list_recall(core_t *core, const char *path)
{
    bytes_t list = {0};
    fault_t ignored;
    bool ours = fs_read_file(path, MESSAGE_LIMIT, &list, &ignored) &&
                core_recall_revocations(core, (ProtobufCBinaryData){list.count, list.at});

    free(list.at);
    return ours;
}

/* The old state folder is this one, or was moved aside. Another cluster's list fails its MAC. */
void revocations_load(manager_t *manager)
{
    const char *source = NULL;
    glob_t found = {0};

    if (manager->config.personal || !core_find_unconfirmed_keys(manager->core))
        return;
    glob(LIST_FILE, 0, NULL, &found);
    glob("../*/" LIST_FILE, GLOB_APPEND, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        source = list_recall(manager->core, found.gl_pathv[i]) ? found.gl_pathv[i] : source;
    if (source)
        core_confirm_keys(manager->core, source);
    else
        log_fault("the backup's keys wait for a worker to tell which were revoked since; if none "
                  "will come, revoke those again and run 'jm users --confirm'");
    globfree(&found);
}
