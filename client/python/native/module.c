/* The module itself, errors, and the calls on a whole cluster or job. */
#include "client/python/native/native.h"

#include <stdlib.h>
#include <string.h>

#define CLUSTER "jmcluster.cluster"

/* Set while this thread is inside NATIVE_RUN. */
static _Thread_local PyThreadState *away;

void native_leave(void)
{
    away = PyEval_SaveThread();
}

static void native_enter(void)
{
    PyThreadState *state = away;

    away = NULL;
    PyEval_RestoreThread(state);
}

bool native_return(jm_status_t status)
{
    native_enter();
    return native_check(status);
}

static PyObject *text_decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

bool native_check(jm_status_t status)
{
    if (PyErr_Occurred()) /* from a signal's handler */
        return false;
    if (status == JM_OK)
        return true;

    PyObject *arguments = Py_BuildValue("isN", status, jm_error_cause(), text_decode(jm_error()));
    PyObject *errors = arguments ? PyImport_ImportModule("jmcluster.errors") : NULL;
    PyObject *error = errors ? PyObject_CallMethod(errors, "from_status", "O", arguments) : NULL;

    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(arguments);
    return false;
}

static bool on_interruption_check(void *context)
{
    (void)context;
    if (!away)
        return false;
    native_enter();

    bool raised = PyErr_Occurred() || PyErr_CheckSignals() != 0;

    native_leave();
    return raised;
}

static void on_notice(void *callable, const char *text)
{
    if (!away)
        return;
    native_enter();
    if (!PyErr_Occurred())
        Py_XDECREF(PyObject_CallFunction(callable, "N", text_decode(text)));
    native_leave();
}

PyObject *native_wrap(void *handle, const char *name, PyCapsule_Destructor release, PyObject *owner)
{
    PyObject *capsule = PyCapsule_New(handle, name, release);

    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(owner));
    return capsule;
}

void native_release_owner(PyObject *capsule)
{
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

int native_cluster(PyObject *capsule, void *jm)
{
    return (*(jm_t **)jm = PyCapsule_GetPointer(capsule, CLUSTER)) != NULL;
}

int native_timeout(PyObject *seconds, void *timeout)
{
    double given = seconds == Py_None ? 0 : PyFloat_AsDouble(seconds);

    *(double *)timeout = seconds == Py_None ? JM_FOREVER : Py_MAX(given, 0);
    return !PyErr_Occurred();
}

bool native_parts_get(PyObject *payload, native_parts_t *parts)
{
    bool several = PyTuple_Check(payload);
    size_t count = several ? (size_t)PyTuple_Size(payload) : 1;

    *parts = (native_parts_t){.views = PyMem_Calloc(count, sizeof *parts->views),
                              .parts = PyMem_Calloc(count, sizeof *parts->parts)};
    if (!parts->views || !parts->parts) {
        PyErr_NoMemory();
        return false;
    }
    for (; parts->count < count; parts->count++) {
        Py_buffer *view = &parts->views[parts->count];
        PyObject *part = several ? PyTuple_GetItem(payload, (Py_ssize_t)parts->count) : payload;

        if (PyObject_GetBuffer(part, view, PyBUF_SIMPLE) != 0)
            return false;
        parts->parts[parts->count] = (jm_bytes_t){view->buf, (size_t)view->len};
    }
    return true;
}

void native_parts_release(native_parts_t *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        PyBuffer_Release(&parts->views[i]);
    PyMem_Free(parts->views);
    PyMem_Free(parts->parts);
    *parts = (native_parts_t){0};
}

static void cluster_release(PyObject *capsule)
{
    jm_disconnect(PyCapsule_GetPointer(capsule, CLUSTER));
    native_release_owner(capsule);
}

jm_hooks_t native_hooks(PyObject *notice)
{
    return (jm_hooks_t){on_interruption_check, on_notice, notice};
}

static PyObject *cluster_wrap(jm_t *jm, PyObject *notice)
{
    jm_hooks_t hooks = native_hooks(notice);

    jm_set_hooks(jm, &hooks);
    return native_wrap(jm, CLUSTER, cluster_release, notice);
}

static PyObject *py_connect(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *profile;
    Py_ssize_t size;
    PyObject *notice;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "z#O", &profile, &size, &notice) ||
        !native_check(jm_connect(profile, 0, &jm)))
        return NULL;
    return cluster_wrap(jm, notice);
}

static PyObject *py_connect_as_task(PyObject *Py_UNUSED(module), PyObject *notice)
{
    jm_job_t job;
    jm_t *jm;

    if (!native_check(jm_connect_as_task(&jm, &job, NULL)))
        return NULL;
    return Py_BuildValue("NK", cluster_wrap(jm, notice), (unsigned long long)job);
}

static PyObject *py_is_personal(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_t *jm;

    return native_cluster(capsule, &jm) ? PyBool_FromLong(jm_is_personal(jm)) : NULL;
}

static PyObject *py_is_job_variable(PyObject *Py_UNUSED(module), PyObject *entry)
{
    const char *text = PyBytes_AsString(entry);

    return text ? PyBool_FromLong(jm_is_job_variable(text)) : NULL;
}

static PyObject *py_find(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text;
    jm_job_t job;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&y", native_cluster, &jm, &text) ||
        !NATIVE_RUN(jm_find(jm, text, &job)))
        return NULL;
    return PyLong_FromUnsignedLongLong(job);
}

static PyObject *py_wait(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    double timeout;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&KO&", native_cluster, &jm, &job, native_timeout, &timeout) ||
        !NATIVE_RUN(jm_wait(jm, job, timeout, NULL)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *py_control(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    uint32_t affected;
    int action;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&Ki", native_cluster, &jm, &job, &action) ||
        !NATIVE_RUN(jm_control(jm, job, (jm_action_t)action, &affected)))
        return NULL;
    return PyLong_FromUnsignedLong(affected);
}

static PyObject *py_cancel_tasks(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    jm_range_t tasks;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&KII", native_cluster, &jm, &job, &tasks.first, &tasks.last) ||
        !NATIVE_RUN(jm_cancel_tasks(jm, job, tasks.first, tasks.last)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *ranges_list(const jm_range_t *ranges, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);

    for (size_t i = 0; list && i < count; i++) {
        PyObject *pair = Py_BuildValue("II", ranges[i].first, ranges[i].last);

        if (!pair || PyList_SetItem(list, (Py_ssize_t)i, pair) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *py_withdraw(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    jm_range_t asked;
    jm_range_t *withdrawn = NULL;
    PyObject *list = NULL;
    size_t count;
    jm_t *jm;

    if (PyArg_ParseTuple(args, "O&KII", native_cluster, &jm, &job, &asked.first, &asked.last) &&
        NATIVE_RUN(jm_withdraw(jm, job, asked.first, asked.last, &withdrawn, &count)))
        list = ranges_list(withdrawn, count);
    free(withdrawn);
    return list;
}

static PyObject *report_take(bool made, char *const *json)
{
    PyObject *text = made ? PyUnicode_FromString(*json) : NULL;

    free(*json);
    return text;
}

static PyObject *py_report_cluster(PyObject *Py_UNUSED(module), PyObject *args)
{
    char *json = NULL;
    jm_t *jm;

    return report_take(PyArg_ParseTuple(args, "O&", native_cluster, &jm) &&
                           NATIVE_RUN(jm_report_cluster(jm, false, &json)),
                       &json);
}

static PyObject *py_report_jobs(PyObject *Py_UNUSED(module), PyObject *args)
{
    char *json = NULL;
    jm_t *jm;

    return report_take(PyArg_ParseTuple(args, "O&", native_cluster, &jm) &&
                           NATIVE_RUN(jm_report_jobs(jm, false, &json)),
                       &json);
}

static PyObject *py_report_usage(PyObject *Py_UNUSED(module), PyObject *args)
{
    char *json = NULL;
    jm_t *jm;

    return report_take(PyArg_ParseTuple(args, "O&", native_cluster, &jm) &&
                           NATIVE_RUN(jm_report_usage(jm, &json)),
                       &json);
}

static PyObject *py_report_job(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    char *json = NULL;
    jm_t *jm;

    return report_take(PyArg_ParseTuple(args, "O&K", native_cluster, &jm, &job) &&
                           NATIVE_RUN(jm_report_job(jm, job, &json)),
                       &json);
}

static PyObject *py_report_task(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    char *json = NULL;
    unsigned task;
    jm_t *jm;

    return report_take(PyArg_ParseTuple(args, "O&KI", native_cluster, &jm, &job, &task) &&
                           NATIVE_RUN(jm_report_task(jm, job, task, &json)),
                       &json);
}

static PyMethodDef cluster_methods[] = {
    {"connect", py_connect, METH_VARARGS, NULL},
    {"connect_as_task", py_connect_as_task, METH_O, NULL},
    {"is_personal", py_is_personal, METH_O, NULL},
    {"is_job_variable", py_is_job_variable, METH_O, NULL},
    {"find", py_find, METH_VARARGS, NULL},
    {"wait", py_wait, METH_VARARGS, NULL},
    {"control", py_control, METH_VARARGS, NULL},
    {"cancel_tasks", py_cancel_tasks, METH_VARARGS, NULL},
    {"withdraw", py_withdraw, METH_VARARGS, NULL},
    {"report_cluster", py_report_cluster, METH_VARARGS, NULL},
    {"report_jobs", py_report_jobs, METH_VARARGS, NULL},
    {"report_usage", py_report_usage, METH_VARARGS, NULL},
    {"report_job", py_report_job, METH_VARARGS, NULL},
    {"report_task", py_report_task, METH_VARARGS, NULL},
    {0},
};

static int module_fill(PyObject *module)
{
    static const struct {
        const char *name;
        long value;
    } constants[] = {
        {"INVALID", JM_INVALID},
        {"TIMEOUT", JM_TIMEOUT},
        {"CANCEL", JM_CANCEL},
        {"DESTROY", JM_DESTROY},
        {"DELIVERED", JM_DELIVERED},
        {"HOLD", JM_HOLD},
        {"KEEP", JM_KEEP},
        {"RELEASE", JM_RELEASE},
        {"RETRY", JM_RETRY},
        {"FEED_OPEN", JM_FEED_OPEN},
        {"FEED_EPHEMERAL", JM_FEED_EPHEMERAL},
        {"AS_COMPLETED", JM_AS_COMPLETED},
        {"ALL_TASKS", JM_ALL_TASKS},
        {"STDOUT", JM_STDOUT},
        {"STDERR", JM_STDERR},
        {"VALUE", JM_VALUE},
        {"RUNNER_DONE", JM_RUNNER_DONE},
        {"RUNNER_JOB_START", JM_RUNNER_JOB_START},
        {"RUNNER_TASK", JM_RUNNER_TASK},
        {"ANSWER_VALUE", JM_ANSWER_VALUE},
        {"ANSWER_ERROR", JM_ANSWER_ERROR},
        {"ANSWER_UNFIT", JM_ANSWER_UNFIT},
        {"WITH_OUTPUT", JM_WITH(JM_STDOUT) | JM_WITH(JM_STDERR)},
        {"RAN_ONLY", JM_RAN_ONLY},
        {"FETCH", JM_FETCH},
        {"LAZY", JM_LAZY},
        {"EARLY", JM_EARLY},
        {"FAILED_SO_FAR", JM_SNAPSHOT | JM_ENDED_ONLY | JM_UNSUCCESSFUL},
        {"WITH_VALUE", JM_WITH(JM_VALUE) | JM_WITH(JM_NOTE)},
    };

    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (PyModule_AddIntConstant(module, constants[i].name, constants[i].value) != 0)
            return -1;
    if (PyModule_AddFunctions(module, blob_methods) != 0 ||
        PyModule_AddFunctions(module, contents_methods) != 0 ||
        PyModule_AddFunctions(module, files_methods) != 0 ||
        PyModule_AddFunctions(module, dcr_methods) != 0 ||
        PyModule_AddFunctions(module, feed_methods) != 0 ||
        PyModule_AddFunctions(module, flow_methods) != 0 ||
        PyModule_AddFunctions(module, retry_methods) != 0 ||
        PyModule_AddFunctions(module, mail_methods) != 0 ||
        PyModule_AddFunctions(module, reader_methods) != 0 ||
        PyModule_AddFunctions(module, runner_methods) != 0 ||
        PyModule_AddFunctions(module, watch_methods) != 0)
        return -1;
    return PyModule_AddStringConstant(module, "VERSION", jm_version());
}

PyMODINIT_FUNC PyInit__jm(void);

PyMODINIT_FUNC PyInit__jm(void)
{
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, module_fill}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "jmcluster._jm",
                                     .m_methods = cluster_methods, .m_slots = slots};

    return PyModuleDef_Init(&definition);
}
