/* libjm: watching, controlling and listing jobs. It is part of jm.h. */
#ifndef JM_CONTROL_H
#define JM_CONTROL_H

/* ---------------------------------------------------------------- watching and controlling */

/* A job whose name starts so, and that has one "after-end", only tells of that job's end. */
#define JM_NOTIFIER_PREFIX "notify-"

/* An id as text, "last" (which passes over such a job), or the name of one of the caller's jobs. */
jm_status_t jm_find(jm_t *jm, const char *text, jm_job_t *job);

typedef enum {
    JM_JOB_PENDING,
    JM_JOB_QUEUED,
    JM_JOB_RUNNING,
    JM_JOB_FINISHED,
    JM_JOB_FAILED,
    JM_JOB_CANCELLED,
} jm_job_state_t;

typedef struct {
    jm_job_state_t state;
    bool ended; /* a cancelled job has ended only once its processes are gone */
    uint32_t total, waiting, running, succeeded, failed, cancelled, skipped;
    uint32_t reused;   /* of those that succeeded, the ones that took an earlier result */
    double task_time;  /* a recent mean; 0 if unknown */
    double time_left;  /* 0 if unknown */
    char warning[256]; /* why no worker can take it yet; often empty */
} jm_progress_t;

/* Until the job has ended. JM_TIMEOUT fills `progress` too, unless its cause is "no-answer"; a
 * timeout of 0 only looks. */
jm_status_t jm_wait(jm_t *jm, jm_job_t job, double timeout, jm_progress_t *progress);

typedef enum {
    JM_CANCEL = 1,
    JM_DESTROY,
    JM_HOLD,
    JM_RELEASE,
    JM_PROMOTE, /* by one place */
    JM_DEMOTE,
    JM_TO_FRONT,
    JM_TO_BACK,
    JM_RETRY,     /* the tasks that did not succeed */
    JM_DELIVERED, /* its results are home, so it may expire */
    JM_KEEP = 12, /* an ephemeral job becomes an ordinary one, which stays until it is destroyed */
} jm_action_t;

/* `affected`, which may be NULL, gets the number of tasks cancelled at once or put back. */
jm_status_t jm_control(jm_t *jm, jm_job_t job, jm_action_t action, uint32_t *affected);

/* The same for many jobs, which share commits. It cancels and destroys the newest first. A refusal
 * stops no other, and the first is returned. */
jm_status_t jm_control_all(jm_t *jm, const jm_job_t *jobs, size_t count, jm_action_t action);

/* The same, and `visit` gets each of the manager's answers as jm_control would give it. */
typedef void jm_controlled_t(void *context, size_t index, jm_status_t status, uint32_t affected);
jm_status_t jm_control_each(jm_t *jm, const jm_job_t *jobs, size_t count, jm_action_t action,
                            jm_controlled_t *visit, void *context);

enum {
    JM_REFRESH = 1 << 0, /* take the attached files and the environment again, as they are now */
};

/* Comes before JM_RETRY. Attempts that start from now on have the options that are set in
 * `changes`, which may be NULL. A notice says if the files or the environment have changed.
 * The process is in each job's directory while its files are looked at. */
jm_status_t jm_revise(jm_t *jm, const jm_job_t *jobs, size_t count, const jm_spec_t *changes,
                      unsigned flags);

/* Whether jm_revise takes the job option of that name. */
bool jm_option_may_change(const char *name);

/* Cancels some tasks; the job goes on. */
jm_status_t jm_cancel_tasks(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last);

typedef struct {
    uint32_t first, last;
} jm_range_t;

/* Cancels those of the tasks that no worker holds, and gives them as ranges to free(). */
jm_status_t jm_withdraw(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                        jm_range_t **withdrawn, size_t *count);

/* No client will read these tasks' values, and no later task will wait for them. */
jm_status_t jm_free_values(jm_t *jm, jm_job_t job, const uint32_t *tasks, size_t count);

jm_status_t jm_pause_queue(jm_t *jm, bool paused);

typedef enum {
    JM_WORKER_DRAIN = 1,
    JM_WORKER_RESUME,
    JM_WORKER_RESTART,
    JM_WORKER_STOP,
    JM_WORKER_FORGET,
} jm_worker_action_t;

jm_status_t jm_control_worker(jm_t *jm, const char *name, jm_worker_action_t action, bool now);

/* ---------------------------------------------------------------- listing jobs */

typedef struct {
    jm_job_t id;
    const char *name, *user, *group;           /* the last is "" for none */
    double submitted_at, started_at, ended_at; /* 0 if it has not */
    jm_progress_t progress;                    /* with no warning */
} jm_listed_t;

enum {
    JM_JOBS_UNENDED = 1,
    JM_JOBS_TEMPLATES = 2, /* the caller's templates, in place of jobs */
};

typedef struct jm_jobs jm_jobs_t;

/* Reads everyone's jobs in queue order, in flat memory; with a `group`, the caller's jobs of it.
 * A job that is promoted or demoted between two pages may come twice, or not at all. */
jm_status_t jm_jobs_open(jm_t *jm, unsigned flags, const char *group, jm_jobs_t **jobs);

/* The next page, good until the next call; a count of 0 with JM_OK is the end. After an error, only
 * close it. */
jm_status_t jm_jobs_next(jm_jobs_t *jobs, const jm_listed_t **page, size_t *count);

/* One of that page as jm_report_jobs gives it, on one line. Good until the next call. */
const char *jm_jobs_json(jm_jobs_t *jobs, const jm_listed_t *job);

/* The bytes that one of that page takes on the manager, with all of each file that it shares. */
uint64_t jm_jobs_disk(const jm_jobs_t *jobs, const jm_listed_t *job);
void jm_jobs_close(jm_jobs_t *jobs);

/* All zeroes is every job of the caller's that has ended. */
typedef struct {
    const char *user; /* for admins, like the next */
    bool all_users;
    unsigned states;   /* 1 << jm_job_state_t for each, in place of all that have ended */
    double older_than; /* seconds since its end or, if it has not ended, its submission */
    bool dry_run;

    /* Called for each job, as it was; may be NULL. */
    void (*visit)(void *context, const jm_listed_t *job, uint64_t disk);
    void *context;
} jm_job_filter_t;

typedef struct {
    uint64_t destroyed;
    uint64_t needed;    /* left, since a job that has not ended depends on them */
    uint64_t of_others; /* left, since an admin named no user */
} jm_destroyed_t;

/* Destroys the jobs that match, newest first. `counts` holds after an error too. */
jm_status_t jm_destroy_jobs(jm_t *jm, const jm_job_filter_t *filter, jm_destroyed_t *counts);

#endif
