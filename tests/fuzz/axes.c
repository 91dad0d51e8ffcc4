/* Any text as an --array and as a --grid. One that is accepted gives its tasks their values. */
#include "client/lib/submit/axes.h"
#include "client/lib/connection/error.h"
#include "common/base/limits.h"
#include "common/task/task_values.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void axis_use(arena_t *arena, Pb__Axis *axis, size_t size)
{
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;
    uint32_t count;
    fault_t fault;

    require(axis || *error_fault()->text);
    spec.n_axes = 1;
    spec.axes = &axis;
    if (!axis || !task_values_count(&spec, &count, &fault))
        return;
    require(count >= 1 && count <= JOB_TASKS_LIMIT);

    uint32_t tasks[] = {1, count / 2 + 1, count};

    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        task_values_t values = task_values_get(arena, &spec, tasks[i], NULL, 0);

        require(values.count == 1 && strlen(values.values[0]) <= size + 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = input_text(data, size);
    arena_t arena = {0};

    axis_use(&arena, axis_from_array(&arena, text), size);
    axis_use(&arena, axis_from_grid(&arena, text), size);
    arena_clear(&arena);
    free(text);
    return 0;
}
