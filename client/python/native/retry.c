/* Changing a job before a retry, and the output of its attempts. */
#include "client/python/native/native.h"

static PyObject *py_revise(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_spec_t *changes = jm_spec_new();
    PyObject *options;
    const char *jobs;
    Py_ssize_t size;
    int refresh;
    jm_t *jm;
    bool revised = PyArg_ParseTuple(args, "O&y#O!p", native_cluster, &jm, &jobs, &size,
                                    &PyList_Type, &options, &refresh) &&
                   native_spec_set_options(changes, options) &&
                   NATIVE_RUN(jm_revise(jm, (const void *)jobs, (size_t)size / sizeof(jm_job_t),
                                        changes, refresh ? JM_REFRESH : 0));

    jm_spec_free(changes);
    return revised ? Py_NewRef(Py_None) : NULL;
}

static bool pieces_read(jm_output_t *output, PyObject *pieces)
{
    jm_output_event_t event;

    while (NATIVE_RUN(jm_output_next(output, JM_FOREVER, &event))) {
        if (event.kind == JM_OUTPUT_END)
            return true;
        if (event.kind != JM_OUTPUT_DATA)
            continue;

        PyObject *piece = Py_BuildValue("iy#", (int)event.stream, (const char *)event.bytes.data,
                                        (Py_ssize_t)event.bytes.size);
        bool added = piece && PyList_Append(pieces, piece) == 0;

        Py_XDECREF(piece);
        if (!added)
            break;
    }
    return false;
}

static PyObject *py_log(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned flags =
        JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR) | JM_SNAPSHOT | JM_LIVE | JM_EVERY_ATTEMPT;
    jm_output_t *output = NULL;
    unsigned long long job;
    unsigned task, attempt;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&KII", native_cluster, &jm, &job, &task, &attempt) ||
        !NATIVE_RUN(jm_output_open(jm, job, task, task, flags, &output)))
        return NULL;

    PyObject *pieces = PyList_New(0);

    jm_output_only_attempt(output, attempt);
    if (pieces && !pieces_read(output, pieces))
        Py_CLEAR(pieces);
    jm_output_close(output);
    return pieces;
}

PyMethodDef retry_methods[] = {
    {"revise", py_revise, METH_VARARGS, NULL},
    {"log", py_log, METH_VARARGS, NULL},
    {0},
};
