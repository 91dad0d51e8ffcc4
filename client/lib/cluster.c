#include "client/lib/cluster.h"

#include "client/lib/channel.h"
#include "client/lib/home.h"
#include "client/lib/personal.h"

#include <stdio.h>
#include <stdlib.h>

jm_t *cluster_new(const profile_t *profile)
{
    jm_t *jm = mem_zeroed(sizeof *jm);

    jm->profile = *profile;
    return jm;
}

jm_status_t jm_connect(const char *profile, unsigned flags, jm_t **jm)
{
    arena_t arena = {0};
    profile_choice_t choice;
    profile_t read = {.personal = true};
    bool chosen = home_choose_profile(&arena, profile, &choice) &&
                  (choice.local || profile_read(choice.path, &read, error_fault()));

    *jm = NULL;
    if (chosen) {
        *jm = cluster_new(&read);
        (*jm)->profile_path = mem_string(choice.path);
        (*jm)->personal = choice.local ? mem_string(home_personal_folder(&arena)) : NULL;
        (*jm)->may_start = choice.local && !(flags & JM_NO_START);
    }
    arena_clear(&arena);
    return error_status(chosen);
}

void jm_disconnect(jm_t *jm)
{
    if (!jm)
        return;
    channel_close_idle(jm);
    free(jm->profile_path);
    free(jm->personal);
    free(jm->moved_to);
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
