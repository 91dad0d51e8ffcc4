// NOLINTBEGIN(misc-no-recursion): values nest, down to VALUE_DEPTH_LIMIT.
#include "client/octave/native/value.h"

#include <limits.h>
#include <string.h>

#define SMALL_RANK 8

typedef struct {
    mxClassID class;
    mxComplexity complexity;
    mwSize rank;
    const mwSize *dimensions;
    uint64_t count; /* UINT64_MAX if it is more */
} shape_t;

static void require(bool well_formed)
{
    if (!well_formed)
        fail("malformed", "this is not a value that this version of the package wrote");
}

jm_bytes_t span_read(jm_bytes_t *from, uint64_t size)
{
    jm_bytes_t span = {from->data, size};

    require(size <= from->size);
    *from = (jm_bytes_t){(const char *)from->data + size, from->size - size};
    return span;
}

uint64_t count_read(jm_bytes_t *from)
{
    uint64_t count = 0;

    for (unsigned shift = 0;; shift += 7) {
        require(shift < 63);

        unsigned char byte = *(const unsigned char *)span_read(from, 1).data;

        count |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return count;
    }
}

/* Of things that take a byte or more each, so that a false count allocates little. */
static uint64_t length_read(jm_bytes_t *from)
{
    uint64_t count = count_read(from);

    require(count <= from->size && count <= INT_MAX);
    return count;
}

static mxArray *any_read(jm_bytes_t *from, int depth);

static bool is_real_to_octave(const mxArray *array, size_t count)
{
    const double *doubles = mxGetImagData(array);
    const float *floats = mxGetImagData(array);
    bool single = mxIsSingle(array);

    for (size_t i = 0; i < count; i++)
        if ((single ? floats[i] : doubles[i]) != 0)
            return false;
    return true;
}

static mxArray *array_like(const mxArray *array, size_t count, const void *elements)
{
    mxArray *like;

    if (mxIsSparse(array)) {
        size_t columns = mxGetN(array);

        like =
            mxCreateSparse((mwSize)mxGetM(array), (mwSize)columns, MAX((mwSize)count, 1), mxREAL);
        memcpy(mxGetJc(like), mxGetJc(array), (columns + 1) * sizeof(mwIndex));
        memcpy(mxGetIr(like), mxGetIr(array), count * sizeof(mwIndex));
    } else {
        like = mxCreateNumericArray(mxGetNumberOfDimensions(array), mxGetDimensions(array),
                                    mxGetClassID(array), mxREAL);
    }
    if (count)
        memcpy(mxGetData(like), elements, count * mxGetElementSize(array));
    return like;
}

/* Octave drops an imaginary part of zeros from any array but one that complex() returns. */
static mxArray *complex_keep(mxArray *array, size_t count)
{
    mxArray *parts[] = {array_like(array, count, mxGetData(array)),
                        array_like(array, count, mxGetImagData(array))};
    mxArray *kept;

    mexCallMATLAB(1, &kept, 2, parts, "complex");
    mxDestroyArray(parts[0]);
    mxDestroyArray(parts[1]);
    mxDestroyArray(array);
    return kept;
}

static mxArray *elements_read(jm_bytes_t *from, mxArray *array, size_t count)
{
    size_t size = count * mxGetElementSize(array);
    bool is_complex = mxIsComplex(array);

    if (size && is_complex)
        memcpy(mxGetImagData(array), span_read(from, size).data, size);
    if (size)
        memcpy(mxGetData(array), span_read(from, size).data, size);
    return is_complex && is_real_to_octave(array, count) ? complex_keep(array, count) : array;
}

static mxArray *sparse_read(jm_bytes_t *from, const shape_t *shape)
{
    mwSize rows = shape->dimensions[0];
    mwSize columns = shape->dimensions[1];
    mwSize count = (mwSize)length_read(from);

    require((uint64_t)columns <= from->size);

    mxArray *array = shape->class == mxLOGICAL_CLASS
                         ? mxCreateSparseLogicalMatrix(rows, columns, MAX(count, 1))
                         : mxCreateSparse(rows, columns, MAX(count, 1), shape->complexity);
    mwIndex *starts = mxGetJc(array);
    mwIndex *row_of = mxGetIr(array);

    starts[0] = 0;
    for (mwSize i = 0; i < columns; i++)
        starts[i + 1] = starts[i] + (mwIndex)length_read(from);
    require(starts[columns] == count);
    for (mwSize i = 0; i < count; i++) {
        row_of[i] = (mwIndex)count_read(from);
        require(row_of[i] < rows);
    }
    return elements_read(from, array, (size_t)count);
}

static mxArray *cells_read(jm_bytes_t *from, mxArray *cell, uint64_t count, int depth)
{
    for (uint64_t i = 0; i < count; i++)
        mxSetCell(cell, (mwIndex)i, any_read(from, depth));
    return cell;
}

static mxArray *struct_read(jm_bytes_t *from, const shape_t *shape, int depth)
{
    int fields = (int)length_read(from);
    const char **names = mxCalloc((size_t)fields + 1, sizeof *names);

    require(fields == 0 || shape->count <= from->size / (size_t)fields);
    for (int field = 0; field < fields; field++) {
        jm_bytes_t name = span_read(from, count_read(from));

        names[field] = name.data;
        require(name.size && names[field][name.size - 1] == '\0');
    }

    mxArray *array = mxCreateStructArray(shape->rank, shape->dimensions, fields, names);

    mxFree(names);
    for (uint64_t i = 0; fields && i < shape->count; i++)
        for (int field = 0; field < fields; field++)
            mxSetFieldByNumber(array, (mwIndex)i, field, any_read(from, depth));
    return array;
}

static mxArray *dense_read(jm_bytes_t *from, const shape_t *shape)
{
    mxArray *array;

    if (shape->class == mxCHAR_CLASS)
        array = mxCreateCharArray(shape->rank, shape->dimensions);
    else if (shape->class == mxLOGICAL_CLASS)
        array = mxCreateLogicalArray(shape->rank, shape->dimensions);
    else
        array =
            mxCreateNumericArray(shape->rank, shape->dimensions, shape->class, shape->complexity);
    return elements_read(from, array, shape->count);
}

static mxArray *array_read(jm_bytes_t *from, mxClassID class, int depth)
{
    uint64_t flags = count_read(from);
    shape_t shape = {.class = class, .rank = (mwSize)length_read(from), .count = 1};
    mwSize few[SMALL_RANK];
    mwSize *dimensions = shape.rank <= SMALL_RANK ? few : mxCalloc(shape.rank, sizeof *few);

    require(shape.rank >= 2);
    require(!(flags & VALUE_COMPLEX) || class == mxDOUBLE_CLASS || class == mxSINGLE_CLASS);
    shape.complexity = flags & VALUE_COMPLEX ? mxCOMPLEX : mxREAL;
    shape.dimensions = dimensions;
    for (mwSize i = 0; i < shape.rank; i++) {
        dimensions[i] = (mwSize)count_read(from);
        if (__builtin_mul_overflow(shape.count, dimensions[i], &shape.count))
            shape.count = UINT64_MAX;
    }
    if (flags & VALUE_SPARSE)
        return sparse_read(from, &shape);
    if (class == mxSTRUCT_CLASS)
        return struct_read(from, &shape, depth);
    require(shape.count <= from->size);
    if (class == mxCELL_CLASS)
        return cells_read(from, mxCreateCellArray(shape.rank, dimensions), shape.count, depth);
    return dense_read(from, &shape);
}

static mxArray *any_read(jm_bytes_t *from, int depth)
{
    uint64_t class = count_read(from);

    require(depth < VALUE_DEPTH_LIMIT && class >= mxCELL_CLASS && class <= mxFUNCTION_CLASS &&
            class != mxVOID_CLASS);
    if (class != mxFUNCTION_CLASS)
        return array_read(from, (mxClassID) class, depth + 1);

    mxArray *description = any_read(from, depth + 1);
    mxArray *handle;

    mexCallMATLAB(1, &handle, 1, &description, "jm__handle_unpack");
    mxDestroyArray(description);
    return handle;
}

mxArray *value_read(jm_bytes_t *from)
{
    return any_read(from, 0);
}

mxArray *list_read(jm_bytes_t *from)
{
    uint64_t count = length_read(from);

    return cells_read(from, mxCreateCellMatrix(1, (mwSize)count), count, 0);
}
// NOLINTEND(misc-no-recursion)
