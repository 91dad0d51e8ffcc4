/* What neither Octave code nor a MEX file can do: take an object apart, and put one together
 * without its constructor; copy a value; give a list as one output; call a function that another
 * hides. */
#include <octave/oct.h>

#include <octave/cdef-class.h>
#include <octave/cdef-property.h>
#include <octave/cdef-utils.h>
#include <octave/interpreter.h>
#include <octave/ov-class.h>
#include <octave/ov-classdef.h>
#include <octave/parse.h>

using octave::cdef_object;

namespace
{

bool is_stored(octave::cdef_property &property)
{
    for (const char *attribute : {"Constant", "Dependent", "Transient"})
        if (property.get(attribute).bool_value())
            return false;
    return true;
}

octave_scalar_map properties_take(const cdef_object &object)
{
    octave_scalar_map properties;

    for (auto &entry : object.get_class().get_property_map(octave::cdef_class::property_all)) {
        std::string name = entry.second.get_name();

        if (is_stored(entry.second) && object.get(name).is_defined())
            properties.assign(name, object.get(name));
    }
    return properties;
}

/* {class, contents, parents, identity}. The contents are a struct, or for an array of classdef
 * objects a cell. Only an old class has a cell of parents, and only a handle has an identity. */
octave_value_list take(const octave_value &value)
{
    if (value.type_name() == "class")
        return ovl(value.class_name(), value.map_value(), Cell(value.parent_class_names()), 0);
    if (!value.is_classdef_object() || octave::to_cdef(value).is_meta_object())
        error_with_id("jobmanager:cannotTravel",
                      "an object of class %s cannot travel between Octave processes",
                      value.class_name().c_str());

    const cdef_object object = octave::to_cdef(value);

    if (!object.is_array())
        return ovl(value.class_name(), properties_take(object), false,
                   object.is_handle_object() ? double(uintptr_t(object.get_rep())) : 0);

    Array<cdef_object> elements = object.array_value();
    Cell cell(elements.dims());

    for (octave_idx_type i = 0; i < cell.numel(); i++)
        cell(i) = octave::to_ov(elements(i));
    return ovl(value.class_name(), cell, false, 0);
}

/* Of a classdef, with the defaults of its properties. */
octave_value blank(const std::string &name)
{
    octave::cdef_class type = octave::lookup_class(name);
    cdef_object object = type.is_handle_class() ? cdef_object(new octave::handle_cdef_object())
                                                : cdef_object(new octave::value_cdef_object());

    object.set_class(type);
    type.initialize_object(object);
    object.mark_as_constructed();
    return octave::to_ov(object);
}

octave_value fill(const octave_value &value, const octave_scalar_map &properties)
{
    cdef_object object = octave::to_cdef(value);

    for (auto at = properties.begin(); at != properties.end(); at++)
        object.put(properties.key(at), properties.contents(at));
    return value;
}

octave_value join(const std::string &name, const Cell &cell)
{
    Array<cdef_object> elements(cell.dims());

    for (octave_idx_type i = 0; i < cell.numel(); i++)
        elements(i) = octave::to_cdef(cell(i));

    cdef_object array(new octave::cdef_object_array(elements));

    array.set_class(octave::lookup_class(name));
    return octave::to_ov(array);
}

octave_value old_object(octave::interpreter &interpreter, const std::string &name,
                        const octave_map &fields, const string_vector &parents)
{
    interpreter.get_symbol_table().add_to_parent_map(name, parents.std_list());
    return new octave_class(fields, name, parents.std_list());
}

/* NOLINTBEGIN(misc-no-recursion): values nest, as deep as they were allowed to when read. */
octave_value copied(const octave_value &value);

Cell cell_copied(Cell cell)
{
    for (octave_idx_type i = 0; i < cell.numel(); i++)
        cell(i) = copied(cell(i));
    return cell;
}

/* With no array that shares memory with the original. */
octave_value copied(const octave_value &value)
{
    octave_value copy = value;

    if (value.iscell())
        return cell_copied(value.cell_value());
    if (value.isstruct()) {
        octave_map fields = value.map_value();

        for (auto at = fields.begin(); at != fields.end(); at++)
            fields.contents(at) = cell_copied(fields.contents(at));
        return fields;
    }
    /* An assignment makes Octave copy. Complex and sparse arrays were converted already. */
    if (value.is_matrix_type() && value.isreal() && !value.issparse() && !value.isempty())
        copy.assign(octave_value::op_asn_eq, "(", {ovl(1)}, copy.index_op(ovl(1)));
    return copy;
}
/* NOLINTEND(misc-no-recursion) */

/* A cell whose one element stands for all of these. */
octave_value list(const Cell &values)
{
    Cell cell(1, 1);

    cell(0) = octave_value(octave_value_list(values));
    return cell;
}

} // namespace

DEFMETHOD_DLD(__jm_object__, interpreter, args, nargout, "Internal to the package jobmanager.")
{
    std::string command = args.length() > 1 ? args(0).string_value() : "";

    if (command == "take")
        return take(args(1));
    if (command == "call")
        return interpreter.feval(octave::load_fcn_from_file(args(1).string_value()),
                                 args.slice(2, args.length() - 2), nargout);
    if (command == "blank")
        return ovl(blank(args(1).string_value()));
    if (command == "copy")
        return ovl(copied(args(1)));
    if (command == "list")
        return ovl(list(args(1).cell_value()));
    if (command == "fill" && args.length() == 3)
        return ovl(fill(args(1), args(2).scalar_map_value()));
    if (command == "join" && args.length() == 3)
        return ovl(join(args(1).string_value(), args(2).cell_value()));
    if (command == "old" && args.length() == 4)
        return ovl(old_object(interpreter, args(1).string_value(), args(2).map_value(),
                              args(3).isempty() ? string_vector() : args(3).string_vector_value()));
    error("__jm_object__: no such command");
}

/* `autoload` puts these before Octave's own functions, which only works for compiled ones. */
#define FORWARDED(name)                                                                            \
    DEFMETHOD_DLD(name, interpreter, args, nargout,                                                \
                  "Octave's own " #name ", but see help jm__" #name ".")                           \
    {                                                                                              \
        return interpreter.feval("jm__" #name, args, nargout);                                     \
    }

FORWARDED(license)
FORWARDED(pause)
FORWARDED(ver)
FORWARDED(verLessThan)
