#include "client/lib/fetch/task_names.h"

#include "client/lib/connection/error.h"
#include "common/base/limits.h"
#include "common/task/task_values.h"

#include <string.h>

#define FOLDER_NAME_LIMIT 100
#define WORD_LIMIT 40
#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.+-"

/* One '_' stands for each run of other bytes. A long word keeps its end, where paths differ. */
static char *word_plain(arena_t *arena, const char *word)
{
    char *plain = arena_alloc(arena, strlen(word) + 1);
    size_t length = 0;

    for (; *word; word++)
        if (strchr(PLAIN, *word))
            plain[length++] = *word;
        else if (length == 0 || plain[length - 1] != '_')
            plain[length++] = '_';
    plain[length] = '\0';
    return plain + length - MIN(length, WORD_LIMIT);
}

static const char *name_of(arena_t *arena, const char *number, task_values_t values)
{
    const char *name = number;

    /* The values of an array from 1 are its tasks' numbers. */
    if (values.count == 1 && !*values.names[0] &&
        (!*values.values[0] || strcmp(values.values[0], number) == 0))
        return name;
    for (size_t i = 0; i < values.count; i++) {
        const char *key = values.names[i];
        bool is_named = key[strspn(key, "0123456789")]; /* a list goes by its number */
        const char *longer = arena_format(arena, "%s%c%s%s%s", name, i ? ',' : '-',
                                          is_named ? word_plain(arena, key) : "",
                                          is_named ? "=" : "", word_plain(arena, values.values[i]));

        if (strlen(longer) > FOLDER_NAME_LIMIT)
            break;
        name = longer;
    }
    return name;
}

const char *task_names_get(task_names_t *self, arena_t *arena, jm_t *jm, jm_job_t job,
                           uint32_t task)
{
    error_state_t earlier = *error_state();
    const char *name = arena_format(arena, "%u", task);
    arena_t scratch = {0};
    jm_bytes_t item;

    if (self->job != job) {
        task_names_close(self);
        self->job = job;
        self->is_readable = items_open(&self->items, jm, job) && !self->items.info->spec->function;
    }
    if (self->is_readable && items_get(&self->items, task, JOB_TASKS_LIMIT, &item))
        name = arena_string(arena, name_of(&scratch, name,
                                           task_values_get(&scratch, self->items.info->spec, task,
                                                           item.data, item.size)));
    arena_clear(&scratch);
    *error_state() = earlier;
    return name;
}

void task_names_close(task_names_t *self)
{
    items_close(&self->items);
    *self = (task_names_t){0};
}
