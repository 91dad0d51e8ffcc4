/* libjm: the personal cluster, users and profiles. It is part of jm.h. */
#ifndef JM_ADMIN_H
#define JM_ADMIN_H

/* ---------------------------------------------------------------- the personal cluster */

/* Returns once its worker takes tasks. `slots` is kept for later starts; 0 leaves it as it was, at
 * first the cores that this process may use. A new number restarts the worker. */
jm_status_t jm_local_start(unsigned slots);

/* Returns once both daemons are gone. Its jobs are kept. */
jm_status_t jm_local_stop(void);

/* {running, manager_pid, worker_pid, slots, folder}. It starts nothing. */
jm_status_t jm_report_local(char **json);

/* ---------------------------------------------------------------- users and profiles */

typedef enum {
    JM_ROLE_USER,
    JM_ROLE_ADMIN,
    JM_ROLE_WORKER,
} jm_role_t;

typedef struct {
    const char *name;
    jm_role_t role;
    uint32_t uses;       /* 0 for 1 */
    double lifetime;     /* 0 for 7 days */
    const char *run_as;  /* may be NULL */
    const char *address; /* HOST[:PORT] by which others reach the manager; NULL works it out */
    /* Any user may: for workers that run only the caller's tasks, and whose keys end when the token
     * does. The name, the role and run_as are then ignored. */
    bool own_workers;
} jm_invitation_t;

/* Gives a token to free(). */
jm_status_t jm_invite(jm_t *jm, const jm_invitation_t *invitation, char **token);

/* Makes a key pair, has it admitted, and saves a profile called `name` (NULL: after the manager),
 * which becomes the default. Reports {profile, path, manager, address, user, role}.
 * `hooks` may be NULL. */
jm_status_t jm_join(const char *token, const char *name, const jm_hooks_t *hooks, char **json);

/* Saves a copy of a profile file, without its job options, as the default. Reports as jm_join does,
 * but for the role. */
jm_status_t jm_import_profile(const char *path, char **json);

/* Broadcasts on every interface, and reports the managers that answer within `seconds`:
 * [{name, host, address, software, protocol, fingerprint, profile}], where `profile` names a saved
 * one with that manager's key or is null. Any machine can answer, so it proves nothing. */
jm_status_t jm_discover(double seconds, char **json);

/* A user, a worker invitation's name, or one worker. */
jm_status_t jm_revoke(jm_t *jm, const char *name);

/* One key, with the tokens and the user's own workers that it made. The user's jobs go on. */
jm_status_t jm_revoke_key(jm_t *jm, const char *id);

/* [{id, user, role, token, state, uses, host, worker, made_by, made_at, expires_at, used_at,
 *  used_from, current}]: all for an admin, and else the caller's own. */
jm_status_t jm_report_keys(jm_t *jm, char **json);

/* After a restore: admits the backup's keys without waiting to hear which were revoked since. */
jm_status_t jm_confirm_keys(jm_t *jm);

/* [{name, role, run_as, revoked, keys, invitations}] */
jm_status_t jm_report_users(jm_t *jm, char **json);

/* [{name, path, manager, address, user, default, personal, options: {NAME: [VALUE]}}], "local" too.
 * One that cannot be read has {name, path, default, error}. */
jm_status_t jm_report_profiles(char **json);

/* Makes a saved profile, or "local", the default. */
jm_status_t jm_profile_use(const char *name);
jm_status_t jm_profile_remove(const char *name);

/* Sets a default job option in a profile, chosen as by jm_connect. A repeatable option gains the
 * value; NULL takes the option out. */
jm_status_t jm_profile_set(const char *profile, const char *option, const char *value);

/* Writes an archive of the manager's state, whole or not at all, with mode 0600. */
jm_status_t jm_backup(jm_t *jm, const char *path);

#endif
