/* Whether the user's modules still hold the very objects that they did. It is asked at each call
 * that an Executor takes, and Python would need ten times as long. */
#include "client/python/native/native.h"

#include <string.h>

#define FIELDS_LIMIT 160

/* One holder as it was. */
typedef struct {
    size_t fields_size;
    Py_ssize_t first, end; /* of its objects, in the list of all */
    char fields[FIELDS_LIMIT];
} seen_t;

typedef struct {
    PyObject *list; /* to add each object to, unless it... */
    bool compares;  /* ...with these */
    Py_ssize_t next, end;
} visit_t;

/* Not 0 ends the visit. */
static int object_visit(PyObject *object, void *context)
{
    visit_t *self = context;

    if (!self->compares)
        return PyList_Append(self->list, object);
    return self->next == self->end || PyList_GetItem(self->list, self->next++) != object;
}

/* The garbage collector's traversal is the quickest, but it leaves out a dictionary's names. */
static bool holder_visit(visit_t *self, PyObject *holder)
{
    PyObject *key, *value;

    if (!PyDict_CheckExact(holder)) {
        traverseproc traverse = (traverseproc)PyType_GetSlot(Py_TYPE(holder), Py_tp_traverse);

        return !traverse || traverse(holder, object_visit, self) == 0;
    }
    for (Py_ssize_t at = 0; PyDict_Next(holder, &at, &key, &value);)
        if (object_visit(key, self) != 0 || object_visit(value, self) != 0)
            return false;
    return true;
}

/* How many of its own bytes, after the usual head, are sure to change if what it holds does. 0 if
 * it keeps that elsewhere. A dictionary has a version among them (PEP 509), until Python 3.13. */
static size_t fields_size(PyObject *holder, PyObject *function_type)
{
    PyObject *type = (PyObject *)Py_TYPE(holder);

    if (type != function_type &&
        !(PyDict_CheckExact(holder) && strverscmp(Py_GetVersion(), "3.13") < 0))
        return 0;

    PyObject *size = PyObject_GetAttrString(type, "__basicsize__");
    size_t whole = size ? PyLong_AsSize_t(size) : 0;

    Py_XDECREF(size);
    return whole > sizeof *holder && whole - sizeof *holder <= FIELDS_LIMIT ? whole - sizeof *holder
                                                                            : 0;
}

static bool seen_fill(seen_t *seen, PyObject *holders, PyObject *function_type, PyObject *kept)
{
    visit_t visit = {.list = kept};

    for (Py_ssize_t i = 0; i < PyList_Size(holders); i++) {
        PyObject *holder = PyList_GetItem(holders, i);

        seen[i] = (seen_t){fields_size(holder, function_type), .first = PyList_Size(kept)};
        memcpy(seen[i].fields, holder + 1, seen[i].fields_size);
        if (!holder_visit(&visit, holder) || PyErr_Occurred())
            return false;
        seen[i].end = PyList_Size(kept);
    }
    return true;
}

/* Of dictionaries, lists, sets and functions: what they hold, which keeps its addresses from being
 * used again, and a seen_t for each. */
static PyObject *py_contents(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *holders, *function_type;

    if (!PyArg_ParseTuple(args, "O!O", &PyList_Type, &holders, &function_type))
        return NULL;

    PyObject *kept = PyList_New(0);
    PyObject *seen =
        PyByteArray_FromStringAndSize(NULL, PyList_Size(holders) * (Py_ssize_t)sizeof(seen_t));

    if (kept && seen &&
        seen_fill((seen_t *)PyByteArray_AsString(seen), holders, function_type, kept))
        return Py_BuildValue("NN", kept, seen);
    Py_XDECREF(kept);
    Py_XDECREF(seen);
    return NULL;
}

static bool is_as_seen(PyObject *holder, seen_t *seen, PyObject *kept)
{
    if (seen->fields_size && memcmp(seen->fields, holder + 1, seen->fields_size) == 0)
        return true;

    visit_t visit = {kept, .compares = true, .next = seen->first, .end = seen->end};

    if (!holder_visit(&visit, holder) || visit.next != visit.end)
        return false;
    memcpy(seen->fields, holder + 1, seen->fields_size);
    return true;
}

static PyObject *py_has_contents(PyObject *Py_UNUSED(module), PyObject *const *args,
                                 Py_ssize_t given)
{
    if (given != 3 || !PyList_Check(args[0]) || !PyList_Check(args[1]) ||
        !PyByteArray_Check(args[2]) ||
        PyByteArray_Size(args[2]) != PyList_Size(args[0]) * (Py_ssize_t)sizeof(seen_t))
        return PyErr_Format(PyExc_TypeError, "has_contents takes holders, and their contents");

    seen_t *seen = (seen_t *)PyByteArray_AsString(args[2]);

    for (Py_ssize_t i = 0, count = PyList_Size(args[0]); i < count; i++)
        if (!is_as_seen(PyList_GetItem(args[0], i), &seen[i], args[1]))
            Py_RETURN_FALSE;
    Py_RETURN_TRUE;
}

PyMethodDef contents_methods[] = {
    {"contents", py_contents, METH_VARARGS, NULL},
    {"has_contents", (PyCFunction)(void (*)(void))py_has_contents, METH_FASTCALL, NULL},
    {0},
};
