/* Making a function job, and adding its items. */
#include "client/python/native/native.h"

#define FEED "jmcluster.feed"
#define ARGUMENTS_LIMIT 32

bool native_spec_set_options(jm_spec_t *spec, PyObject *options)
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
    bool valid = PyArg_ParseTuple(args, "O!", &PyList_Type, &options) &&
                 native_spec_set_options(spec, options);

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

static bool spec_set_runner_inputs(jm_spec_t *spec, PyObject *description)
{
    jm_bytes_t noise[8];
    jm_runner_inputs_t inputs = {.noise = noise};
    PyObject *list;
    Py_ssize_t size;
    int reads_number;
    char *data;

    if (!PyArg_ParseTuple(description, "y#pO!", &data, &size, &reads_number, &PyList_Type, &list))
        return false;
    inputs.job_data = (jm_bytes_t){data, (size_t)size};
    inputs.reads_number = reads_number;
    for (Py_ssize_t i = 0; i < Py_MIN(PyList_Size(list), (Py_ssize_t)Py_ARRAY_LENGTH(noise)); i++) {
        if (PyBytes_AsStringAndSize(PyList_GetItem(list, i), &data, &size) < 0)
            return false;
        noise[inputs.noise_count++] = (jm_bytes_t){data, (size_t)size};
    }
    jm_spec_runner_inputs(spec, &inputs);
    return true;
}

static bool spec_set_code(jm_spec_t *spec, PyObject *files)
{
    for (Py_ssize_t i = 0; i < PyList_Size(files); i++) {
        const char *path, *text;
        Py_ssize_t size;

        if (!PyArg_ParseTuple(PyList_GetItem(files, i), "yy#", &path, &text, &size))
            return false;
        jm_spec_code(spec, path, text, (size_t)size);
    }
    return true;
}

bool native_spec_fill(jm_spec_t *spec, PyObject *description)
{
    PyObject *options;
    PyObject *runner;
    PyObject *code = NULL, *inputs = NULL;
    const char *data, *kind;
    Py_ssize_t size, kind_size;

    if (!PyArg_ParseTuple(description, "O!O!y#y#|O!O!", &PyList_Type, &options, &PyList_Type,
                          &runner, &data, &size, &kind, &kind_size, &PyList_Type, &code,
                          &PyTuple_Type, &inputs) ||
        (code && !spec_set_code(spec, code)) || (inputs && !spec_set_runner_inputs(spec, inputs)))
        return false;
    jm_spec_job_data(spec, data, (size_t)size);
    if (kind_size > 0)
        jm_spec_kind(spec, kind, (size_t)kind_size);
    return native_spec_set_options(spec, options) && spec_set_runner(spec, runner);
}

static PyObject *py_feed_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *description;
    unsigned flags;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&O!I", native_cluster, &jm, &PyTuple_Type, &description, &flags))
        return NULL;

    jm_spec_t *spec = jm_spec_new();
    jm_feed_t *feed = NULL;
    bool opened =
        native_spec_fill(spec, description) && NATIVE_RUN(jm_feed_open(jm, spec, flags, &feed));

    jm_spec_free(spec);
    if (!opened) {
        jm_feed_close(feed);
        return NULL;
    }
    return Py_BuildValue("NK", native_wrap(feed, FEED, feed_release, PyTuple_GetItem(args, 0)),
                         (unsigned long long)jm_feed_job(feed));
}

static PyObject *py_feed_join(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_feed_t *feed = NULL;
    jm_t *jm;

    if (PyArg_ParseTuple(args, "O&", native_cluster, &jm) &&
        NATIVE_RUN(jm_feed_join(jm, 0, 0, &feed)))
        return native_wrap(feed, FEED, feed_release, PyTuple_GetItem(args, 0));
    jm_feed_close(feed);
    return NULL;
}

/* A task that can be added without the interpreter's lock. Its parents are an array of uint32_t. */
typedef struct {
    jm_bytes_t item, parents;
    native_parts_t parts; /* in place of the item */
} addition_t;

static jm_bytes_t bytes_of(PyObject *bytes)
{
    return (jm_bytes_t){PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
}

/* A payload, or a list of one and its parents. */
static bool addition_read(PyObject *item, addition_t *addition)
{
    if (PyList_Check(item)) {
        PyObject *parents = PyList_GetItem(item, 1);

        if (!parents || !(addition->parents = bytes_of(parents)).data)
            return false;
        item = PyList_GetItem(item, 0);
    }
    if (!PyBytes_Check(item))
        return native_parts_get(item, &addition->parts);
    addition->item = bytes_of(item);
    return true;
}

static jm_status_t additions_add(jm_feed_t *feed, const addition_t *additions, size_t count)
{
    jm_status_t status = JM_OK;

    for (const addition_t *next = additions; status == JM_OK && next < additions + count; next++) {
        if (next->parents.size)
            status = jm_feed_after(feed, next->parents.data, next->parents.size / sizeof(uint32_t));
        if (status == JM_OK)
            status = next->item.data
                         ? jm_feed_add(feed, &next->item, 1)
                         : jm_feed_add_parts(feed, next->parts.parts, next->parts.count);
    }
    return status;
}

/* All in one call, since to get the interpreter's lock back can take long. */
static PyObject *py_feed_add(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *items;
    jm_feed_t *feed;

    if (!PyArg_ParseTuple(args, "O&O!", feed_of, &feed, &PyTuple_Type, &items))
        return NULL;

    size_t count = (size_t)PyTuple_Size(items);
    addition_t *additions = PyMem_Calloc(count, sizeof *additions);
    bool added = true;

    if (!additions)
        return PyErr_NoMemory();
    for (size_t i = 0; added && i < count; i++)
        added = addition_read(PyTuple_GetItem(items, (Py_ssize_t)i), &additions[i]);
    added = added && NATIVE_RUN(additions_add(feed, additions, count));
    for (size_t i = 0; i < count; i++)
        native_parts_release(&additions[i].parts);
    PyMem_Free(additions);
    return added ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_feed_add_blob(PyObject *Py_UNUSED(module), PyObject *args)
{
    native_parts_t parts = {0};
    PyObject *payload;
    jm_feed_t *feed;
    jm_blob_t blob;
    bool added = PyArg_ParseTuple(args, "O&O&O", feed_of, &feed, native_blob, &blob, &payload) &&
                 native_parts_get(payload, &parts) &&
                 NATIVE_RUN(jm_feed_add_blob(feed, &blob, parts.parts, parts.count));

    native_parts_release(&parts);
    return added ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_feed_count(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_feed_t *feed;

    return feed_of(capsule, &feed) ? PyLong_FromUnsignedLong(jm_feed_count(feed)) : NULL;
}

static PyObject *py_feed_push(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_feed_t *feed;

    return feed_of(capsule, &feed) ? PyBool_FromLong(jm_feed_push(feed)) : NULL;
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

static PyObject *py_abandon(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&K", native_cluster, &jm, &job) ||
        !NATIVE_RUN((jm_abandon(jm, job), JM_OK)))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef feed_methods[] = {
    {"check_options", py_check_options, METH_VARARGS, NULL},
    {"feed_open", py_feed_open, METH_VARARGS, NULL},
    {"feed_join", py_feed_join, METH_VARARGS, NULL},
    {"feed_add", py_feed_add, METH_VARARGS, NULL},
    {"feed_add_blob", py_feed_add_blob, METH_VARARGS, NULL},
    {"feed_count", py_feed_count, METH_O, NULL},
    {"feed_push", py_feed_push, METH_O, NULL},
    {"feed_flush", py_feed_flush, METH_O, NULL},
    {"feed_finish", py_feed_finish, METH_O, NULL},
    {"abandon", py_abandon, METH_VARARGS, NULL},
    {0},
};
