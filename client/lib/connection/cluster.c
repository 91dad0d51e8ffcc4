#include "client/lib/connection/cluster.h"

#include "client/lib/connection/channel.h"
#include "client/lib/connection/home.h"
#include "client/lib/connection/keepalive.h"
#include "client/lib/connection/personal.h"
#include "client/lib/connection/task_credential.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

jm_t *cluster_new(const profile_t *profile)
{
    jm_t *jm = mem_zeroed(sizeof *jm);

    jm->profile = *profile;
    return jm;
}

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
    } else if (chosen) {
        *jm = cluster_new(&read);
        /* It is read again at each submit, maybe from another directory. */
        (*jm)->profile_path = realpath(choice.path, NULL) ?: mem_string(choice.path);
        (*jm)->personal = choice.local ? mem_string(home_personal_folder(&arena)) : NULL;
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
    channel_close_idle(jm);
    free(jm->profile_path);
    free(jm->personal);
    free(jm->moved_to);
    free(jm->task);
    free(jm);
}

void jm_set_hooks(jm_t *jm, const jm_hooks_t *hooks)
{
    jm->hooks = hooks ? *hooks : (jm_hooks_t){0};
}

bool jm_is_personal(const jm_t *jm)
{
    return jm->profile.personal;
}

profile_t cluster_profile(const jm_t *jm)
{
    profile_t profile = jm->profile;

    if (jm->moved_to)
        snprintf(profile.address, sizeof profile.address, "%s", jm->moved_to);
    return profile;
}

void cluster_note_move(jm_t *jm, const char *address)
{
    char *none = NULL;
    char *copy = mem_string(address);

    if (!atomic_compare_exchange_strong(&jm->moved_to, &none, copy))
        free(copy);
}

Pb__Ticket *cluster_ticket(const jm_t *jm, arena_t *arena)
{
    Pb__Ticket ticket = PB__TICKET__INIT;

    if (!jm->task)
        return NULL;
    ticket.job = jm->task->job;
    ticket.task = jm->task->task;
    ticket.attempt = jm->task->attempt;
    ticket.proof = (ProtobufCBinaryData){TICKET_PROOF_SIZE, jm->task->proof.bytes};
    return arena_copy(arena, &ticket, sizeof ticket);
}

bool cluster_go_on(const jm_t *jm)
{
    if (jm->hooks.interrupted && jm->hooks.interrupted(jm->hooks.context))
        return error_set(FAULT_INTERRUPTED, "interrupted");
    return true;
}

void cluster_notice(const jm_t *jm, const char *format, ...)
{
    va_list values;

    if (!jm->hooks.notice)
        return;
    va_start(values, format);
    char *text = mem_vformat(format, values);

    va_end(values);
    jm->hooks.notice(jm->hooks.context, text);
    free(text);
}

bool cluster_wake(const jm_t *jm)
{
    return !jm->may_start || personal_start(jm->personal, PERSONAL_BOTH);
}
