/* Decompose-compute-reduce. */
#include "client/python/native/native.h"

static PyObject *py_dcr_submit(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *description;
    const char *item;
    Py_ssize_t size;
    int commutative;
    unsigned backlog;
    jm_dcr_jobs_t jobs;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&O!y#pI", native_cluster, &jm, &PyTuple_Type, &description, &item,
                          &size, &commutative, &backlog))
        return NULL;

    jm_spec_t *spec = jm_spec_new();
    jm_dcr_t dcr = {.item = {item, (size_t)size}, .commutative = commutative, .backlog = backlog};
    bool submitted =
        native_spec_fill(spec, description) && NATIVE_RUN(jm_dcr_submit(jm, spec, &dcr, &jobs));

    jm_spec_free(spec);
    if (!submitted)
        return NULL;
    return Py_BuildValue("KKK", (unsigned long long)jobs.decompose,
                         (unsigned long long)jobs.compute, (unsigned long long)jobs.reduce);
}

static PyObject *py_dcr_wait(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long decompose, compute, reduce;
    double timeout;
    jm_job_t failed;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&(KKK)O&", native_cluster, &jm, &decompose, &compute, &reduce,
                          native_timeout, &timeout) ||
        !NATIVE_RUN(
            jm_dcr_wait(jm, &(jm_dcr_jobs_t){decompose, compute, reduce}, timeout, &failed)))
        return NULL;
    return PyLong_FromUnsignedLongLong(failed);
}

static PyObject *py_dcr_decomposes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(jm_dcr_stage() == JM_DCR_DECOMPOSE);
}

static bool piece_add(jm_pieces_t *pieces, PyObject *piece)
{
    char *data;
    Py_ssize_t size;
    bool added = PyBytes_AsStringAndSize(piece, &data, &size) == 0 &&
                 NATIVE_RUN(jm_pieces_add(pieces, data, (size_t)size));

    Py_DECREF(piece);
    return added;
}

static PyObject *py_dcr_feed(PyObject *Py_UNUSED(module), PyObject *iterator)
{
    jm_pieces_t *pieces = NULL;
    bool going = NATIVE_RUN(jm_pieces_open(&pieces));

    for (PyObject *piece; going && (piece = PyIter_Next(iterator));)
        going = piece_add(pieces, piece);
    going = going && !PyErr_Occurred() && NATIVE_RUN(jm_pieces_finish(pieces));
    jm_pieces_close(pieces);
    return going ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_dcr_fold(PyObject *Py_UNUSED(module), PyObject *take)
{
    jm_results_t *results = NULL;
    const jm_bytes_t *result;
    bool going = NATIVE_RUN(jm_results_open(&results));

    while (going && (going = NATIVE_RUN(jm_results_next(results, JM_FOREVER, &result))) && result) {
        PyObject *returned =
            PyObject_CallFunction(take, "y#", result->data, (Py_ssize_t)result->size);

        going = returned;
        Py_XDECREF(returned);
    }
    jm_results_close(results);
    return going ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef dcr_methods[] = {
    {"dcr_submit", py_dcr_submit, METH_VARARGS, NULL},
    {"dcr_wait", py_dcr_wait, METH_VARARGS, NULL},
    {"dcr_decomposes", py_dcr_decomposes, METH_NOARGS, NULL},
    {"dcr_feed", py_dcr_feed, METH_O, NULL},
    {"dcr_fold", py_dcr_fold, METH_O, NULL},
    {0},
};
