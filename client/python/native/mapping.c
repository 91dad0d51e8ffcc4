/* A mapping as a writable buffer. Python's own mmap would hold a descriptor for each. */
#include "client/python/native/native.h"

typedef struct {
    PyObject base;
    jm_bytes_t bytes;
} mapping_t;

static int mapping_lend(PyObject *self, Py_buffer *view, int flags)
{
    jm_bytes_t bytes = ((mapping_t *)self)->bytes;

    return PyBuffer_FillInfo(view, self, (void *)bytes.data, (Py_ssize_t)bytes.size, 0, flags);
}

static void mapping_release(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);

    jm_unmap(((mapping_t *)self)->bytes);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *native_mapping(jm_bytes_t bytes)
{
    static PyType_Slot slots[] = {
        {Py_bf_getbuffer, mapping_lend}, {Py_tp_dealloc, mapping_release}, {0}};
    static PyType_Spec spec = {"jmcluster._jm.Mapping", sizeof(mapping_t), .slots = slots,
                               .flags = Py_TPFLAGS_DISALLOW_INSTANTIATION};
    static PyObject *type;

    type = type ?: PyType_FromSpec(&spec);

    PyObject *mapping = type ? PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;

    if (!mapping) {
        jm_unmap(bytes);
        return NULL;
    }
    ((mapping_t *)mapping)->bytes = bytes;

    PyObject *view = PyMemoryView_FromObject(mapping);

    Py_DECREF(mapping);
    return view;
}
