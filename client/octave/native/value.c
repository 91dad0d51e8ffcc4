/* Values as uint8 rows, for Octave code. */
#include "client/octave/native/value.h"

/* [bytes, words] = encode(value) */
static void encode(const call_t *call)
{
    bytes_t bytes RELEASED_BY(bytes_release) = {0};
    words_t words RELEASED_BY(words_release) = {0};

    value_write(&bytes, call->in[0], call->out_count > 1 ? &words : NULL);
    out_array(call, 0, array_from_bytes((jm_bytes_t){bytes.at, bytes.count}, mxUINT8_CLASS));
    out_array(call, 1, words_as_cell(&words));
}

/* value = decode(bytes) */
static void decode(const call_t *call)
{
    jm_bytes_t bytes = in_bytes(call, 0);

    out_array(call, 0, value_read(&bytes));
}

const command_t value_commands[] = {
    {"encode", encode, 1},
    {"decode", decode, 1},
    {0},
};
