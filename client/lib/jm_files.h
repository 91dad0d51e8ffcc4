/* libjm: result files, and running a task again here. It is part of jm.h. */
#ifndef JM_FILES_H
#define JM_FILES_H

/* ---------------------------------------------------------------- result files
 * What a shipped task made, changed or removed is done under a folder too. A task's files land
 * together, or all go to jm-JOB/TASK/ there, with a notice. docs/files.md has the rules. */

typedef struct {
    uint64_t files, bytes; /* with those that were there already */
    uint64_t set_aside;    /* of the files: those in jm-JOB/ */
} jm_fetched_t;

/* The files of all tasks that have ended. `folder` is made if need be; `fetched` may be NULL. */
jm_status_t jm_fetch(jm_t *jm, jm_job_t job, const char *folder, jm_fetched_t *fetched);

/* The same for tasks `first` to `last`, and for the files that `patterns` choose, which are as for
 * the option "results" and end with NULL. NULL, or an empty list, chooses all. */
jm_status_t jm_fetch_some(jm_t *jm, jm_job_t job, uint32_t first, uint32_t last,
                          const char *const *patterns, const char *folder, jm_fetched_t *fetched);

/* The job that a fetched file or link came from, even if it has been changed since. Else 0. */
jm_job_t jm_result_job(const char *path);

/* The same, a task at a time, for tasks that were read JM_WITH(JM_FILES). */
typedef struct jm_fetcher jm_fetcher_t;

jm_fetcher_t *jm_fetcher_new(jm_t *jm, jm_job_t job, const char *folder);
jm_status_t jm_fetcher_add(jm_fetcher_t *fetcher, const jm_task_t *task);

/* Says what was set aside. Frees the fetcher, whatever it returns. */
jm_status_t jm_fetcher_finish(jm_fetcher_t *fetcher, jm_fetched_t *fetched);

/* Reads a task's result files without writing them. One that has not ended has none. */
typedef struct jm_files jm_files_t;

jm_status_t jm_files_open(jm_t *jm, jm_job_t job, uint32_t task, jm_files_t **files);

/* Goes to the next regular file. Its path is good until the next call, and NULL at the end. */
jm_status_t jm_files_next(jm_files_t *files, const char **path, uint64_t *size);

/* That file's next bytes; a size of 0 is its end. The read of its last bytes checks all of them. */
jm_status_t jm_files_read(jm_files_t *files, void *buffer, size_t room, size_t *size);
void jm_files_close(jm_files_t *files);

/* ---------------------------------------------------------------- running a task again, here */

typedef struct {
    char **argv;           /* with its values filled in; ends with NULL */
    char **env;            /* NAME=VALUE, ending with NULL */
    const char *directory; /* where the job was submitted, or else unpacked */
    bool shipped;
    bool has_settings; /* whether the job kept these two of its submitter's */
    uint32_t umask;
    uint64_t stack_limit; /* the soft one, in bytes; all ones for none */
    bool has_image;
} jm_launch_t;

jm_status_t jm_launch_get(jm_t *jm, jm_job_t job, uint32_t task, jm_launch_t **launch);

/* Puts a shipped task's attached files in the empty `folder`, and points `directory` into it. */
jm_status_t jm_launch_unpack(jm_launch_t *launch, const char *folder);

/* After that: puts the job's image in the empty `folder`, and makes `argv` run the task in it. */
jm_status_t jm_launch_unpack_image(jm_launch_t *launch, const char *folder);
void jm_launch_free(jm_launch_t *launch);

#endif
