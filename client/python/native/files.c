/* Fetching result files, and what attached folders lack. */
#include "client/python/native/native.h"

/* To PyMem_Free, with a NULL at its end. It points into the tuple. */
static const char **texts_get(PyObject *tuple)
{
    const char **texts = PyMem_Calloc((size_t)PyTuple_Size(tuple) + 1, sizeof *texts);

    if (!texts) {
        PyErr_NoMemory();
        return NULL;
    }
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i])) {
            PyMem_Free((void *)texts);
            return NULL;
        }
    }
    return texts;
}

static PyObject *py_fetch(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char **patterns = NULL;
    unsigned long long job;
    jm_fetched_t fetched;
    const char *folder;
    jm_range_t tasks;
    PyObject *tuple;
    jm_t *jm;
    bool done =
        PyArg_ParseTuple(args, "O&KIIO!y", native_cluster, &jm, &job, &tasks.first, &tasks.last,
                         &PyTuple_Type, &tuple, &folder) &&
        (patterns = texts_get(tuple)) &&
        NATIVE_RUN(jm_fetch_some(jm, job, tasks.first, tasks.last, patterns, folder, &fetched));

    PyMem_Free((void *)patterns);
    return done ? PyLong_FromUnsignedLongLong(fetched.files) : NULL;
}

static void on_left_out(void *list, const char *path)
{
    PyObject *bytes = PyErr_Occurred() ? NULL : PyBytes_FromString(path);

    if (bytes)
        PyList_Append(list, bytes);
    Py_XDECREF(bytes);
}

/* It keeps the interpreter's lock, as a walk in Python would. */
static PyObject *py_left_out(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_spec_t *spec = jm_spec_new();
    PyObject *description, *list = PyList_New(0);
    jm_t *jm;

    if (list && !(PyArg_ParseTuple(args, "O&O", native_cluster, &jm, &description) &&
                  native_spec_fill(spec, description) &&
                  native_check(jm_spec_left_out(jm, spec, on_left_out, list))))
        Py_CLEAR(list);
    jm_spec_free(spec);
    return list;
}

PyMethodDef files_methods[] = {
    {"fetch", py_fetch, METH_VARARGS, NULL},
    {"left_out", py_left_out, METH_VARARGS, NULL},
    {0},
};
