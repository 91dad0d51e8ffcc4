#include "common/task/slurm_task.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IDS_OF_AN_ARRAY 1000000
#define NO_INDEX "4294967294" /* Slurm's %a outside an array */
#define PADDING_LIMIT 10

/* Scripts name their temporary files by it, so each task of an array needs its own. */
static char *job_id(arena_t *arena, const task_request_t *request, const char *index)
{
    return arena_format(arena, "%" PRIu64,
                        index ? request->job * IDS_OF_AN_ARRAY + request->task : request->job);
}

static char *short_host_name(arena_t *arena)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, HOST_NAME_MAX);
    return arena_format(arena, "%.*s", (int)strcspn(name, "."), name);
}

char **slurm_task_variables(arena_t *arena, const task_request_t *request, const char *index)
{
    const char *id = job_id(arena, request, index), *host = short_host_name(arena);
    char *variables[] = {
        arena_format(arena, "SLURM_JOB_ID=%s", id),
        arena_format(arena, "SLURM_JOBID=%s", id),
        arena_format(arena, "SLURMD_NODENAME=%s", host),
        arena_format(arena, "SLURM_JOB_NODELIST=%s", host),
        /* A shipped task's own, so that `cd $SLURM_SUBMIT_DIR` stays among its files. */
        arena_format(arena, "SLURM_SUBMIT_DIR=%s", request->directory ?: "."),
        index ? arena_format(arena, "SLURM_ARRAY_JOB_ID=%" PRIu64, request->job) : NULL,
        NULL,
    };

    return arena_copy(arena, variables, sizeof variables);
}

/* NULL unless the letter stands for a number. */
static const char *number_of(arena_t *arena, const task_request_t *request, const char *index,
                             char letter)
{
    switch (letter) {
    case 'A':
        return job_id(arena, request, NULL);
    case 'a':
        return index ?: NO_INDEX;
    case 'J':
    case 'j':
        return job_id(arena, request, index);
    case 'n':
    case 't':
        return "0";
    default:
        return NULL;
    }
}

static const char *word_of(arena_t *arena, const task_request_t *request, const char *user,
                           char letter)
{
    switch (letter) {
    case '%':
        return "%";
    case 'N':
        return short_host_name(arena);
    case 's':
        return "batch";
    case 'u':
        return user;
    case 'x':
        return request->spec->batch->name;
    default:
        return NULL;
    }
}

char *slurm_task_file(arena_t *arena, const task_request_t *request, const char *index,
                      const char *user, const char *pattern)
{
    bool is_literal = strchr(pattern, '\\');
    bytes_t name = {0};

    for (const char *at = pattern; *at; at++) {
        const char *letter = *at == '%' && !is_literal ? at + 1 + strspn(at + 1, "0123456789") : "";
        const char *number = number_of(arena, request, index, *letter);
        const char *text = number ?: word_of(arena, request, user, *letter);

        if (!text) {
            bytes_append(&name, at, *at != '\\');
            continue;
        }
        for (size_t width = MIN(strtoul(at + 1, NULL, 10), PADDING_LIMIT);
             number && width > strlen(number); width--)
            bytes_add_text(&name, "0");
        bytes_add_text(&name, text);
        at = letter;
    }

    char *file = name.count ? arena_format(arena, "%.*s", (int)name.count, (char *)name.at) : NULL;

    free(name.at);
    return file;
}
