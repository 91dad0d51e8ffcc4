/* A runner whose items are orders such as "print hello", and the client that the tests drive it by:
 *   runner submit [OPTION=VALUE]... < ITEMS     prints the job's id
 *   runner values JOB                           prints each task's reason and value
 * As an item or as the option `data`, "#N" stands for N patterned bytes. A long value is printed
 * in the same way, once it has been checked. */
#include "client/lib/jm.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONG_BYTES 4096

static unsigned char pattern_at(size_t offset)
{
    return (unsigned char)(offset * 7 + offset / 4099);
}

static void trace(const jm_call_t *call, const char *hook)
{
    const char *path = getenv("TRACE");
    FILE *file = path ? fopen(path, "a") : NULL;

    if (file) {
        fprintf(file, "%s %u\n", hook, call->task);
        fclose(file);
    }
}

static bool data_is(const jm_call_t *call, const char *text)
{
    return call->job_data.size == strlen(text) &&
           memcmp(call->job_data.data, text, strlen(text)) == 0;
}

static int shell(const char *script)
{
    return system(script); // NOLINT(cert-env33-c)
}

static void job_start(const jm_call_t *call, void *context)
{
    const char *worker = getenv("JM_WORKER");

    (void)context;
    trace(call, "job_start");
    if (data_is(call, "prepare") && setenv("MARK", "prepared", 1) == 0)
        shell("echo made >setup; sleep 600 & echo $! >helper");
    if (data_is(call, "fail"))
        jm_raise(call, "the set-up failed");
    if (worker && data_is(call, worker))
        jm_unfit(call, "this host has the wrong interpreter");
}

static void job_end(const jm_call_t *call, void *context)
{
    (void)context;
    trace(call, "job_end");
    if (data_is(call, "prepare"))
        shell("touch farewell");
}

static void task_start(const jm_call_t *call, void *context)
{
    (void)context;
    trace(call, "task_start");
}

static void task_finish(const jm_call_t *call, void *context)
{
    (void)context;
    trace(call, "task_finish");
}

static void return_number(const jm_call_t *call, unsigned long number)
{
    char text[32];

    jm_return(call, text, (size_t)snprintf(text, sizeof text, "%lu", number));
}

static void latch_await(const char *path)
{
    int latch = open(path, O_RDONLY);

    if (latch < 0 || flock(latch, LOCK_SH) != 0)
        abort();
    close(latch);
}

static void order_obey(const jm_call_t *call, const char *verb, const char *text)
{
    if (strcmp(verb, "pid") == 0)
        return_number(call, (unsigned long)getpid());
    else if (strcmp(verb, "seed") == 0)
        return_number(call, call->seed);
    else if (strcmp(verb, "data") == 0)
        jm_return(call, call->job_data.data, call->job_data.size);
    else if (strcmp(verb, "print") == 0)
        printf("%s\n", text);
    else if (strcmp(verb, "shell") == 0)
        return_number(call, (unsigned long)shell(text));
    else if (strcmp(verb, "wander") == 0 && setenv("MARK", text, 1) == 0 && chdir(text) == 0)
        umask(0777);
    else if (strcmp(verb, "raise") == 0)
        jm_raise(call, text);
    else if (strcmp(verb, "latch") == 0)
        latch_await(text);
    else if (strcmp(verb, "exit") == 0)
        _exit((int)strtol(text, NULL, 10));
    else if (strcmp(verb, "crash") == 0 && fputs(text, stderr) >= 0)
        raise(SIGUSR1);
    else if (strcmp(verb, "scribble") == 0)
        dprintf(4, "this is no frame at all\n");
    else if (strcmp(verb, "hang") == 0)
        pause();
    else
        jm_return(call, call->item.data, call->item.size);
}

static void function(const jm_call_t *call, void *context)
{
    char line[LONG_BYTES] = "", *text = line;

    (void)context;
    if (call->item.size < sizeof line)
        memcpy(line, call->item.data, call->item.size);
    const char *verb = strsep(&text, " ");
    order_obey(call, verb, text ? text : "");
}

static void require(jm_status_t status)
{
    if (status != JM_OK) {
        fprintf(stderr, "%s\n", jm_error());
        exit((int)status);
    }
}

/* To free(). */
static jm_bytes_t bytes_expand(const char *text)
{
    size_t size = text[0] == '#' ? strtoul(text + 1, NULL, 10) : strlen(text);
    unsigned char *data = malloc(size + 1);

    for (size_t i = 0; data && i < size; i++)
        data[i] = text[0] == '#' ? pattern_at(i) : (unsigned char)text[i];
    return (jm_bytes_t){data, size};
}

static void option_set(jm_spec_t *spec, char *value)
{
    const char *name = strsep(&value, "=");

    if (value && strcmp(name, "data") == 0) {
        jm_bytes_t data = bytes_expand(value);
        jm_spec_job_data(spec, data.data, data.size);
        free((void *)data.data);
    } else if (value && strcmp(name, "runner") == 0) {
        require(jm_spec_runner(spec, (const char *[]){"sh", "-c", value, NULL}));
    } else {
        require(jm_spec_set(spec, name, value));
    }
}

static void submit(jm_t *jm, char **argv)
{
    jm_spec_t *spec = jm_spec_new();
    char line[LONG_BYTES];
    jm_feed_t *feed;

    require(jm_spec_runner(spec, (const char *[]){argv[0], NULL}));
    for (char **option = argv + 2; *option; option++)
        option_set(spec, *option);
    require(jm_feed_open(jm, spec, 0, &feed));
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        jm_bytes_t item = bytes_expand(line);
        require(jm_feed_add(feed, &item, 1));
        free((void *)item.data);
    }
    require(jm_feed_finish(feed));
    printf("%llu\n", (unsigned long long)jm_feed_job(feed));
    jm_feed_close(feed);
    jm_spec_free(spec);
}

static void value_print(jm_t *jm, jm_job_t job, const jm_task_t *task)
{
    size_t size = task->streams[JM_VALUE].size, right = 0;
    unsigned char *value = malloc(size + 1);

    require(value ? jm_read_stream(jm, job, task, JM_VALUE, value) : JM_FAILED);
    while (right < size && value[right] == pattern_at(right))
        right++;
    if (size < LONG_BYTES)
        printf("%s %.*s\n", jm_reason_name(task->reason), (int)size, value);
    else
        printf("%s #%zu%s\n", jm_reason_name(task->reason), right, right < size ? " wrong" : "");
    free(value);
}

static void values_print(jm_t *jm, jm_job_t job)
{
    jm_reader_t *reader;
    const jm_task_t *tasks;
    size_t count;

    require(jm_reader_open(jm, job, 1, JM_ALL_TASKS, JM_WITH(JM_VALUE), &reader));
    do {
        require(jm_reader_next(reader, JM_FOREVER, &tasks, &count));
        for (size_t i = 0; i < count; i++)
            value_print(jm, job, &tasks[i]);
    } while (count > 0);
    jm_reader_close(reader);
}

int main(int argc, char **argv)
{
    jm_t *jm;

    if (jm_is_runner() || argc < 2) {
        require(
            jm_serve(&(jm_service_t){function, job_start, job_end, task_start, task_finish, NULL}));
        return EXIT_SUCCESS;
    }
    require(jm_connect(NULL, 0, &jm));
    if (argc == 3 && strcmp(argv[1], "values") == 0)
        values_print(jm, strtoull(argv[2], NULL, 10));
    else
        submit(jm, argv);
    jm_disconnect(jm);
    return EXIT_SUCCESS;
}
