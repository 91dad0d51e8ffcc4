/* libjm: decompose, compute, reduce. It is part of jm.h.
 * Three jobs. One task cuts the work into pieces, a task computes each piece, and one task folds
 * their results as they come. The first and last take no slot. docs/dcr.md is the guide. */
#ifndef JM_DCR_H
#define JM_DCR_H

typedef struct {
    /* What the decompose and the reduce task run; jm_dcr_stage tells them apart. Functions are
     * given the item, in the compute job's runner. */
    const char *const *command;
    jm_bytes_t item;
    bool commutative; /* results may be folded in any order */
    uint32_t backlog; /* how many pieces may wait for a slot; 0 for 10,000 */
} jm_dcr_t;

typedef struct {
    jm_job_t decompose, compute, reduce; /* the answer is the result of reduce's one task */
} jm_dcr_jobs_t;

/* `compute` is a runner, or a command in which {} will be the piece. The other two jobs share its
 * files, variables, place, group and what it waits for. It leaves all three jobs or none. */
jm_status_t jm_dcr_submit(jm_t *jm, const jm_spec_t *compute, const jm_dcr_t *dcr,
                          jm_dcr_jobs_t *jobs);

/* Until reduce has ended; what is left of the other two is then cancelled. `failed` gets 0 if there
 * is an answer, and else the job whose failure is the cause. */
jm_status_t jm_dcr_wait(jm_t *jm, const jm_dcr_jobs_t *jobs, double timeout, jm_job_t *failed);

typedef enum {
    JM_DCR_COMPUTE,
    JM_DCR_DECOMPOSE,
    JM_DCR_REDUCE,
} jm_dcr_stage_t;

/* Which of them this process was started for. */
jm_dcr_stage_t jm_dcr_stage(void);

/* In the decompose task. If that runs again it must give the same pieces in the same order: those
 * that the manager has are then only compared, and a difference is an error. */
typedef struct jm_pieces jm_pieces_t;

jm_status_t jm_pieces_open(jm_pieces_t **pieces);

/* Waits while the backlog is full. A piece is sent within 20 ms, whatever the caller does next. */
jm_status_t jm_pieces_add(jm_pieces_t *pieces, const void *data, size_t size);

/* There are no more. Returns once all are on the manager's disk. */
jm_status_t jm_pieces_finish(jm_pieces_t *pieces);
void jm_pieces_close(jm_pieces_t *pieces);

/* In the reduce task: each piece's value, or a command's stdout, from the first on each attempt. */
typedef struct jm_results jm_results_t;

jm_status_t jm_results_open(jm_results_t **results);

/* Good until the next call; NULL with JM_OK once every piece has been given. A piece or a
 * decomposition that did not succeed is JM_FAILED. May be called again after JM_TIMEOUT. */
jm_status_t jm_results_next(jm_results_t *results, double timeout, const jm_bytes_t **result);
void jm_results_close(jm_results_t *results);

/* Three C functions. Each gets jm_serve's call, and may use jm_return and jm_raise. The item is
 * jm_dcr_t's, or for `compute` the piece. A status other than JM_OK fails the task. */
typedef struct {
    jm_status_t (*decompose)(const jm_call_t *call, jm_pieces_t *pieces, void *context);
    jm_function_t *compute;
    jm_status_t (*reduce)(const jm_call_t *call, jm_results_t *results, void *context);
    void *context;
} jm_dcr_service_t;

/* In place of jm_serve. */
jm_status_t jm_dcr_serve(const jm_dcr_service_t *service);

#endif
