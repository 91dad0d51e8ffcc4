// NOLINTBEGIN(misc-no-recursion): values nest, down to VALUE_DEPTH_LIMIT.
#include "client/octave/native/value.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define IDENTIFIER_LIMIT 63
/* Each is looked up as a function. Past this many, strings are taken to be data. */
#define IDENTIFIERS_LIMIT 1000

typedef struct {
    bytes_t *to;
    words_t *words;
    int depth;
    VECTOR(double) handles; /* the identities of the handle objects that were written */
} writer_t;

static void writer_release(writer_t *self)
{
    free(self->handles.at);
}

static int word_compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void words_add(words_t *words, const char *word)
{
    if (tfind(word, &words->tree, word_compare))
        return;
    VECTOR_PUSH(words->list, mem_string(word));
    tsearch(words->list.at[words->list.count - 1], &words->tree, word_compare);
}

static void words_add_all(words_t *words, const mxArray *texts)
{
    for (size_t i = 0; words && i < mxGetNumberOfElements(texts); i++)
        words_add(words, text_of(mxGetCell(texts, (mwIndex)i)));
}

static void words_add_if_identifier(words_t *words, const char *text, size_t size)
{
    char word[IDENTIFIER_LIMIT + 1];

    if (size > IDENTIFIER_LIMIT || words->list.count >= IDENTIFIERS_LIMIT ||
        isdigit((unsigned char)text[0]))
        return;
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_' && text[i] != '.')
            return;
    *(char *)mempcpy(word, text, size) = '\0';
    words_add(words, word);
}

mxArray *words_as_cell(const words_t *words)
{
    mxArray *cell = mxCreateCellMatrix(1, (mwSize)words->list.count);

    for (size_t i = 0; i < words->list.count; i++)
        mxSetCell(cell, (mwIndex)i, mxCreateString(words->list.at[i]));
    return cell;
}

void words_release(words_t *words)
{
    tdestroy(words->tree, free);
    free(words->list.at);
}

void count_write(bytes_t *to, uint64_t count)
{
    for (; count >= 0x80; count >>= 7)
        VECTOR_PUSH(*to, (unsigned char)(count | 0x80));
    VECTOR_PUSH(*to, (unsigned char)count);
}

static void any_write(writer_t *self, const mxArray *value);

static void elements_write(writer_t *self, const mxArray *value, size_t count)
{
    size_t size = count * mxGetElementSize(value);

    if (size == 0)
        return;
    /* The imaginary part first: asking for it makes Octave lay the two parts out apart. */
    if (mxIsComplex(value))
        bytes_append(self->to, mxGetImagData(value), size);
    bytes_append(self->to, mxGetData(value), size);
}

static void sparse_write(writer_t *self, const mxArray *value)
{
    size_t columns = mxGetN(value);
    const mwIndex *starts = mxGetJc(value);
    const mwIndex *rows = mxGetIr(value);

    count_write(self->to, (uint64_t)starts[columns]);
    for (size_t i = 0; i < columns; i++)
        count_write(self->to, (uint64_t)(starts[i + 1] - starts[i]));
    for (mwIndex i = 0; i < starts[columns]; i++)
        count_write(self->to, (uint64_t)rows[i]);
    elements_write(self, value, (size_t)starts[columns]);
}

static void cells_write(writer_t *self, const mxArray *cell, size_t count)
{
    for (size_t i = 0; i < count; i++)
        any_write(self, mxGetCell(cell, (mwIndex)i));
}

static void struct_write(writer_t *self, const mxArray *value, size_t count)
{
    int fields = mxGetNumberOfFields(value);

    count_write(self->to, (uint64_t)fields);
    for (int field = 0; field < fields; field++) {
        const char *name = mxGetFieldNameByNumber(value, field);

        count_write(self->to, strlen(name) + 1);
        bytes_append(self->to, name, strlen(name) + 1);
    }
    for (size_t i = 0; i < count; i++)
        for (int field = 0; field < fields; field++)
            any_write(self, mxGetFieldByNumber(value, (mwIndex)i, field));
}

static void handle_write(writer_t *self, const mxArray *handle)
{
    mxArray *packed[2]; /* its description, and the texts that name what it calls */

    mexCallMATLAB(2, packed, 1, (mxArray *[]){(mxArray *)handle}, "jm__handle_pack");
    words_add_all(self->words, packed[1]);
    any_write(self, packed[0]);
    mxDestroyArray(packed[0]);
    mxDestroyArray(packed[1]);
}

static size_t handle_object_find(const writer_t *self, double identity)
{
    size_t i = self->handles.count;

    while (identity != 0 && i > 0)
        if (self->handles.at[--i] == identity)
            return i;
    return SIZE_MAX;
}

static void object_write(writer_t *self, const mxArray *object)
{
    mxArray *packed[4]; /* its class, its description, its identity, and words */

    mexCallMATLAB(4, packed, 1, (mxArray *[]){(mxArray *)object}, "jm__object_pack");

    double identity = mxGetScalar(packed[2]);
    size_t earlier = handle_object_find(self, identity);

    count_write(self->to, earlier == SIZE_MAX ? VALUE_OBJECT : VALUE_OBJECT_AGAIN);
    if (earlier != SIZE_MAX) {
        count_write(self->to, earlier);
        return;
    }
    if (identity != 0)
        VECTOR_PUSH(self->handles, identity);
    words_add_all(self->words, packed[3]);
    any_write(self, packed[0]);
    count_write(self->to, identity != 0);
    /* Octave frees these when the command returns. Until then no other takes their identities. */
    any_write(self, packed[1]);
}

static void array_write(writer_t *self, const mxArray *value, mxClassID class)
{
    size_t count = mxGetNumberOfElements(value);
    mwSize rank = mxGetNumberOfDimensions(value);
    const mwSize *dimensions = mxGetDimensions(value);
    bool sparse = mxIsSparse(value);

    count_write(self->to, (mxIsComplex(value) ? VALUE_COMPLEX : 0) | (sparse ? VALUE_SPARSE : 0));
    count_write(self->to, (uint64_t)rank);
    for (mwSize i = 0; i < rank; i++)
        count_write(self->to, (uint64_t)dimensions[i]);
    if (class == mxCELL_CLASS)
        cells_write(self, value, count);
    else if (class == mxSTRUCT_CLASS)
        struct_write(self, value, count);
    else if (sparse)
        sparse_write(self, value);
    else
        elements_write(self, value, count);
    if (class == mxCHAR_CLASS && self->words && count)
        words_add_if_identifier(self->words, mxGetData(value), count);
}

static void any_write(writer_t *self, const mxArray *value)
{
    mxClassID class = mxGetClassID(value);

    if (++self->depth > VALUE_DEPTH_LIMIT)
        fail("cannotTravel", "a value that nests more than %d deep cannot travel",
             VALUE_DEPTH_LIMIT);
    if (class == mxUNKNOWN_CLASS || class == mxVOID_CLASS) {
        object_write(self, value);
    } else {
        count_write(self->to, class);
        if (class == mxFUNCTION_CLASS)
            handle_write(self, value);
        else
            array_write(self, value, class);
    }
    self->depth--;
}

void value_write(bytes_t *to, const mxArray *value, words_t *words)
{
    writer_t writer RELEASED_BY(writer_release) = {.to = to, .words = words};

    any_write(&writer, value);
}

void list_write(bytes_t *to, const mxArray *cell, words_t *words)
{
    writer_t writer RELEASED_BY(writer_release) = {.to = to, .words = words};
    size_t count = mxGetNumberOfElements(cell);

    count_write(to, count);
    cells_write(&writer, cell, count);
}
// NOLINTEND(misc-no-recursion)
