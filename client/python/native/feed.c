/* Making a function job, and adding its items. */
#include "client/python/native/native.h"

#define FEED "jmcluster.feed"
#define ARGUMENTS_LIMIT 32

static bool spec_set_options(jm_spec_t *spec, PyObject *options)
{
    for (Py_ssize_t i = 0; i < PyList_Size(options); i++) {
        const char *name;
        const char *value;

        if (!PyArg_ParseTuple(PyList_GetItem(options, i), "sy", &name, &value) ||
            !native_check(jm_spec_set(spec, name, value)))
            return false;
    }
    return true;
}

static bool spec_set_runner(jm_spec_t *spec, PyObject *words)
{
    const char *argv[ARGUMENTS_LIMIT + 1] = {0};

    if (PyList_Size(words) > ARGUMENTS_LIMIT) {
        PyErr_SetString(PyExc_ValueError, "the runner's command is too long");
        return false;
    }
    for (Py_ssize_t i = 0; i < PyList_Size(words); i++)
        if (!PyArg_Parse(PyList_GetItem(words, i), "y", &argv[i]))
            return false;
    return native_check(jm_spec_runner(spec, argv));
}

static PyObject *py_check_options(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_spec_t *spec = jm_spec_new();
    PyObject *options;
    bool valid =
        PyArg_ParseTuple(args, "O!", &PyList_Type, &options) && spec_set_options(spec, options);

    jm_spec_free(spec);
    return valid ? Py_NewRef(Py_None) : NULL;
}

static void feed_release(PyObject *capsule)
{
    jm_feed_close(PyCapsule_GetPointer(capsule, FEED));
    native_release_owner(capsule);
}

static int feed_of(PyObject *capsule, void *feed)
{
    return (*(jm_feed_t **)feed = PyCapsule_GetPointer(capsule, FEED)) != NULL;
}

static PyObject *py_feed_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *options;
    PyObject *runner;
    const char *data;
    Py_ssize_t size;
    unsigned flags;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&O!O!y#I", native_cluster, &jm, &PyList_Type, &options,
                          &PyList_Type, &runner, &data, &size, &flags))
        return NULL;

    jm_spec_t *spec = jm_spec_new();
    jm_feed_t *feed = NULL;

    jm_spec_job_data(spec, data, (size_t)size);

    bool opened = spec_set_options(spec, options) && spec_set_runner(spec, runner) &&
                  NATIVE_RUN(jm_feed_open(jm, spec, flags, &feed));

    jm_spec_free(spec);
    if (!opened) {
        jm_feed_close(feed);
        return NULL;
    }
    return Py_BuildValue("NK", native_wrap(feed, FEED, feed_release, PyTuple_GetItem(args, 0)),
                         (unsigned long long)jm_feed_job(feed));
}

static bool add_in_parts(jm_feed_t *feed, PyObject *payload)
{
    native_parts_t parts;
    bool added = native_parts_get(payload, &parts) &&
                 NATIVE_RUN(jm_feed_add_parts(feed, parts.parts, parts.count));

    native_parts_release(&parts);
    return added;
}

/* Each run of plain bytes is one call, since to get the interpreter's lock back can take long. */
static bool add_all(jm_feed_t *feed, PyObject *payloads, jm_bytes_t *run)
{
    size_t count = 0;

    for (Py_ssize_t i = 0; i < PyTuple_Size(payloads); i++) {
        PyObject *payload = PyTuple_GetItem(payloads, i);

        if (PyBytes_Check(payload)) {
            run[count++] = (jm_bytes_t){PyBytes_AsString(payload), (size_t)PyBytes_Size(payload)};
            continue;
        }
        if (!NATIVE_RUN(jm_feed_add(feed, run, count)) || !add_in_parts(feed, payload))
            return false;
        count = 0;
    }
    return NATIVE_RUN(jm_feed_add(feed, run, count));
}

static PyObject *py_feed_add(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *payloads;
    jm_feed_t *feed;

    if (!PyArg_ParseTuple(args, "O&O!", feed_of, &feed, &PyTuple_Type, &payloads))
        return NULL;

    jm_bytes_t *run = PyMem_Calloc((size_t)PyTuple_Size(payloads), sizeof *run);

    if (!run)
        return PyErr_NoMemory();

    bool added = add_all(feed, payloads, run);

    PyMem_Free(run);
    return added ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_feed_count(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_feed_t *feed;

    return feed_of(capsule, &feed) ? PyLong_FromUnsignedLong(jm_feed_count(feed)) : NULL;
}

static PyObject *py_feed_flush(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_feed_t *feed;

    return feed_of(capsule, &feed) && NATIVE_RUN(jm_feed_flush(feed)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_feed_finish(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_feed_t *feed;

    return feed_of(capsule, &feed) && NATIVE_RUN(jm_feed_finish(feed)) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef feed_methods[] = {
    {"check_options", py_check_options, METH_VARARGS, NULL},
    {"feed_open", py_feed_open, METH_VARARGS, NULL},
    {"feed_add", py_feed_add, METH_VARARGS, NULL},
    {"feed_count", py_feed_count, METH_O, NULL},
    {"feed_flush", py_feed_flush, METH_O, NULL},
    {"feed_finish", py_feed_finish, METH_O, NULL},
    {0},
};
