/* libjm: jobs as jm's command line gives them, flows, plans and templates. jm.h includes this.
 * Where a call takes `hooks`, they may be NULL, and their notice gets its warnings. */
#ifndef JM_FLOW_H
#define JM_FLOW_H

/* ---------------------------------------------------------------- command lines
 * A mistake in how one is put together has the cause "usage". */

typedef struct {
    const char *name;  /* without its dashes */
    const char *value; /* "" for a switch */
} jm_flag_t;

/* Where one that cannot be repeated comes twice, the later counts. */
typedef struct {
    const jm_flag_t *at;
    size_t count;
} jm_flags_t;

typedef struct {
    jm_flags_t flags;         /* job options, "each-line", "table" and "no-shell" */
    const char *const *words; /* the command, and then any lists: ":::", "a", "b" */
    size_t word_count;
} jm_command_line_t;

/* The job that `jm submit` would make. It reads the lists and tables, and contacts nothing. */
jm_status_t jm_spec_read(const jm_command_line_t *line, const jm_hooks_t *hooks, jm_spec_t **spec);

/* An argument such as "|" that may have been meant for a shell, though none sees it. Else NULL. */
const char *jm_stray_operator(const jm_command_line_t *line);

/* ---------------------------------------------------------------- flows
 * A job for each step of a file, in one group. docs/workflows.md is the guide. */

typedef struct jm_flow jm_flow_t;

typedef struct {
    const char *name;
    const jm_spec_t *spec;
    jm_outline_t outline;
    jm_job_t job; /* 0 unless it is on the manager */
} jm_step_t;

/* Reads and checks a flow file and its tables, and contacts nothing. "-" is standard input. An
 * error names the line. */
jm_status_t jm_flow_open(const char *path, const jm_hooks_t *hooks, jm_flow_t **flow);
void jm_flow_close(jm_flow_t *flow);

/* From 0, as in the file but each after those that it waits for; NULL past the last. */
const jm_step_t *jm_flow_step(const jm_flow_t *flow, size_t index);

/* The name of this run, for jm_flow_find. */
const char *jm_flow_group(const jm_flow_t *flow);

/* Plans in what order to queue the steps, and which worker each prefers. jm_flow_submit does this
 * itself if need be. */
jm_status_t jm_flow_prepare(jm_t *jm, jm_flow_t *flow);

/* Once for each jm_flow_open. No step starts until all are on the manager's disk, and if one cannot
 * be submitted the others are removed. */
jm_status_t jm_flow_submit(jm_t *jm, jm_flow_t *flow);

/* In place of jm_flow_submit: calls `step` for each step, and then does as jm_dry_run. */
jm_status_t jm_flow_dry_run(jm_t *jm, jm_flow_t *flow,
                            void (*step)(void *context, const jm_step_t *),
                            bool (*command)(void *context, const char *text), void *context);

/* After a step could not be submitted: what became of the others, for a person. Else NULL. */
const char *jm_flow_remains(const jm_flow_t *flow);

/* The jobs of one of the caller's runs, to free(), each after those that it waits for. */
jm_status_t jm_flow_find(jm_t *jm, const char *group, jm_job_t **jobs, size_t *count);

/* Runs what failed, was cancelled, held or skipped. */
jm_status_t jm_flow_retry(jm_t *jm, const jm_job_t *jobs, size_t count);

/* Cancels them newest first, and waits up to 30 s for each one's processes to go. */
jm_status_t jm_flow_cancel(jm_t *jm, const jm_job_t *jobs, size_t count);

/* ---------------------------------------------------------------- plans
 * A short schedule for a graph of tasks. docs/planner.md is the guide. */

#define JM_PROCESSORS_LIMIT 65536

typedef struct jm_graph jm_graph_t;

/* Reads a flow file, STG, WfFormat or the planner's JSON. Unless they are 0, `processors` of speed
 * 1 replace the file's machine, and `rate` that of its links. */
jm_status_t jm_graph_open(const char *path, uint32_t processors, double rate,
                          const jm_hooks_t *hooks, jm_graph_t **graph);
void jm_graph_close(jm_graph_t *graph);

/* A flow that was given no processors needs those of a cluster: the slots that are ready now, with
 * the times that the manager has learnt. */
bool jm_graph_needs_cluster(const jm_graph_t *graph);
jm_status_t jm_graph_use_cluster(jm_t *jm, jm_graph_t *graph);

typedef struct {
    const char *algorithm; /* NULL for "auto" */
    uint64_t seed;
    /* Asked often during a search. `effort` counts its steps, and is the same on any machine. If
     * NULL, nothing searches beyond its first schedule. */
    bool (*should_stop)(void *context, uint64_t effort);
    void *context;
} jm_plan_options_t;

typedef struct {
    const char *name;
    uint32_t processor; /* from 0 */
    double start, end;
} jm_planned_t;

typedef struct {
    double length, lower_bound;
    bool is_optimal;
    uint32_t processors;
    const jm_planned_t *tasks;
    const uint32_t *order; /* indexes of all tasks, by start */
    size_t task_count;
    const uint32_t *critical_path; /* indexes too */
    size_t critical_count;
} jm_plan_t;

/* The plan is good until the next call with this graph. */
jm_status_t jm_plan(jm_graph_t *graph, const jm_plan_options_t *options, const jm_plan_t **plan);

/* ---------------------------------------------------------------- scripts and templates
 * docs/dcr.md is the guide. */

typedef struct {
    /* "decompose", "compute", "reduce", "commutative", "backlog" and job options, as for `jm dcr`
     */
    jm_flags_t flags;
    /* The path of the jm that runs the decompose and reduce scripts, on workers that have it there.
     * Others use their own, as all do for NULL. */
    const char *program;
} jm_scripts_t;

/* jm_dcr_submit for three shell scripts. */
jm_status_t jm_dcr_submit_scripts(jm_t *jm, const jm_scripts_t *scripts, jm_dcr_jobs_t *jobs);

/* Keeps those flags and their attached files on the manager. A flag "param" declares NAME or
 * NAME=DEFAULT. `replaced` gets whether the caller had a template of that name.
 * JM_JOBS_TEMPLATES lists the caller's templates. */
jm_status_t jm_template_save(jm_t *jm, const char *name, jm_flags_t flags, bool *replaced);
jm_status_t jm_template_remove(jm_t *jm, const char *name);

typedef struct {
    jm_job_t job;
    jm_texts_t words; /* its flags, as "--NAME=VALUE" or "--NAME" */
} jm_template_t;

jm_status_t jm_template_get(jm_t *jm, const char *name, jm_template_t **saved);
void jm_template_free(jm_template_t *saved);

/* Starts it with these values, each NAME=VALUE, and with the flags in `given` over the saved ones.
 * It submits from a temporary folder, which is the process's current directory meanwhile: no other
 * thread may be using a relative path. */
jm_status_t jm_template_submit(jm_t *jm, const char *name, const char *const *values, size_t count,
                               const jm_scripts_t *given, jm_dcr_jobs_t *jobs);

#endif
