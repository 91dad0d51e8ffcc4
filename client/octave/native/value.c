/* Values as uint8 rows, for Octave code. */
#include "client/octave/native/value.h"

uint64_t bytes_sent, bytes_read;

/* [bytes, words] = encode(value) */
static void encode(const mex_call_t *call)
{
    bytes_t bytes RELEASED_BY(bytes_release) = {0};
    words_t words RELEASED_BY(words_release) = {0};

    value_write(&bytes, call->in[0], call->out_count > 1 ? &words : NULL);
    out_array(call, 0, array_from_bytes((jm_bytes_t){bytes.at, bytes.count}, mxUINT8_CLASS));
    out_array(call, 1, words_as_cell(&words));
}

/* value = decode(bytes) */
static void decode(const mex_call_t *call)
{
    jm_bytes_t bytes = in_bytes(call, 0);

    out_array(call, 0, value_read(&bytes));
}

/* cell = decode_all(bytes), of values one after another. */
static void decode_all(const mex_call_t *call)
{
    jm_bytes_t bytes = in_bytes(call, 0);
    mxArray **values = mxCalloc(1, sizeof *values);
    size_t count = 0;

    for (; bytes.size; count++) {
        if ((count & (count + 1)) == 0)
            values = mxRealloc(values, (2 * count + 1) * sizeof *values);
        values[count] = value_read(&bytes);
    }

    mxArray *cell = mxCreateCellMatrix(1, (mwSize)count);

    for (size_t i = 0; i < count; i++)
        mxSetCell(cell, (mwIndex)i, values[i]);
    out_array(call, 0, cell);
}

/* [sent, read] = traffic() */
static void traffic(const mex_call_t *call)
{
    out_number(call, 0, (double)bytes_sent);
    out_number(call, 1, (double)bytes_read);
}

const command_t value_commands[] = {
    {"decode_all", decode_all, 1},
    {"traffic", traffic, 0},
    {"encode", encode, 1},
    {"decode", decode, 1},
    {0},
};
