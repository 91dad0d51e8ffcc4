#include "client/octave/native/item.h"

#include <math.h>
#include <string.h>

void item_write_head(bytes_t *to, const item_t *item)
{
    count_write(to, item->outputs);
    count_write(to, item->captures);
    count_write(to, item->retries);
    count_write(to, item->timeout);
    count_write(to, item->created);
    count_write(to, item->function.size);
}

item_t item_read(jm_bytes_t bytes)
{
    item_t item;

    item.outputs = count_read(&bytes);
    item.captures = count_read(&bytes);
    item.retries = count_read(&bytes);
    item.timeout = count_read(&bytes);
    item.created = count_read(&bytes);
    item.function = span_read(&bytes, count_read(&bytes));
    item.arguments = bytes;
    return item;
}

mxArray *items_new(size_t count)
{
    static const char *fields[] = {"outputs", "captures", "retries",  "timeout",
                                   "created", "callee",   "arguments"};

    return mxCreateStructMatrix((mwSize)count, 1, COUNT_OF(fields), fields);
}

void items_set(mxArray *items, size_t index, const item_t *item, bool with_arguments)
{
    jm_bytes_t arguments = item->arguments;

    field_set_number(items, index, "outputs", (double)item->outputs);
    mxSetField(items, (mwIndex)index, "captures", mxCreateLogicalScalar(item->captures != 0));
    field_set_number(items, index, "retries", item->retries ? (double)item->retries - 1 : NAN);
    field_set_number(items, index, "timeout", item->timeout ? (double)item->timeout / 1e6 : NAN);
    field_set_number(items, index, "created", (double)item->created);
    if (!with_arguments)
        return;
    mxSetField(items, (mwIndex)index, "callee", array_from_bytes(item->function, mxUINT8_CLASS));
    mxSetField(items, (mwIndex)index, "arguments", list_read(&arguments));
}

void item_set_number(item_t *item, const char *field, double number)
{
    if (strcmp(field, "outputs") == 0)
        item->outputs = (uint64_t)number;
    else if (strcmp(field, "captures") == 0)
        item->captures = number != 0;
    else if (strcmp(field, "retries") == 0)
        item->retries = (uint64_t)number + 1;
    else if (strcmp(field, "timeout") == 0)
        item->timeout = number < 1e8 ? (uint64_t)ceil(number * 1e6) : 0;
    else
        fail("invalid", "tasks have no '%s'", field);
}
