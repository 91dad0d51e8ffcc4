/* Any text as a script with #SBATCH lines. One that is refused says why, and an array is sound. */
#include "client/lib/connection/error.h"
#include "client/lib/submit/sbatch.h"
#include "common/task/task_values.h"
#include "tests/fuzz/support/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = input_text(data, size);
    directives_t directives = {0};
    sbatch_t asked;
    draft_t draft;
    uint32_t count;

    draft_init(&draft);
    char *script = arena_format(&draft.arena, "#SBATCH %s", text);

    draft.spec.shell = true;
    draft.spec.argv = &script;
    draft.spec.n_argv = 1;
    *error_fault() = (fault_t){0};
    if (!directives_read(&draft, &directives) || !sbatch_parse(&draft, &directives, &asked)) {
        require(*error_fault()->text);
    } else if (asked.array) {
        draft.spec.axes = &asked.array;
        draft.spec.n_axes = 1;
        require(task_values_count(&draft.spec, &count, error_fault()) && count <= 4000001);
    }
    free(directives.lines.at);
    draft_free(&draft);
    free(text);
    return 0;
}
