#include "client/lib/submit/task_count.h"

#include "client/lib/connection/error.h"
#include "common/task/task_values.h"

bool spec_task_count(const jm_spec_t *spec, draft_t *draft, uint32_t *count)
{
    *count = spec->rows.rows;
    draft_seal(draft);
    return spec->columns.count || task_values_count(&draft->spec, count, error_fault());
}
