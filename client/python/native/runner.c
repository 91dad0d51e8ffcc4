/* The worker's end: this process as a task runner. It has one, for its whole life. */
#include "client/python/native/native.h"

#define INPUTS_AT_ONCE 1024

static jm_runner_t *runner;
static const jm_call_t *call;
static size_t next_input;

/* Its bytes, or the path of its file: Python maps that itself, so that a value can outlive its
 * task. */
static PyObject *data_object(jm_bytes_t bytes, const char *file)
{
    return file ? PyUnicode_DecodeFSDefault(file)
                : PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

static bool runner_open(void)
{
    if (!native_check(jm_runner_open(&runner)))
        return false;
    jm_runner_dedicate(runner);
    return true;
}

static PyObject *py_runner_next(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    jm_runner_event_t event;

    if ((!runner && !runner_open()) || !NATIVE_RUN(jm_runner_next(runner, &event, &call)))
        return NULL;
    return Py_BuildValue("iN", event,
                         event == JM_RUNNER_JOB_START
                             ? data_object(call->job_data, call->job_data_file)
                             : data_object(call->item, call->item_file));
}

static PyObject *py_runner_answer(PyObject *Py_UNUSED(module), PyObject *args)
{
    native_parts_t parts = {0};
    const char *note = NULL;
    PyObject *payload;
    int answer;

    if (!runner)
        return PyErr_Format(PyExc_RuntimeError, "this process is not a runner");

    bool sent =
        PyArg_ParseTuple(args, "iO|y", &answer, &payload, &note) &&
        native_parts_get(payload, &parts) &&
        native_check(jm_runner_answer(runner, (jm_answer_t)answer, parts.parts, parts.count, note));

    native_parts_release(&parts);
    return sent ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_runner_keep(PyObject *Py_UNUSED(module), PyObject *what)
{
    if (!runner)
        return PyErr_Format(PyExc_RuntimeError, "this process is not a runner");
    if (PyBytes_Check(what))
        jm_runner_keep_variable(runner, PyBytes_AsString(what));
    else
        jm_runner_keep_child(runner, (int)PyLong_AsLong(what));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *py_runner_retire(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    if (!runner)
        return PyErr_Format(PyExc_RuntimeError, "this process is not a runner");
    jm_runner_retire(runner);
    Py_RETURN_NONE;
}

static PyObject *py_runner_task(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    if (!call || !call->task)
        Py_RETURN_NONE;
    return Py_BuildValue("KIIIII", (unsigned long long)call->job, call->task, call->attempt,
                         call->seed, call->rank, call->size);
}

static PyObject *input_object(size_t index)
{
    const jm_input_t *input = &call->inputs[index];
    jm_bytes_t mapping;

    if (input->elsewhere)
        Py_RETURN_NONE;
    if (!native_check(jm_runner_take_input(runner, index, &mapping)))
        return NULL;
    return mapping.data ? native_mapping(mapping) : data_object(input->value, NULL);
}

/* Inputs are asked for in the order that they were named, so the search goes on where it was. */
static PyObject *py_runner_input(PyObject *Py_UNUSED(module), PyObject *number)
{
    unsigned long task = PyLong_AsUnsignedLong(number);

    for (size_t tried = 0; call && tried < call->input_count; tried++) {
        size_t index = next_input++ % call->input_count;

        if (call->inputs[index].task == task)
            return input_object(index);
    }
    return PyErr_Format(PyExc_LookupError, "this task did not wait for task %S", number);
}

/* The input that was last asked for, and those after it that did not come along either. */
static PyObject *py_runner_inputs_elsewhere(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    uint32_t tasks[INPUTS_AT_ONCE];
    size_t total = call ? call->input_count : 0, count = 0;

    for (size_t i = total ? (next_input - 1) % total : 0; i < total && count < INPUTS_AT_ONCE; i++)
        if (call->inputs[i].elsewhere)
            tasks[count++] = call->inputs[i].task;
    return PyBytes_FromStringAndSize((char *)tasks, (Py_ssize_t)(count * sizeof *tasks));
}

PyMethodDef runner_methods[] = {
    {"runner_next", py_runner_next, METH_NOARGS, NULL},
    {"runner_answer", py_runner_answer, METH_VARARGS, NULL},
    {"runner_input", py_runner_input, METH_O, NULL},
    {"runner_inputs_elsewhere", py_runner_inputs_elsewhere, METH_NOARGS, NULL},
    {"runner_keep", py_runner_keep, METH_O, NULL},
    {"runner_retire", py_runner_retire, METH_NOARGS, NULL},
    {"runner_task", py_runner_task, METH_NOARGS, NULL},
    {0},
};
