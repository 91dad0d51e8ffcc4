// NOLINTBEGIN(misc-no-recursion): values nest, down to VALUE_DEPTH_LIMIT.
#include "client/octave/native/value.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SMALL_RANK 8

typedef struct {
    mxClassID class;
    mxComplexity complexity;
    mwSize rank;
    const mwSize *dimensions;
    uint64_t count; /* UINT64_MAX if it is more */
} shape_t;

typedef struct {
    jm_bytes_t *from;
    int depth;
    VECTOR(mxArray *) handles; /* the handle objects that were read */
} reader_t;

static void reader_release(reader_t *self)
{
    free((void *)self->handles.at);
}

static void require(bool well_formed)
{
    if (!well_formed)
        fail("malformed", "this is not a value that this version of the package wrote");
}

jm_bytes_t span_read(jm_bytes_t *from, uint64_t size)
{
    jm_bytes_t span = {from->data, size};

    require(size <= from->size);
    bytes_read += size;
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

static mxArray *any_read(reader_t *self);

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

static mxArray *cells_read(reader_t *self, mxArray *cell, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        mxSetCell(cell, (mwIndex)i, any_read(self));
    return cell;
}

static mxArray *struct_read(reader_t *self, const shape_t *shape)
{
    jm_bytes_t *from = self->from;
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
            mxSetFieldByNumber(array, (mwIndex)i, field, any_read(self));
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

static mxArray *array_read(reader_t *self, mxClassID class)
{
    jm_bytes_t *from = self->from;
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
        return struct_read(self, &shape);
    require(shape.count <= from->size);
    if (class == mxCELL_CLASS)
        return cells_read(self, mxCreateCellArray(shape.rank, dimensions), shape.count);
    return dense_read(from, &shape);
}

/* For a value that Octave code will keep. An Octave that was built this way lends a MEX file's
 * arrays to the functions that it calls, and frees them when it returns. */
static mxArray *kept_read(reader_t *self)
{
    mxArray *value = any_read(self);

#ifdef OCTAVE_HAVE_STD_PMR_POLYMORPHIC_ALLOCATOR
    mxArray *lent = value;

    mexCallMATLAB(1, &value, 2, (mxArray *[]){mxCreateString("copy"), lent}, "__jm_object__");
    mxDestroyArray(lent);
#endif
    return value;
}

static mxArray *handle_read(reader_t *self)
{
    mxArray *description = kept_read(self);
    mxArray *handle;

    mexCallMATLAB(1, &handle, 1, &description, "jm__handle_unpack");
    mxDestroyArray(description);
    return handle;
}

static mxArray *object_read(reader_t *self)
{
    mxArray *parts[3] = {kept_read(self)}; /* the arguments of jm__object_unpack */
    bool is_handle = count_read(self->from);
    size_t number = self->handles.count;
    mxArray *object;

    if (is_handle) {
        mexCallMATLAB(1, &parts[2], 2, (mxArray *[]){mxCreateString("blank"), parts[0]},
                      "__jm_object__");
        VECTOR_PUSH(self->handles, parts[2]);
    }
    parts[1] = kept_read(self);
    mexCallMATLAB(1, &object, 2 + is_handle, parts, "jm__object_unpack");
    mxDestroyArray(parts[0]);
    mxDestroyArray(parts[1]);
    if (!is_handle)
        return object;
    self->handles.at[number] = object;
    return mxDuplicateArray(object);
}

static mxArray *object_again_read(reader_t *self)
{
    uint64_t number = count_read(self->from);

    require(number < self->handles.count);
    return mxDuplicateArray(self->handles.at[number]);
}

static mxArray *any_read(reader_t *self)
{
    uint64_t class = count_read(self->from);
    bool is_array = class >= mxCELL_CLASS && class < mxFUNCTION_CLASS && class != mxVOID_CLASS;

    require(++self->depth <= VALUE_DEPTH_LIMIT);

    mxArray *value = is_array                      ? array_read(self, (mxClassID) class)
                     : class == mxFUNCTION_CLASS   ? handle_read(self)
                     : class == VALUE_OBJECT       ? object_read(self)
                     : class == VALUE_OBJECT_AGAIN ? object_again_read(self)
                                                   : NULL;

    require(value);
    self->depth--;
    return value;
}

mxArray *value_read(jm_bytes_t *from)
{
    reader_t reader RELEASED_BY(reader_release) = {.from = from};

    return any_read(&reader);
}

mxArray *list_read(jm_bytes_t *from)
{
    reader_t reader RELEASED_BY(reader_release) = {.from = from};
    uint64_t count = length_read(from);

    return cells_read(&reader, mxCreateCellMatrix(1, (mwSize)count), count);
}
// NOLINTEND(misc-no-recursion)
