/* Bytes that many tasks use: naming them, giving them to a job, and mapping them in a task. */
#include "client/python/native/native.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static XXH128_hash_t parts_fingerprint(const native_parts_t *parts)
{
    XXH3_state_t state;

    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    for (size_t i = 0; i < parts->count; i++)
        XXH3_128bits_update(&state, parts->parts[i].data, parts->parts[i].size);
    return XXH3_128bits_digest(&state);
}

/* Tells one program's own bytes apart, at a tenth of the cost of their name. */
static PyObject *py_fingerprint(PyObject *Py_UNUSED(module), PyObject *payload)
{
    native_parts_t parts = {0};
    XXH128_hash_t hash;
    bool made =
        native_parts_get(payload, &parts) && NATIVE_RUN((hash = parts_fingerprint(&parts), JM_OK));

    native_parts_release(&parts);
    return made ? PyBytes_FromStringAndSize((char *)&hash, sizeof hash) : NULL;
}

static PyObject *py_blob_name(PyObject *Py_UNUSED(module), PyObject *payload)
{
    native_parts_t parts = {0};
    jm_blob_t blob;
    bool made = native_parts_get(payload, &parts) &&
                NATIVE_RUN((blob = jm_blob_name(parts.parts, parts.count), JM_OK));

    native_parts_release(&parts);
    return made ? PyBytes_FromStringAndSize((char *)&blob, sizeof blob) : NULL;
}

int native_blob(PyObject *name, void *blob)
{
    if (!PyBytes_Check(name) || PyBytes_Size(name) != sizeof(jm_blob_t)) {
        PyErr_SetString(PyExc_ValueError, "that is not a blob's name");
        return 0;
    }
    memcpy(blob, PyBytes_AsString(name), sizeof(jm_blob_t));
    return 1;
}

static PyObject *py_blob_link(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job, size;
    jm_blob_t blob;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&KO&K", native_cluster, &jm, &job, native_blob, &blob, &size) ||
        !NATIVE_RUN(jm_blob_link(jm, job, &blob, size)))
        return NULL;
    Py_RETURN_NONE;
}

/* It takes every mapping, whatever it returns. */
static PyObject *views_of(const jm_bytes_t *mappings, size_t count)
{
    PyObject *views = PyList_New((Py_ssize_t)count);

    for (size_t i = 0; i < count; i++) {
        if (!views) {
            jm_unmap(mappings[i]);
            continue;
        }

        PyObject *view = native_mapping(mappings[i]);

        if (!view || PyList_SetItem(views, (Py_ssize_t)i, view) != 0)
            Py_CLEAR(views);
    }
    return views;
}

static PyObject *py_map_blobs(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *names, *views = NULL;

    if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &names))
        return NULL;

    size_t count = (size_t)PyList_Size(names), named = 0;
    jm_stored_t *stored = PyMem_Calloc(count, sizeof *stored);
    jm_bytes_t *mappings = PyMem_Calloc(count, sizeof *mappings);

    if (stored && mappings) {
        while (named < count &&
               native_blob(PyList_GetItem(names, (Py_ssize_t)named), &stored[named].blob))
            named++;
        if (named == count && NATIVE_RUN(jm_map_stored(stored, count, mappings)))
            views = views_of(mappings, count);
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(stored);
    PyMem_Free(mappings);
    return views;
}

static PyObject *py_free_values(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    const void *tasks;
    Py_ssize_t size;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&Ky#", native_cluster, &jm, &job, &tasks, &size) ||
        !NATIVE_RUN(jm_free_values(jm, job, tasks, (size_t)size / sizeof(uint32_t))))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef blob_methods[] = {
    {"fingerprint", py_fingerprint, METH_O, NULL},
    {"blob_name", py_blob_name, METH_O, NULL},
    {"blob_link", py_blob_link, METH_VARARGS, NULL},
    {"map_blobs", py_map_blobs, METH_VARARGS, NULL},
    {"free_values", py_free_values, METH_VARARGS, NULL},
    {0},
};
