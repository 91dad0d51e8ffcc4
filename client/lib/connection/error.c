#include "client/lib/connection/error.h"

#include "common/base/limits.h"

#include <stdlib.h>

static _Thread_local error_state_t latest;

error_state_t *error_state(void)
{
    return &latest;
}

fault_t *error_fault(void)
{
    latest.cause = NULL;
    return &latest.fault;
}

bool error_prefix(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    char *context = mem_vformat(format, values);

    va_end(values);
    fault_record(&latest.fault, latest.fault.kind, "%s: %s", context, latest.fault.text);
    free(context);
    return false;
}

bool error_is(fault_kind_t kind)
{
    return latest.fault.kind == kind;
}

jm_status_t error_status(bool ok)
{
    return ok ? JM_OK : (jm_status_t)latest.fault.kind;
}

const char *jm_error(void)
{
    return latest.fault.text;
}

const char *jm_error_cause(void)
{
    return latest.cause ? latest.cause : "";
}

const char *jm_version(void)
{
    return SOFTWARE_VERSION;
}
