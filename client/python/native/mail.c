/* Messages. Each call leaves the manager's mark where it belongs, so there is nothing to close. */
#include "client/python/native/native.h"

static PyObject *py_send(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job, tag;
    const char *group, *data;
    Py_ssize_t group_size, size;
    unsigned task;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&Kz#IKy#", native_cluster, &jm, &job, &group, &group_size, &task,
                          &tag, &data, &size))
        return NULL;

    jm_message_t message = {.to_task = task, .tag = tag, .data = {data, (size_t)size}};

    return NATIVE_RUN(jm_send(jm, job, group, &message, 1)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *message_object(const jm_message_t *message)
{
    if (!message)
        Py_RETURN_NONE;
    return Py_BuildValue(
        "NKKI", PyBytes_FromStringAndSize(message->data.data, (Py_ssize_t)message->data.size),
        (unsigned long long)message->tag, (unsigned long long)message->from_job,
        message->from_task);
}

static PyObject *py_receive(PyObject *Py_UNUSED(module), PyObject *args)
{
    const jm_message_t *message;
    jm_mailbox_t *mailbox = NULL;
    unsigned long long job;
    PyObject *object = NULL;
    double timeout;
    int takes;
    jm_t *jm;

    if (!PyArg_ParseTuple(args, "O&KO&p", native_cluster, &jm, &job, native_timeout, &timeout,
                          &takes))
        return NULL;
    if (NATIVE_RUN(jm_mailbox_open(jm, job, &mailbox)) &&
        NATIVE_RUN(jm_probe(mailbox, timeout, &message)))
        object = message_object(message);

    /* Only one that Python has for sure is marked as received. */
    if (object && takes && message)
        jm_receive(mailbox, 0, &message);
    if (!NATIVE_RUN(jm_mailbox_close(mailbox)))
        Py_CLEAR(object);
    return object;
}

PyMethodDef mail_methods[] = {
    {"send", py_send, METH_VARARGS, NULL},
    {"receive", py_receive, METH_VARARGS, NULL},
    {0},
};
