/* jm add. */
#include "client/cli/command_table.h"
#include "common/base/lines.h"

#include <string.h>

static void add_lines(jm_feed_t *feed, const char *path)
{
    fault_t fault = {0};
    lines_t *lines = lines_open(path, &fault);

    for (const char *line; lines && (line = lines_next(lines, &fault));)
        if (*line)
            must(jm_feed_add_row(feed, &line));
    if (fault.kind)
        console_fail_with(&fault);
    lines_close(&lines);
}

static const char *value_find(const call_t *call, const char *column)
{
    size_t length = strlen(column);

    for (size_t i = 0; i < call->operands.count; i++)
        if (strncmp(call->operands.at[i], column, length) == 0 &&
            call->operands.at[i][length] == '=')
            return call->operands.at[i] + length + 1;
    call_refuse(call, "the job has a table's columns, and %s=VALUE is missing", column);
}

static void add_row(call_t *call, jm_feed_t *feed, const char *const *columns, size_t count)
{
    const char **values = arena_alloc(&call->arena, count * sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = value_find(call, columns[i]);
    if (call->operands.count > count)
        call_refuse(call, "there are %zu values for the job's %zu column%s", call->operands.count,
                    count, plural(count));
    must(jm_feed_add_row(feed, values));
}

static int run_add(call_t *call)
{
    const char *path = call_flag(call, "each-line"), *named = call_flag(call, "job");
    jm_job_t job = 0;
    jm_feed_t *feed;
    size_t count;

    if (!path == !call->operands.count)
        call_refuse(call, "give either items or --each-line");
    if (!named && !call_is_task(call))
        call_refuse(call, "name a job with --job: only a task has one of its own");
    call_connect_as_task(call);
    if (named)
        must(jm_find(call->jm, named, &job));
    must(jm_feed_join(call->jm, job, 0, &feed));

    const char *const *columns = jm_feed_columns(feed, &count);

    if (count > 1 || (count == 1 && columns[0][0] && !path))
        add_row(call, feed, columns, count);
    else if (path)
        add_lines(feed, path);
    else
        for (size_t i = 0; i < call->operands.count; i++)
            must(jm_feed_add_row(feed, (const char *const *)&call->operands.at[i]));
    must(jm_feed_flush(feed));
    jm_feed_close(feed);
    return JM_OK;
}

const command_t ADD_COMMAND = {
    .name = "add",
    .operands = "ITEM...",
    .summary = "In a task: add tasks to its job",
    .details =
        "Each ITEM makes a task, as after ':::'. For a job from a table, NAME=VALUE for each "
        "column makes one. The tasks go to the job that this one feeds, if there is one.\n"
        "What an earlier attempt of the task added with the same command is not added again.",
    .examples = WORDS("jm add \"$JM_ITEM/left\" \"$JM_ITEM/right\"",
                      "find \"$JM_ITEM\" -mindepth 1 -maxdepth 1 -type d | jm add --each-line -"),
    .flags = FLAGS({.name = "each-line",
                    .value_name = "FILE",
                    .help = "a task for each line; - is standard input"},
                   {.name = "job", .value_name = "JOB", .help = "add them to this open job"}),
    .most = ANY_NUMBER,
    .run = run_add,
};
