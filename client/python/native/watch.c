/* Changes to files at home. Nothing here lets go of the interpreter's lock, which can take long to
 * get back. */
#include "client/python/native/native.h"

#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#define CHANGES                                                                                    \
    (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF |   \
     IN_MOVE_SELF)

static PyObject *py_result_job(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    const char *path = PyBytes_AsString(bytes);

    return path ? PyLong_FromUnsignedLongLong(jm_result_job(path)) : NULL;
}

static PyObject *py_watch_open(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyLong_FromLong(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

static PyObject *py_watch_add(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path;
    int fd;

    if (!PyArg_ParseTuple(args, "iy", &fd, &path))
        return NULL;
    return PyBool_FromLong(inotify_add_watch(fd, path, CHANGES) >= 0 || errno == ENOENT);
}

static PyObject *py_watch_take(PyObject *Py_UNUSED(module), PyObject *number)
{
    _Alignas(struct inotify_event) char events[16384];
    long fd = PyLong_AsLong(number);
    bool any = false;

    if (PyErr_Occurred())
        return NULL;
    while (read((int)fd, events, sizeof events) > 0)
        any = true;
    return PyBool_FromLong(any);
}

PyMethodDef watch_methods[] = {
    {"result_job", py_result_job, METH_O, NULL},
    {"watch_open", py_watch_open, METH_NOARGS, NULL},
    {"watch_add", py_watch_add, METH_VARARGS, NULL},
    {"watch_take", py_watch_take, METH_O, NULL},
    {0},
};
