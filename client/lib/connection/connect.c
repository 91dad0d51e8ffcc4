/* Choosing a cluster, and letting go of it. */
#include "client/lib/connection/channel.h"
#include "client/lib/connection/home.h"
#include "client/lib/connection/keepalive.h"
#include "client/lib/connection/personal.h"
#include "client/lib/connection/task_credential.h"

#include <stdlib.h>
#include <string.h>

static const daemons_t DAEMONS = {personal_start, personal_profile};

/* Only a personal cluster listens on a socket file. */
static bool is_lab_task(void)
{
    credential_t credential;

    return task_credential(&credential) && credential.address[0] != '/';
}

jm_status_t jm_connect(const char *profile, unsigned flags, jm_t **jm)
{
    arena_t arena = {0};
    profile_choice_t choice;
    profile_t read = {.personal = true};
    bool chosen = home_choose_profile(&arena, profile, &choice) &&
                  (choice.local || profile_read(choice.path, &read, error_fault()));

    *jm = NULL;
    if (chosen && choice.local && !choice.named && is_lab_task()) {
        chosen = jm_connect_as_task(jm, NULL, NULL) == JM_OK;
    } else if (chosen && choice.local && !choice.named && home_lacks_labs_profile(&arena)) {
        chosen = error_set(FAULT_INPUT,
                           "this machine belongs to a lab, and you have no profile for it: get a "
                           "token from its admin and run 'jm join TOKEN', or use 'sudo jm' on the "
                           "manager's machine. 'jm profiles use local' chooses a personal cluster");
    } else if (chosen) {
        *jm = cluster_new(&read);
        /* It is read again at each submit, maybe from another directory. */
        (*jm)->profile_path = realpath(choice.path, NULL) ?: mem_string(choice.path);
        (*jm)->personal = choice.local ? mem_string(home_personal_folder(&arena)) : NULL;
        (*jm)->daemons = &DAEMONS;
        (*jm)->may_start = choice.local && !(flags & JM_NO_START);
    }
    arena_clear(&arena);
    return error_status(chosen);
}

jm_status_t jm_connect_as_task(jm_t **jm, jm_job_t *job, uint32_t *task)
{
    profile_t profile = {.manager = "the job's manager"};
    credential_t credential;

    *jm = NULL;
    if (!task_credential(&credential))
        return error_status(error_set(FAULT_INPUT, "this process is not running a task"));
    memcpy(profile.address, credential.address, sizeof profile.address);
    profile.manager_key = credential.manager_key;
    profile.keys = key_pair_from_secret(&credential.task_key);
    *jm = cluster_new(&profile);
    (*jm)->task = mem_copy(&credential, sizeof credential);
    (*jm)->database = credential.database;
    /* It has handed out this task, so if it does not answer it is restarting. */
    (*jm)->contacted = true;
    if (job)
        *job = credential.job;
    if (task)
        *task = credential.task;
    return JM_OK;
}

bool jm_is_task(void)
{
    credential_t credential;

    return task_credential(&credential);
}

void jm_disconnect(jm_t *jm)
{
    if (!jm)
        return;
    keepalive_stop(jm);
    channel_close_cluster(jm);
}
