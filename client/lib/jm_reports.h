/* libjm's reports as structures. It is part of jm.h, which is the header to include.
 *
 * Each jm_get_ call gives a report, or NULL if it fails. A report owns all that it points to, may
 * outlive its jm_t, and is released by jm_report_free. Its text is never NULL and is valid UTF-8:
 * other bytes become U+FFFD. What there is none of is "" or 0. Moments are seconds since the epoch.
 */
#ifndef JM_REPORTS_H
#define JM_REPORTS_H

/* Takes any of the jm_..._report_t, or NULL. */
void jm_report_free(void *report);

/* Any of them as the matching jm_report_ call gives it, to free(). */
jm_status_t jm_report_to_json(const void *report, char **json);

typedef struct {
    const char *const *at;
    size_t count;
} jm_texts_t;

typedef struct {
    const char *name;
    uint64_t count;
} jm_resource_t;

typedef struct {
    const jm_resource_t *at;
    size_t count;
} jm_resources_t;

/* ---------------------------------------------------------------- a job */

typedef struct {
    const jm_job_t *at;
    size_t count;
} jm_job_ids_t;

/* Tasks that did not succeed, and ended alike. */
typedef struct {
    jm_reason_t reason;
    int code;
    const char *text; /* as jm_reason_text */
    uint32_t count, example_task;
    const char *example; /* the last line of that task's note */
} jm_cause_t;

/* A worker that gets no more of the job's tasks. */
typedef struct {
    const char *worker, *why;
} jm_set_aside_t;

typedef struct {
    uint32_t retries, max_fails, max_workers, together_min, together_max, weight, group_slots;
    double timeout, job_timeout, expect, checkpoint_every;
    const char *on, *prefer;
    bool at_most_once, speculate, shell, function, restart_worker, temporary, reuse, mail;
    jm_texts_t path, results, checkpoint;

    /* What each task needs. */
    uint32_t cpus;
    uint64_t memory, gpu_memory;
    double gpus;
    bool gpu_optional, slotless;
    jm_resources_t resources;
    const char *architecture;

    /* Of tasks that run together. */
    uint32_t per_machine;
    bool mpi;
} jm_job_options_t;

typedef struct {
    jm_job_t id;
    const char *name, *user, *group;
    jm_progress_t progress;
    bool open;
    double submitted_at, started_at, ended_at;
    const char *stopped_by, *warning;
    int32_t priority;
    uint32_t messages;
    uint64_t disk; /* bytes on the manager */
    jm_job_ids_t after, after_each, after_end;
    jm_job_t feeds;

    bool has_details; /* the rest is for the job's owner and admins, and is otherwise empty */
    jm_texts_t command;
    const char *directory;
    bool shipped;
    jm_job_options_t options;
    jm_texts_t waits_for;
    const jm_cause_t *causes;
    size_t cause_count;
    const jm_set_aside_t *set_aside;
    size_t set_aside_count;
    jm_texts_t not_reused; /* with "reuse": why the first tasks that run do so */
} jm_job_report_t;

jm_status_t jm_get_job_report(jm_t *jm, jm_job_t job, jm_job_report_t **report);

/* For one of the page that jm_jobs_next gave last, without details. It asks the manager nothing. */
jm_job_report_t *jm_jobs_report(jm_jobs_t *jobs, const jm_listed_t *job);

/* ---------------------------------------------------------------- a task */

typedef struct {
    bool has_ended;
    jm_reason_t reason; /* once it has ended */
    const char *text;   /* the same, as jm_reason_text */
    int exit_code;      /* as jm_task_exit_code */
    const char *worker;
    double started, ended, cpu_time;
    uint64_t peak_memory;
    uint64_t raised_memory; /* what it had because an earlier attempt ran out; else 0 */
} jm_outcome_t;

typedef struct {
    uint32_t number;
    jm_outcome_t outcome;
    const char *note;
} jm_attempt_t; /* jm_output_only_attempt gives its output */

typedef struct {
    uint32_t task, attempts;
    jm_task_state_t state;
    jm_outcome_t outcome;
    const char *waits_for;
    const jm_attempt_t *history; /* the attempts that did not succeed */
    size_t history_count;

    /* With "reuse": whose result it took, or else why it runs. */
    jm_job_t reused_job;
    uint32_t reused_task;
    const char *not_reused;
} jm_task_report_t;

jm_status_t jm_get_task_report(jm_t *jm, jm_job_t job, uint32_t task, jm_task_report_t **report);

/* ---------------------------------------------------------------- the daemons */

typedef struct {
    const char *id, *model;
    uint64_t memory;
    double used;        /* 1 is the whole card; known only in a jm_worker_t */
    bool taken_outside; /* the same */
} jm_gpu_t;

/* What a manager or a worker says of itself. */
typedef struct {
    const char *kind; /* "manager" or "worker" */
    const char *name, *host, *version, *address, *architecture;
    /* A worker's is ready, draining, drained or paused; or, while it is not present, unreachable,
     * lost, asleep, stopped, failed, revoked or forgotten. */
    const char *state;
    uint32_t pid, slots, busy, cpus;
    double started_at;
    uint64_t memory, scratch;
    jm_texts_t labels, settings, faults;
    jm_resources_t resources;
    const jm_gpu_t *gpus;
    size_t gpu_count;
} jm_node_t;

typedef struct {
    jm_job_t job;
    uint32_t task, attempt;
    double started;
} jm_running_t;

/* What the manager knows of a worker. */
typedef struct {
    jm_node_t node;
    bool present;       /* the manager is in touch with it */
    bool ready;         /* it takes tasks */
    bool serves_caller; /* it is shared, or `user` is the one who asked */
    const char *why, *user, *peer_address;
    double load, outside_load, speed, gpu_speed; /* to two decimals */
    double gpus_used;                            /* by tasks or from outside */
    uint64_t memory_used;
    double heard_at, closes_in;
    const jm_running_t *running;
    size_t running_count;
    bool serves_none;       /* other workers cannot fetch from it */
    bool on_loopback;       /* only those on the manager's host can */
    jm_texts_t unreached;   /* workers that it has lately failed to fetch from */
    bool drained, stopping; /* it has been told to */

    /* For whoever may control it. */
    const char *failure; /* why workerd last could not run */
    double failed_at;
    jm_texts_t log; /* from jm_get_worker_report */
} jm_worker_t;

typedef struct {
    jm_node_t manager;
    const jm_worker_t *workers;
    size_t worker_count;
    bool paused, disk_full, personal;
    uint64_t disk_free;
    double backup_at; /* of the latest sound timed backup; 0 for none */
    uint32_t jobs, unended_jobs;
    const char *user; /* the caller */
    jm_role_t role;
    bool direct_transfers; /* workers may fetch from each other */
} jm_cluster_report_t;

/* Without `details` there are no running tasks, settings or faults. */
jm_status_t jm_get_cluster_report(jm_t *jm, bool details, jm_cluster_report_t **report);

/* With that one worker, which the caller must be allowed to control, and its latest log lines. */
jm_status_t jm_get_worker_report(jm_t *jm, const char *name, jm_cluster_report_t **report);

typedef struct {
    const jm_node_t *nodes;
    size_t count;
    const jm_worker_t *workers; /* for each node: only it, its running tasks and the host's load */
} jm_host_report_t;

/* The daemons on this host. It needs no manager. */
jm_status_t jm_get_host_report(jm_host_report_t **report);

/* One daemon as it is within jm_report_host or jm_report_cluster, to free(). */
jm_status_t jm_node_to_json(const jm_node_t *node, char **json);
jm_status_t jm_worker_to_json(const jm_worker_t *worker, char **json);

typedef struct {
    bool running;
    uint32_t manager_pid, worker_pid;
    uint32_t slots; /* 0 if no number was chosen */
    const char *folder;
} jm_local_report_t;

/* The personal cluster. It starts nothing. */
jm_status_t jm_get_local_report(jm_local_report_t **report);

typedef struct {
    const char *name, *host, *address, *software, *fingerprint;
    uint32_t protocol;
    const char *profile; /* a saved one with that manager's key */
} jm_found_manager_t;

typedef struct {
    const jm_found_manager_t *managers;
    size_t count;
} jm_discovery_report_t;

/* See jm_discover. */
jm_status_t jm_get_discovery_report(double seconds, jm_discovery_report_t **report);

/* ---------------------------------------------------------------- users and profiles */

typedef struct {
    const char *user;
    uint64_t tasks;
    double slot_time, cpu_time, gpu_time;
    double recent; /* slot time that fades with age */
    uint32_t weight, slots, slot_limit;
    uint64_t disk, disk_limit; /* bytes on the manager; a limit of 0 is none */
} jm_usage_t;

typedef struct {
    bool fair; /* or else first in, first out */
    const jm_usage_t *users;
    size_t count;
} jm_usage_report_t;

jm_status_t jm_get_usage_report(jm_t *jm, jm_usage_report_t **report);

typedef struct {
    const char *id, *user;
    const char *state; /* valid, revoked, expired or used */
    jm_role_t role;    /* of a token: the one that it gives */
    bool token;
    bool current; /* the caller's */
    uint32_t uses;
    const char *host, *worker;
    const char *made_by; /* the id of the token or key that let it in */
    const char *used_from;
    double made_at, expires_at;
    double used_at; /* to within an hour */
} jm_key_t;

typedef struct {
    const jm_key_t *keys;
    size_t count;
} jm_keys_report_t;

jm_status_t jm_get_keys_report(jm_t *jm, jm_keys_report_t **report);

typedef struct {
    const char *name, *run_as;
    jm_role_t role;
    bool revoked;
    uint32_t keys, invitations;
} jm_user_t;

typedef struct {
    const jm_user_t *users;
    size_t count;
} jm_users_report_t;

jm_status_t jm_get_users_report(jm_t *jm, jm_users_report_t **report);

/* "user", "admin" or "worker". */
const char *jm_role_name(jm_role_t role);

/* A default job option. A repeatable one comes once for each of its values. */
typedef struct {
    const char *name, *value;
} jm_profile_option_t;

typedef struct {
    const char *name, *path;
    bool is_default;
    const char *error; /* why it cannot be read; the rest is then empty */
    const char *manager, *address, *user;
    bool personal;
    const jm_profile_option_t *options;
    size_t option_count;
} jm_profile_t;

typedef struct {
    const jm_profile_t *profiles; /* "local" is the first */
    size_t count;
} jm_profiles_report_t;

jm_status_t jm_get_profiles_report(jm_profiles_report_t **report);

typedef struct {
    const char *profile, *path, *manager, *address, *user;
    jm_role_t role;
} jm_join_report_t;

/* Does what jm_join does. */
jm_status_t jm_join_cluster(const char *token, const char *name, const jm_hooks_t *hooks,
                            jm_join_report_t **report);

#endif
