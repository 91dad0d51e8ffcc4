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

static const char *value_find(const invocation_t *invocation, const char *column)
{
    size_t length = strlen(column);

    for (size_t i = 0; i < invocation->operands.count; i++)
        if (strncmp(invocation->operands.at[i], column, length) == 0 &&
            invocation->operands.at[i][length] == '=')
            return invocation->operands.at[i] + length + 1;
    invocation_refuse(invocation, "the job has a table's columns, and %s=VALUE is missing", column);
}

static void add_row(invocation_t *invocation, jm_feed_t *feed, const char *const *columns,
                    size_t count)
{
    const char **values = arena_alloc(&invocation->arena, count * sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = value_find(invocation, columns[i]);
    if (invocation->operands.count > count)
        invocation_refuse(invocation, "there are %zu values for the job's %zu column%s",
                          invocation->operands.count, count, plural(count));
    must(jm_feed_add_row(feed, values));
}

static int run_add(invocation_t *invocation)
{
    const char *path = invocation_flag(invocation, "each-line"),
               *named = invocation_flag(invocation, "job");
    jm_job_t job = 0;
    jm_feed_t *feed;
    size_t count;

    if (!path == !invocation->operands.count)
        invocation_refuse(invocation, "give either items or --each-line");
    if (!named && !invocation_is_task(invocation))
        invocation_refuse(invocation, "name a job with --job: only a task has one of its own");
    invocation_connect_as_task(invocation);
    if (named)
        must(jm_find(invocation->jm, named, &job));
    must(jm_feed_join(invocation->jm, job, 0, &feed));

    const char *const *columns = jm_feed_columns(feed, &count);

    if (count > 1 || (count == 1 && columns[0][0] && !path))
        add_row(invocation, feed, columns, count);
    else if (path)
        add_lines(feed, path);
    else
        for (size_t i = 0; i < invocation->operands.count; i++)
            must(jm_feed_add_row(feed, (const char *const *)&invocation->operands.at[i]));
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
