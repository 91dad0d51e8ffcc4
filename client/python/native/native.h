/* jmcluster._jm: libjm for Python, on the stable ABI. jmcluster/_jm.pyi describes it. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "client/lib/jm.h"

/* The headers of 3.12 and some later ones take no reference here even for 3.10, which needs one. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)
#undef Py_RETURN_TRUE
#define Py_RETURN_TRUE return Py_NewRef(Py_True)
#undef Py_RETURN_FALSE
#define Py_RETURN_FALSE return Py_NewRef(Py_False)

/* From 3.13 they ignore PY_SSIZE_T_CLEAN. Older Pythons take '#' in a format only under these
 * names, which stay in the stable ABI. */
#if PY_VERSION_HEX >= 0x030D0000
PyAPI_FUNC(int) _PyArg_ParseTuple_SizeT(PyObject *args, const char *format, ...);
PyAPI_FUNC(PyObject *) _Py_BuildValue_SizeT(const char *format, ...);
PyAPI_FUNC(PyObject *) _PyObject_CallFunction_SizeT(PyObject *callable, const char *format, ...);
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT
#define PyObject_CallFunction _PyObject_CallFunction_SizeT
#endif

/* Buffers joined the stable ABI in 3.11, just as 3.10 has them. */
typedef struct {
    void *buf;
    PyObject *obj;
    Py_ssize_t len, itemsize;
    int readonly, ndim;
    char *format;
    Py_ssize_t *shape, *strides, *suboffsets;
    void *internal;
} Py_buffer;
#define PyBUF_SIMPLE 0
#define PyBUF_WRITABLE 1
#ifndef Py_bf_getbuffer
#define Py_bf_getbuffer 1
#endif
PyAPI_FUNC(int) PyObject_GetBuffer(PyObject *object, Py_buffer *view, int flags);
PyAPI_FUNC(int) PyBuffer_FillInfo(Py_buffer *view, PyObject *object, void *data, Py_ssize_t size,
                                  int readonly, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer *view);

/* Runs a libjm call without the interpreter's lock. Is false, with an exception set, if it failed.
 */
#define NATIVE_RUN(call) (native_leave(), native_return(call))
void native_leave(void);
bool native_return(jm_status_t status);

/* For a call that does not block. */
bool native_check(jm_status_t status);

/* For calls within NATIVE_RUN: signals interrupt them, and their notices go to that callable. */
jm_hooks_t native_hooks(PyObject *notice);

/* An "O&" converter for a cluster's capsule. */
int native_cluster(PyObject *capsule, void *jm);
int native_blob(PyObject *name, void *blob);

/* And one for a timeout, to a double. None is for ever. */
int native_timeout(PyObject *seconds, void *timeout);

/* A capsule that keeps `owner` alive until it has been released itself. */
PyObject *native_wrap(void *handle, const char *name, PyCapsule_Destructor release,
                      PyObject *owner);
void native_release_owner(PyObject *capsule);

/* The buffers of bytes, or of a tuple of them, held until native_parts_release. */
typedef struct {
    Py_buffer *views;
    jm_bytes_t *parts;
    size_t count;
} native_parts_t;

bool native_parts_get(PyObject *payload, native_parts_t *parts);
void native_parts_release(native_parts_t *parts);

/* A writable memoryview, which takes what is to jm_unmap. */
PyObject *native_mapping(jm_bytes_t bytes);

/* From a list of (name, value). */
bool native_spec_set_options(jm_spec_t *spec, PyObject *options);

/* From the tuple that _jm.pyi calls a _Spec. */
bool native_spec_fill(jm_spec_t *spec, PyObject *description);

extern PyMethodDef blob_methods[], contents_methods[], files_methods[], flow_methods[],
    retry_methods[];
extern PyMethodDef dcr_methods[], feed_methods[], mail_methods[], reader_methods[],
    runner_methods[], watch_methods[];
