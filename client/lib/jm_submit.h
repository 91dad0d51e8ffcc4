/* libjm: making a job, and adding tasks to one. It is part of jm.h. */
#ifndef JM_SUBMIT_H
#define JM_SUBMIT_H

/* ---------------------------------------------------------------- making a job */

typedef struct jm_spec jm_spec_t;

typedef struct {
    const char *name;       /* as the flag, without its dashes: "max-fails" */
    const char *value_name; /* NULL for a switch */
    const char *help;
    bool repeatable;
} jm_option_t;

/* The options that jm_spec_set takes, from 0; NULL past the last. */
const jm_option_t *jm_option(size_t index);

jm_spec_t *jm_spec_new(void);
void jm_spec_free(jm_spec_t *spec);

/* Sets an option from text: ("retries", "3"), ("timeout", "2h"), ("array", "0-90:10"),
 * ("grid", "lr=0.1,0.01"). A switch ("shell", "hold") takes NULL, "true" or "false". An underscore
 * in a name is a dash. The profile's defaults apply to the options that were not set. */
jm_status_t jm_spec_set(jm_spec_t *spec, const char *name, const char *value);

/* Whether every job takes this NAME=VALUE from its submitter unasked, as it does PATH. */
bool jm_is_job_variable(const char *entry);

/* The argument list, ending with NULL. With "shell", the words are joined into one script. */
jm_status_t jm_spec_command(jm_spec_t *spec, const char *const *argv);

/* Says that tasks come from rows, and names the placeholders that a row fills; "" is {}. */
jm_status_t jm_spec_columns(jm_spec_t *spec, const char *const *names, size_t count);

/* Adds a task, with one value for each column. Memory stays flat: long lists wait in a file. */
jm_status_t jm_spec_add_row(jm_spec_t *spec, const char *const *values);

/* Adds a list, as the option "grid" does, but of any words. A task is made for each combination. */
jm_status_t jm_spec_list(jm_spec_t *spec, const char *name, const char *const *words, size_t count);

/* The new job takes the id of this one of the caller's, which has no tasks and goes. So a program
 * can show a job's id before it knows the job's options. 0 replaces none. */
void jm_spec_replace(jm_spec_t *spec, jm_job_t job);

/* Its tasks may add tasks to this open job, which is closed when the new job succeeds, and stopped
 * if it fails. */
void jm_spec_feeds(jm_spec_t *spec, jm_job_t job);

/* Its tasks mostly wait for others, so they run beside a worker's slots and take none. What the
 * profile's defaults ask for real work does not apply: resources, a timeout and the like. */
void jm_spec_slotless(jm_spec_t *spec);

/* In its group it takes its turn in the queue, and no weighted share of the slots. */
void jm_spec_in_order(jm_spec_t *spec);

/* The job never runs: the manager only keeps its command, options and files. */
void jm_spec_template(jm_spec_t *spec);

/* Jobs with the same name, command and these bytes share what is learnt of their run times. A
 * function job shares nothing until it is given bytes that tell its function from others. */
void jm_spec_kind(jm_spec_t *spec, const void *data, size_t size);

/* For a function job with "reuse". Without it, all of the job data and of each item count as
 * inputs, and so does each task's number. */
typedef struct {
    jm_bytes_t job_data; /* counts in place of the job data */
    bool reads_number;   /* the function may look at its task's number or its parents' */
    const jm_bytes_t
        *noise; /* up to 8 random strings that do not count where they are in an item */
    size_t noise_count;
} jm_runner_inputs_t;

void jm_spec_runner_inputs(jm_spec_t *spec, const jm_runner_inputs_t *inputs);

typedef struct {
    uint32_t tasks, cpus;
    uint32_t max_workers; /* 0 for no limit */
    double expected_time; /* 0 if none was given */
    bool held, dry_run;
} jm_outline_t;

/* Checks that the options go together, and says what the job would be. It contacts nothing. */
jm_status_t jm_spec_outline(const jm_spec_t *spec, jm_outline_t *outline);

/* Returns once the whole job is on the manager's disk. It never leaves part of a job. */
jm_status_t jm_submit(jm_t *jm, const jm_spec_t *spec, jm_job_t *job);

/* Shows a job of commands, and contacts nothing. `command` gets each task's, quoted for a shell,
 * until it gives false; the notice hook gets what would travel. jm_submit refuses a spec with
 * "dry-run". With "reuse" it asks the manager, and leaves out the tasks that would not run. */
jm_status_t jm_dry_run(jm_t *jm, const jm_spec_t *spec,
                       bool (*command)(void *context, const char *text), void *context);

/* Gives `visit` each file or folder that "exclude" and .jmignore keep out of the attached folders
 * as they are now. It contacts nothing. */
jm_status_t jm_spec_left_out(jm_t *jm, const jm_spec_t *spec,
                             void (*visit)(void *context, const char *path), void *context);

/* For each spec, how long the manager has learnt that a task takes at speed 1, or 0. */
jm_status_t jm_estimate(jm_t *jm, const jm_spec_t *const *specs, size_t count, double *seconds);

/* ---------------------------------------------------------------- function jobs
 * A function job's command starts a runner, which stays alive and takes one item after another. */

/* In place of jm_spec_command. */
jm_status_t jm_spec_runner(jm_spec_t *spec, const char *const *argv);

/* Bytes that each runner gets once, before the job's first task. They are copied. */
void jm_spec_job_data(jm_spec_t *spec, const void *data, size_t size);

/* Says that the job data holds this text of the file at that absolute path. Once JM_REFRESH has
 * found such files changed, runners get them behind the job data, each as "SIZE PATH", a NUL and
 * its bytes. $JM_RENEWED then starts with the offset of the first. */
void jm_spec_code(jm_spec_t *spec, const char *path, const void *text, size_t size);

typedef struct jm_feed jm_feed_t;

enum {
    /* Tasks run as they are added. Otherwise the job appears, whole, at jm_feed_finish. */
    JM_FEED_OPEN = 1,
    /* The manager destroys the job once its program has been gone for the client lease. */
    JM_FEED_EPHEMERAL = 2,
};

/* Makes a job to add items to: a function job, or one of commands with columns and no rows. The
 * spec may then be freed. With JM_FEED_OPEN and no jm_feed_finish, the job stays open for others.
 */
jm_status_t jm_feed_open(jm_t *jm, const jm_spec_t *spec, unsigned flags, jm_feed_t **feed);

enum {
    /* This feed alone fills the job, and gives the same items from the start each time that it is
     * run. Those that the job has already are passed over, so each counts once through any crash.
     */
    JM_FEED_RESUME = 4,
};

/* Adds to a job that exists. To a task's connection, 0 is the job that its own feeds, or else its
 * own. Without JM_FEED_RESUME the tasks go at the end, and a batch that an earlier attempt of the
 * same task added is not added again. */
jm_status_t jm_feed_join(jm_t *jm, jm_job_t job, unsigned flags, jm_feed_t **feed);
jm_job_t jm_feed_job(const jm_feed_t *feed);

/* How many tasks it has taken, also after an error. */
uint32_t jm_feed_count(const jm_feed_t *feed);

/* Adds a task for each item, of any size. They are sent in batches, and at the latest by a flush.
 */
jm_status_t jm_feed_add(jm_feed_t *feed, const jm_bytes_t *items, size_t count);

/* Adds one task, whose item is the parts joined. A large one is sent from where it lies. */
jm_status_t jm_feed_add_parts(jm_feed_t *feed, const jm_bytes_t *parts, size_t count);

/* For a job of commands: its placeholders, where "" is {}, and a task with a value for each. */
const char *const *jm_feed_columns(const jm_feed_t *feed, size_t *count);
jm_status_t jm_feed_add_row(jm_feed_t *feed, const char *const *values);

/* The next task that is added waits until these earlier tasks of the job have succeeded, and is
 * skipped if one has not. A function gets their values, as jm_call_t.inputs. */
jm_status_t jm_feed_after(jm_feed_t *feed, const uint32_t *tasks, size_t count);

/* The tasks that are added from now on have this timeout and these retries in place of the job's.
 * A negative one leaves the job's. */
jm_status_t jm_feed_override(jm_feed_t *feed, double timeout, int retries);

/* Sends what was added if that needs no wait but for blobs, and says whether it did. Only a flush
 * or a finish tells that it arrived, and sends it again if it did not. */
bool jm_feed_push(jm_feed_t *feed);

/* The same, and sends again what a crash has lost. True until the manager has answered for all. */
bool jm_feed_poll(jm_feed_t *feed);

/* Returns once all that was added is on the manager's disk. */
jm_status_t jm_feed_flush(jm_feed_t *feed);

/* The same, and the job takes no more tasks, so it can end. */
jm_status_t jm_feed_finish(jm_feed_t *feed);

/* One brief try to destroy an ephemeral job, which the manager otherwise does later by itself. */
void jm_abandon(jm_t *jm, jm_job_t job);

/* A job that had not yet appeared is destroyed. */
void jm_feed_close(jm_feed_t *feed);

/* Bytes that many of a job's tasks use, named by their hash. An item holds just the name, and its
 * task gets them with jm_map_stored. */
typedef struct {
    unsigned char hash[32];
} jm_blob_t;

jm_blob_t jm_blob_name(const jm_bytes_t *parts, size_t count);

/* Gives the job the parts, joined, before the tasks that use them. They are not sent if any job of
 * the caller's has them. */
jm_status_t jm_blob_put(jm_t *jm, jm_job_t job, const jm_blob_t *blob, const jm_bytes_t *parts,
                        size_t count);

/* The same for a feed's job, for the tasks that are added next. It need not wait for the manager's
 * disk, so many blobs go faster. The parts may be changed once it has returned. */
jm_status_t jm_feed_add_blob(jm_feed_t *feed, const jm_blob_t *blob, const jm_bytes_t *parts,
                             size_t count);

/* jm_blob_put without the bytes, for a blob of over 256 KiB that a job of the caller's has. */
jm_status_t jm_blob_link(jm_t *jm, jm_job_t job, const jm_blob_t *blob, uint64_t size);

/* Reads back what a function job was given. The bytes are good until the next call. */
typedef struct jm_inputs jm_inputs_t;

jm_status_t jm_inputs_open(jm_t *jm, jm_job_t job, jm_inputs_t **inputs);
jm_status_t jm_inputs_job_data(jm_inputs_t *inputs, jm_bytes_t *data);

/* Quick for rising tasks; `last` is the highest that may follow. */
jm_status_t jm_inputs_item(jm_inputs_t *inputs, uint32_t task, uint32_t last, jm_bytes_t *item);
void jm_inputs_close(jm_inputs_t *inputs);

#endif
