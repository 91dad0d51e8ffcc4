/* Whether the user's modules still hold the very objects that they did. It is asked at each call
 * that an Executor takes, and Python would need ten times as long. */
#include "client/python/native/native.h"

#include <string.h>

typedef struct {
    PyObject *list;         /* to add each object to, or else NULL... */
    const char *next, *end; /* ...and their addresses to compare with */
} visit_t;

/* Not 0 ends the visit. */
static int object_visit(PyObject *object, void *context)
{
    visit_t *self = context;

    if (self->list)
        return PyList_Append(self->list, object);
    if (self->next == self->end || memcmp(self->next, (void *)&object, sizeof(void *)) != 0)
        return 1;
    self->next += sizeof(void *);
    return 0;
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

static bool holders_visit(visit_t *self, PyObject *holders)
{
    for (Py_ssize_t i = 0, count = PyList_Size(holders); i < count; i++)
        if (!holder_visit(self, PyList_GetItem(holders, i)))
            return false;
    return true;
}

/* Of dictionaries, lists, sets and functions. The list keeps the addresses from being used again.
 */
static PyObject *py_contents(PyObject *Py_UNUSED(module), PyObject *holders)
{
    visit_t visit = {.list = PyList_New(0)};
    PyObject *addresses = NULL;

    if (visit.list && holders_visit(&visit, holders) && !PyErr_Occurred())
        addresses =
            PyBytes_FromStringAndSize(NULL, PyList_Size(visit.list) * (Py_ssize_t)sizeof(void *));
    for (Py_ssize_t i = 0; addresses && i < PyList_Size(visit.list); i++) {
        const void *address = PyList_GetItem(visit.list, i);

        memcpy(PyBytes_AsString(addresses) + i * (Py_ssize_t)sizeof address, (void *)&address,
               sizeof address);
    }
    if (addresses)
        return Py_BuildValue("NN", visit.list, addresses);
    Py_XDECREF(visit.list);
    return NULL;
}

static PyObject *py_has_contents(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *holders, *addresses;

    if (!PyArg_ParseTuple(args, "O!S", &PyList_Type, &holders, &addresses))
        return NULL;

    visit_t visit = {.next = PyBytes_AsString(addresses)};

    visit.end = visit.next + PyBytes_Size(addresses);
    return PyBool_FromLong(holders_visit(&visit, holders) && visit.next == visit.end);
}

PyMethodDef contents_methods[] = {
    {"contents", py_contents, METH_O, NULL},
    {"has_contents", py_has_contents, METH_VARARGS, NULL},
    {0},
};
