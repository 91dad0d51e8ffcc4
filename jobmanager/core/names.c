/* The names that people give to jobs, workers and users. */
#include "jobmanager/core/requests.h"

#include <string.h>

bool name_check(core_t *core, const request_t *request, const char *what, const char *name)
{
    size_t length = strlen(name);

    if (length >= 1 && length <= NAME_LIMIT)
        return true;
    outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                  "%s must have from 1 to %u bytes", what, NAME_LIMIT);
    return false;
}
