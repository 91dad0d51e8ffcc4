/* Flows. */
#include "client/python/native/native.h"

#define FLOW "jmcluster.flow"

static void flow_release(PyObject *capsule)
{
    jm_flow_close(PyCapsule_GetPointer(capsule, FLOW));
    native_release_owner(capsule);
}

static int flow_from(PyObject *capsule, void *flow)
{
    return (*(jm_flow_t **)flow = PyCapsule_GetPointer(capsule, FLOW)) != NULL;
}

static PyObject *py_flow_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_flow_t *flow = NULL;
    const char *path;
    PyObject *notice;

    if (!PyArg_ParseTuple(args, "yO", &path, &notice))
        return NULL;

    jm_hooks_t hooks = native_hooks(notice);
    PyObject *capsule = NATIVE_RUN(jm_flow_open(path, &hooks, &flow))
                            ? native_wrap(flow, FLOW, flow_release, Py_None)
                            : NULL;

    if (!capsule)
        jm_flow_close(flow);
    return capsule;
}

static PyObject *py_flow_submit(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_flow_t *flow;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&O&", native_cluster, &jm, flow_from, &flow) ||
        !NATIVE_RUN(jm_flow_submit(jm, flow)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *py_flow_describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_flow_t *flow;
    PyObject *steps = flow_from(capsule, &flow) ? PyDict_New() : NULL;
    const jm_step_t *step;

    for (size_t i = 0; steps && (step = jm_flow_step(flow, i)); i++) {
        PyObject *job = PyLong_FromUnsignedLongLong(step->job);

        if (!job || PyDict_SetItemString(steps, step->name, job) != 0)
            Py_CLEAR(steps);
        Py_XDECREF(job);
    }
    return steps ? Py_BuildValue("yN", jm_flow_group(flow), steps) : NULL;
}

static PyObject *py_flow_cancel(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *jobs;
    Py_ssize_t size;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&y#", native_cluster, &jm, &jobs, &size) ||
        !NATIVE_RUN(jm_flow_cancel(jm, (const void *)jobs, (size_t)size / sizeof(jm_job_t))))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef flow_methods[] = {
    {"flow_open", py_flow_open, METH_VARARGS, NULL},
    {"flow_submit", py_flow_submit, METH_VARARGS, NULL},
    {"flow_describe", py_flow_describe, METH_O, NULL},
    {"flow_cancel", py_flow_cancel, METH_VARARGS, NULL},
    {0},
};
