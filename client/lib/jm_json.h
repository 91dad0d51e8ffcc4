/* libjm: reports as JSON. It is part of jm.h.
 * Each gives JSON text to free(). It is valid whatever the bytes: those that are not UTF-8 become
 * U+FFFD. Times are seconds since the epoch, and null where there is none.
 * jm_reports.h has the same as structures. */
#ifndef JM_JSON_H
#define JM_JSON_H

/* {id, name, user, state, ended, open, tasks: {total, waiting, running, succeeded, failed,
 * cancelled, skipped}, submitted_at, started_at, ended_at, task_time, time_left, stopped_by,
 * warning, priority, group, after: [], after_each: [], after_end: [], feeds, messages}, and for
 * its owner and admins {command: [], directory, mode, options: {}, waits_for: [], set_aside:
 * [{worker, why}], causes: [{reason, code, text, count, example_task, example}]} */
jm_status_t jm_report_job(jm_t *jm, jm_job_t job, char **json);

/* [the first part of the above], in queue order. */
jm_status_t jm_report_jobs(jm_t *jm, bool unended_only, char **json);

/* {task, state, attempts, waits_for, history: [{attempt, note}]}, where the task and each attempt
 * also have {exit_code, reason, text, worker, started, ended, cpu_time, peak_memory}.
 * The history holds the attempts that did not succeed. */
jm_status_t jm_report_task(jm_t *jm, jm_job_t job, uint32_t task, char **json);

/* {manager: NODE, workers: [NODE + {why, user, peer_address, load, heard_at,
 *  speed, gpu_speed, outside_load, memory_used, closes_in,
 *  running: [{job, task, attempt, started}]}], paused, disk_full, disk_free, personal, jobs,
 *  unended_jobs, user, role}
 * NODE is {kind, name, host, pid, state, version, address, started_at, slots, busy, cpus, memory,
 *  scratch, architecture, labels: [], resources: {NAME: COUNT}, gpus: [{id, model, memory}],
 *  settings: [], faults: []}. A worker's cards also have {used, taken_outside}, where 1 is a whole
 *  card. Without `details`, running, settings and faults are empty. */
jm_status_t jm_report_cluster(jm_t *jm, bool details, char **json);

/* {scheduling, users: [{user, tasks, slot_time, cpu_time, gpu_time, recent, weight, slots,
 *  slot_limit, disk, disk_limit}]} */
jm_status_t jm_report_usage(jm_t *jm, char **json);

/* [NODE] for the daemons on this host. It needs no manager. */
jm_status_t jm_report_host(char **json);

#endif
