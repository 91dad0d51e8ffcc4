#include "client/octave/native/binding.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    held_kind_t kind;
    void *object;
} held_t;

static VECTOR(held_t) held;

#ifdef OCTAVE_MEX_SOVERSION
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Octave looks for it.
__attribute__((visibility("default"))) const int __octave_mex_soversion__ = OCTAVE_MEX_SOVERSION;
#endif

void fail(const char *id, const char *format, ...)
{
    char identifier[64];
    char message[2048];
    va_list values;

    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    snprintf(identifier, sizeof identifier, "jobmanager:%s", id);

    /* mexErrMsgIdAndTxt would put "__jm__" before the message. */
    mxArray *arguments[] = {mxCreateString(identifier), mxCreateString("%s"),
                            mxCreateString(message)};

    mexCallMATLAB(0, NULL, COUNT_OF(arguments), arguments, "error");
    abort();
}

void check(jm_status_t status)
{
    if (status == JM_OK)
        return;
    if (strcmp(jm_error_cause(), "not-found") == 0)
        fail("notFound", "%s", jm_error());
    if (strcmp(jm_error_cause(), "forbidden") == 0)
        fail("forbidden", "%s", jm_error());
    fail(status == JM_INVALID   ? "invalid"
         : status == JM_REFUSED ? "refused"
                                : "failed",
         "%s", jm_error());
}

bool in_time(jm_status_t status)
{
    if (status != JM_TIMEOUT)
        check(status);
    return status == JM_OK;
}

void signals_handle(void)
{
    mexCallMATLAB(0, NULL, 0, NULL, "jm__yield");
}

const char *text_of(const mxArray *array)
{
    if (!mxIsChar(array))
        fail("invalid", "expected text, and got a %s", mxGetClassName(array));

    size_t size = mxGetNumberOfElements(array);
    char *text = mxCalloc(size + 1, 1);

    return size ? memcpy(text, mxGetData(array), size) : text;
}

const char *in_text(const mex_call_t *call, int index)
{
    return text_of(call->in[index]);
}

double in_number(const mex_call_t *call, int index)
{
    return mxGetScalar(call->in[index]);
}

double in_timeout(const mex_call_t *call, int index)
{
    double seconds = in_number(call, index);

    return isinf(seconds) ? JM_FOREVER : MAX(seconds, 0);
}

jm_bytes_t in_bytes(const mex_call_t *call, int index)
{
    size_t size = mxGetNumberOfElements(call->in[index]);

    return (jm_bytes_t){size ? mxGetData(call->in[index]) : "", size};
}

void out_array(const mex_call_t *call, int index, mxArray *array)
{
    if (index < MAX(call->out_count, 1))
        call->out[index] = array;
}

void out_number(const mex_call_t *call, int index, double number)
{
    out_array(call, index, mxCreateDoubleScalar(number));
}

mxArray *array_from_bytes(jm_bytes_t bytes, mxClassID class)
{
    mwSize dimensions[] = {bytes.size > 0, (mwSize)bytes.size};
    mxArray *array = class == mxCHAR_CLASS ? mxCreateCharArray(2, dimensions)
                                           : mxCreateNumericArray(2, dimensions, class, mxREAL);

    if (bytes.size)
        memcpy(mxGetData(array), bytes.data, bytes.size);
    return array;
}

void field_set_number(mxArray *structs, size_t index, const char *name, double number)
{
    mxSetField(structs, (mwIndex)index, name, mxCreateDoubleScalar(number));
}

double held_add(held_kind_t kind, void *object)
{
    VECTOR_PUSH(held, (held_t){kind, object});
    return (double)held.count;
}

static held_t *held_find(const mex_call_t *call, int index, held_kind_t kind)
{
    double number = in_number(call, index);

    if (!(number >= 1 && number <= (double)held.count) || held.at[(size_t)number - 1].kind != kind)
        fail("invalid", "that object no longer exists");
    return &held.at[(size_t)number - 1];
}

void *in_held(const mex_call_t *call, int index, held_kind_t kind)
{
    return held_find(call, index, kind)->object;
}

void *in_held_remove(const mex_call_t *call, int index, held_kind_t kind)
{
    held_t *found = held_find(call, index, kind);

    found->kind = 0;
    return found->object;
}

void bytes_release(bytes_t *bytes)
{
    free(bytes->at);
}

static const command_t *command_find(const char *name)
{
    static const command_t *const tables[] = {runner_commands,  draft_commands,     value_commands,
                                              lab_commands,     message_commands,   result_commands,
                                              cluster_commands, dcr_commands,       pool_commands,
                                              queue_commands,   lab_client_commands};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const command_t *command = tables[i]; command->name; command++)
            if (strcmp(command->name, name) == 0)
                return command;
    fail("invalid", "__jm__ has no command '%s'", name);
}

__attribute__((visibility("default"))) void mexFunction(int nlhs, mxArray *plhs[], int nrhs,
                                                        const mxArray *prhs[])
{
    static bool locked;

    if (!locked)
        mexLock();
    locked = true;

    const command_t *command = command_find(nrhs ? text_of(prhs[0]) : "");

    if (nrhs - 1 != command->in_count)
        fail("invalid", "__jm__: '%s' takes %d arguments", command->name, command->in_count);
    command->run(
        &(mex_call_t){.in = prhs + 1, .in_count = nrhs - 1, .out_count = nlhs, .out = plhs});
}
