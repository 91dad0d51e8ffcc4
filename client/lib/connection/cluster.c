#include "client/lib/connection/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

jm_t *cluster_new(const profile_t *profile)
{
    jm_t *jm = mem_zeroed(sizeof *jm);

    jm->profile = *profile;
    return jm;
}

void cluster_free(jm_t *jm)
{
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

static _Thread_local bool interrupts_deferred;

void cluster_defer_interrupts(bool deferred)
{
    interrupts_deferred = deferred;
}

bool cluster_go_on(const jm_t *jm)
{
    if (!interrupts_deferred && jm->hooks.interrupted && jm->hooks.interrupted(jm->hooks.context))
        return error_set(FAULT_INTERRUPTED, "interrupted");
    return true;
}

void hooks_notice(const jm_hooks_t *hooks, const char *format, ...)
{
    va_list values;

    if (!hooks || !hooks->notice)
        return;
    va_start(values, format);
    char *text = mem_vformat(format, values);

    va_end(values);
    hooks->notice(hooks->context, text);
    free(text);
}

bool cluster_wake(const jm_t *jm)
{
    return !jm->may_start || jm->daemons->start(jm->personal, PERSONAL_BOTH);
}
