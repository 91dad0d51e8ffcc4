/* Reading results. A task that succeeded in silence, as most do, becomes just its value's bytes. */
#include "client/python/native/native.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define READER "jmcluster.reader"
#define HUGE_PAGES_FROM (4 << 20)
#define PICKLE_FRAME_SIZE (64 << 10)
#define PICKLE_PROTO 0x80
#define PICKLE_FRAME 0x95

static void reader_release(PyObject *capsule)
{
    jm_reader_close(PyCapsule_GetPointer(capsule, READER));
    native_release_owner(capsule);
}

static int reader_of(PyObject *capsule, void *reader)
{
    return (*(jm_reader_t **)reader = PyCapsule_GetPointer(capsule, READER)) != NULL;
}

static PyObject *py_reader_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    unsigned long long job;
    jm_reader_t *reader = NULL;
    jm_range_t tasks;
    unsigned flags;
    jm_t *jm;

    if (PyArg_ParseTuple(args, "O&KIII", native_cluster, &jm, &job, &tasks.first, &tasks.last,
                         &flags) &&
        NATIVE_RUN(jm_reader_open(jm, job, tasks.first, tasks.last, flags, &reader)))
        return native_wrap(reader, READER, reader_release, PyTuple_GetItem(args, 0));
    jm_reader_close(reader);
    return NULL;
}

static PyObject *py_reader_only(PyObject *Py_UNUSED(module), PyObject *args)
{
    jm_reader_t *reader;
    const void *tasks;
    Py_ssize_t size;

    if (!PyArg_ParseTuple(args, "O&y#", reader_of, &reader, &tasks, &size) ||
        !native_check(jm_reader_only(reader, tasks, (size_t)size / sizeof(uint32_t))))
        return NULL;
    Py_RETURN_NONE;
}

/* Its bytes, or the size of a stored one. */
static PyObject *stream_object(const jm_task_t *task, jm_stream_t stream)
{
    jm_bytes_t bytes = task->streams[stream];

    if (bytes.size && !bytes.data)
        return PyLong_FromSize_t(bytes.size);
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *task_object(const jm_task_t *task)
{
    if (task->state == JM_TASK_SUCCEEDED && task->streams[JM_VALUE].data &&
        task->streams[JM_STDOUT].size == 0 && task->streams[JM_STDERR].size == 0 &&
        task->streams[JM_FILES].size == 0)
        return stream_object(task, JM_VALUE);
    return Py_BuildValue("IIssyNNNNN", task->task, task->attempts, jm_reason_name(task->reason),
                         jm_reason_text(task->reason, task->code), task->worker,
                         stream_object(task, JM_STDOUT), stream_object(task, JM_STDERR),
                         stream_object(task, JM_VALUE), stream_object(task, JM_NOTE),
                         PyLong_FromSize_t(task->streams[JM_FILES].size));
}

static PyObject *task_number(const jm_task_t *task)
{
    return PyLong_FromUnsignedLong(task->task);
}

static PyObject *list_of(PyObject *(*convert)(const jm_task_t *), const jm_task_t *tasks,
                         size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);

    for (size_t i = 0; list && i < count; i++) {
        PyObject *object = convert(&tasks[i]);

        if (!object || PyList_SetItem(list, (Py_ssize_t)i, object) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *py_reader_next(PyObject *Py_UNUSED(module), PyObject *args)
{
    const jm_task_t *tasks;
    jm_reader_t *reader;
    double timeout;
    size_t count;

    if (!PyArg_ParseTuple(args, "O&d", reader_of, &reader, &timeout) ||
        !NATIVE_RUN(jm_reader_next(reader, timeout, &tasks, &count)))
        return NULL;

    PyObject *numbers = list_of(task_number, tasks, count);

    return numbers ? Py_BuildValue("NN", numbers, list_of(task_object, tasks, count)) : NULL;
}

static PyObject *py_reader_progress(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    jm_reader_t *reader;

    if (!reader_of(capsule, &reader))
        return NULL;

    const jm_progress_t *progress = jm_reader_progress(reader);

    return Py_BuildValue("IIIdy", progress->total, progress->succeeded,
                         progress->failed + progress->cancelled + progress->skipped,
                         progress->time_left, progress->warning);
}

/* Faults cost more than the filling, so there should be few. Both calls are only advice. */
static void buffer_prepare(char *buffer, size_t size)
{
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)buffer % page;

    if (size < skipped + page)
        return;
    madvise(buffer + skipped, (size - skipped) / page * page,
            size >= HUGE_PAGES_FROM ? MADV_HUGEPAGE : MADV_POPULATE_WRITE);
}

/* Not filled. */
static PyObject *buffer_new(Py_ssize_t size)
{
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, size);

    if (bytes)
        buffer_prepare(PyByteArray_AsString(bytes), (size_t)size);
    return bytes;
}

static PyObject *py_new_buffer(PyObject *Py_UNUSED(module), PyObject *args)
{
    Py_ssize_t size;

    return PyArg_ParseTuple(args, "n", &size) ? buffer_new(size) : NULL;
}

static PyObject *py_prepare(PyObject *Py_UNUSED(module), PyObject *buffer)
{
    Py_buffer view;

    if (PyObject_GetBuffer(buffer, &view, PyBUF_WRITABLE) != 0)
        return NULL;
    buffer_prepare(view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

typedef struct {
    jm_t *jm;
    unsigned long long job;
    jm_task_t task;
    jm_stream_t stream;
    Py_ssize_t size;
} where_t;

static bool where_parse(PyObject *args, where_t *where)
{
    unsigned stream;

    /* Only ended tasks are read, whose streams are final, and so may be in a worker's cache. */
    *where = (where_t){.task.state = JM_TASK_SUCCEEDED};
    if (!PyArg_ParseTuple(args, "O&KIIIn", native_cluster, &where->jm, &where->job,
                          &where->task.task, &where->task.attempts, &stream, &where->size))
        return false;
    if (stream >= JM_STREAM_COUNT) {
        PyErr_Format(PyExc_ValueError, "there is no stream %u", stream);
        return false;
    }
    where->stream = (jm_stream_t)stream;
    where->task.streams[stream].size = (size_t)where->size;
    return true;
}

static PyObject *py_read_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    where_t at;
    PyObject *bytes = where_parse(args, &at) ? buffer_new(at.size) : NULL;
    char *buffer = bytes ? PyByteArray_AsString(bytes) : NULL;

    if (bytes && !NATIVE_RUN(jm_read_stream(at.jm, at.job, &at.task, at.stream, buffer)))
        Py_CLEAR(bytes);
    return bytes;
}

static PyObject *py_open_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    where_t at;
    int fd = -1;

    if (where_parse(args, &at) &&
        NATIVE_RUN(jm_open_stream(at.jm, at.job, &at.task, at.stream, &fd)))
        return PyLong_FromLong(fd);
    jm_close_stream(fd);
    return NULL;
}

static PyObject *py_close_stream(PyObject *Py_UNUSED(module), PyObject *args)
{
    int fd;

    if (!PyArg_ParseTuple(args, "i", &fd))
        return NULL;
    jm_close_stream(fd);
    Py_RETURN_NONE;
}

/* Whether it is one large string's own bytes, which pickle writes apart from its frames. */
static bool is_payload(const Py_buffer *view)
{
    const uint8_t *bytes = view->buf;

    return view->len >= PICKLE_FRAME_SIZE && bytes[0] != PICKLE_PROTO && bytes[0] != PICKLE_FRAME;
}

static size_t occurrences(const Py_buffer *view, const char *word, size_t size)
{
    size_t count = 0;

    for (const char *next = view->buf, *end = next + view->len;
         size > 0 && (next = memmem(next, (size_t)(end - next), word, size)); next += size)
        count++;
    return count;
}

/* In the pieces of a pickle. Several times quicker than bytes.count on a large value. */
static PyObject *py_count(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given)
{
    Py_ssize_t pieces = given == 2 ? PyList_Size(args[0]) : -1;
    Py_ssize_t words = pieces < 0 ? -1 : PyTuple_Size(args[1]);
    size_t count = 0;

    if (words < 0)
        return PyErr_Format(PyExc_TypeError, "count takes a list of bytes, and a tuple of words");
    for (Py_ssize_t i = 0; i < pieces && !PyErr_Occurred(); i++) {
        Py_buffer view;
        Py_ssize_t size;
        char *word;

        if (PyObject_GetBuffer(PyList_GetItem(args[0], i), &view, PyBUF_SIMPLE) != 0)
            return NULL;
        for (Py_ssize_t j = 0; j < words && !is_payload(&view); j++)
            if (PyBytes_AsStringAndSize(PyTuple_GetItem(args[1], j), &word, &size) == 0)
                count += occurrences(&view, word, (size_t)size);
        PyBuffer_Release(&view);
    }
    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(count);
}

PyMethodDef reader_methods[] = {
    {"count", (PyCFunction)(void (*)(void))py_count, METH_FASTCALL, NULL},
    {"reader_open", py_reader_open, METH_VARARGS, NULL},
    {"reader_only", py_reader_only, METH_VARARGS, NULL},
    {"reader_next", py_reader_next, METH_VARARGS, NULL},
    {"reader_progress", py_reader_progress, METH_O, NULL},
    {"read_stream", py_read_stream, METH_VARARGS, NULL},
    {"open_stream", py_open_stream, METH_VARARGS, NULL},
    {"close_stream", py_close_stream, METH_VARARGS, NULL},
    {"prepare", py_prepare, METH_O, NULL},
    {"new_buffer", py_new_buffer, METH_VARARGS, NULL},
    {0},
};
