/* Whether the user's modules still hold the very objects that they did. It is asked at each call
 * that an Executor takes, and Python would need ten times as long. */
#include "client/python/native/native.h"

typedef struct {
    PyObject *list;
    Py_ssize_t count; /* of those visited */
    bool fills;       /* the list is added to, and not compared with */
} visit_t;

static bool object_visit(visit_t *self, PyObject *object)
{
    if (self->fills)
        return PyList_Append(self->list, object) == 0;
    return self->count < PyList_Size(self->list) &&
           PyList_GetItem(self->list, self->count++) == object;
}

/* Takes the reference. */
static bool new_object_visit(visit_t *self, PyObject *object)
{
    bool going = object && object_visit(self, object);

    Py_XDECREF(object);
    return going;
}

static bool holder_visit(visit_t *self, PyObject *holder, PyObject *code_name)
{
    PyObject *key, *value;
    bool going = true;

    if (PyDict_CheckExact(holder)) {
        for (Py_ssize_t at = 0; going && PyDict_Next(holder, &at, &key, &value);)
            going = object_visit(self, key) && object_visit(self, value);
        return going;
    }
    if (PyCallable_Check(holder))
        return new_object_visit(self, PyObject_GetAttr(holder, code_name));

    PyObject *items = PyObject_GetIter(holder);

    while (going && items && (value = PyIter_Next(items)))
        going = new_object_visit(self, value);
    Py_XDECREF(items);
    return going && !PyErr_Occurred();
}

static bool holders_visit(visit_t *self, PyObject *holders)
{
    PyObject *code_name = PyUnicode_InternFromString("__code__");
    bool going = code_name;

    for (Py_ssize_t i = 0; going && i < PyList_Size(holders); i++)
        going = holder_visit(self, PyList_GetItem(holders, i), code_name);
    Py_XDECREF(code_name);
    return going;
}

/* A dictionary's keys and values, a function's code, or anything else's items. */
static PyObject *py_contents(PyObject *Py_UNUSED(module), PyObject *holders)
{
    visit_t visit = {PyList_New(0), .fills = true};

    if (visit.list && (!holders_visit(&visit, holders) || PyErr_Occurred()))
        Py_CLEAR(visit.list);
    return visit.list;
}

static PyObject *py_has_contents(PyObject *Py_UNUSED(module), PyObject *args)
{
    visit_t visit = {0};
    PyObject *holders;

    if (!PyArg_ParseTuple(args, "O!O!", &PyList_Type, &holders, &PyList_Type, &visit.list))
        return NULL;

    bool same = holders_visit(&visit, holders) && visit.count == PyList_Size(visit.list);

    return PyErr_Occurred() ? NULL : PyBool_FromLong(same);
}

PyMethodDef contents_methods[] = {
    {"contents", py_contents, METH_O, NULL},
    {"has_contents", py_has_contents, METH_VARARGS, NULL},
    {0},
};
