// __jm_tree__: hands parfor and spmd blocks to the package's Octave code, and runs their text.
// Octave has no hook for either, so this replaces virtual methods of its evaluator and lexers.
// That reaches every block, whenever and from wherever it is read.
#include "client/octave/tree/constructors.h"
#include "client/octave/tree/headers.h"
#include "client/octave/tree/text.h"

#include <octave/interpreter.h>
#include <octave/lex.h>
#include <octave/ov-usr-fcn.h>
#include <octave/parse.h>
#include <octave/pt-eval.h>

#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace octave
{
namespace
{

// For all objects of that one's class. Gives the method that was there.
template <typename Class, typename Method, typename Function>
Function *method_replace(const Class &object, Method Class::*method, Function *replacement)
{
    // In the Itanium C++ ABI an object starts with its table of methods, and a pointer to a virtual
    // method starts with its offset there, plus 1 on some processors.
    Function **table;
    uintptr_t offset;

    memcpy(&table, static_cast<const void *>(&object), sizeof table);
    memcpy(&offset, &method, sizeof offset);

    Function **entry = table + offset / sizeof *table;
    size_t into_page = reinterpret_cast<uintptr_t>(entry) % getpagesize();

    if (mprotect(reinterpret_cast<char *>(entry) - into_page, 1, PROT_READ | PROT_WRITE) != 0)
        error("cannot take over parfor and spmd: %s", strerror(errno));
    return std::exchange(*entry, replacement);
}

// No values where the package has left the path.
octave_value_list call(tree_evaluator &evaluator, const char *name, const octave_value_list &inputs,
                       int count)
{
    interpreter &interp = evaluator.get_interpreter();
    octave_value function = interp.get_symbol_table().find_function(name);

    if (!function.is_defined())
        return {};
    return interp.feval(function, inputs, count);
}

bool first_is_true(const octave_value_list &values)
{
    return !values.empty() && values(0).is_true();
}

void variables_assign(tree_evaluator &evaluator, const octave_scalar_map &variables)
{
    for (auto at = variables.begin(); at != variables.end(); at++)
        evaluator.assign(variables.key(at), variables.contents(at));
}

template <typename Names>
octave_scalar_map variables_of(tree_evaluator &evaluator, const Names &names)
{
    octave_scalar_map variables;

    for (const std::string &name : names)
        if (evaluator.is_variable(name))
            variables.assign(name, evaluator.varval(name));
    return variables;
}

// Calls a handler that gives [done, variables to assign].
bool handled(tree_evaluator &evaluator, const char *handler, const octave_value_list &inputs)
{
    octave_value_list outputs = call(evaluator, handler, inputs, 2);

    if (first_is_true(outputs))
        variables_assign(evaluator, outputs(1).scalar_map_value());
    return first_is_true(outputs);
}

octave_value number_or_zero(const octave_value &number)
{
    return number.is_defined() ? number : octave_value(0);
}

// The block, with where it stands, and the variables that it names.
octave_value_list described(tree_evaluator &evaluator, block_text text, int line,
                            const Cell &header)
{
    octave_user_code *code = evaluator.current_user_code();
    octave_scalar_map &block = text.fields;
    std::list<std::string> nested;

    for (const std::string &name : text.names) {
        octave_value function = evaluator.get_current_scope().find_subfunction(name);

        if (function.is_defined() && function.function_value()->is_nested_function())
            nested.push_back(name);
    }
    block.assign("nested", Cell(nested));
    block.assign("header", header);
    block.assign("line", line);
    block.assign("file", code ? code->fcn_file_name() : "");
    block.assign("name", code ? code->name() : "");
    block.assign("class", code ? code->dispatch_class() : "");
    block.assign("nargin", number_or_zero(evaluator.get_auto_fcn_var(stack_frame::NARGIN)));
    block.assign("nargout", number_or_zero(evaluator.get_auto_fcn_var(stack_frame::NARGOUT)));
    return ovl(block, variables_of(evaluator, text.names));
}

bool parfor_handled(tree_evaluator &evaluator, tree_simple_for_command &loop)
{
    if (!loop.in_parallel() || !loop.left_hand_side()->is_identifier() ||
        !first_is_true(call(evaluator, "jm__parfor_wanted", ovl(), 1)))
        return false;

    tree_expression *most = loop.maxproc_expr();
    Cell header = ovl(loop.left_hand_side()->name(), most ? most->evaluate(evaluator) : Matrix());
    octave_value_list inputs =
        described(evaluator, block_write(loop.body(), nullptr), loop.line(), header);
    octave_value plan = call(evaluator, "jm__parfor_plan", inputs, 1)(0);

    return !plan.isempty() &&
           handled(evaluator, "jm__parfor", ovl(plan, loop.control_expr()->evaluate(evaluator)));
}

void (*octaves_for)(tree_evaluator *, tree_simple_for_command &);
void (*octaves_spmd)(tree_evaluator *, tree_spmd_command &);
template <typename Lexer> int (*octaves_fill)(Lexer *, char *, unsigned);

// In a loop over drange, a lab indexes its own part of a codistributed array.
bool drange_handled(tree_evaluator &evaluator, tree_simple_for_command &loop)
{
    if (!loop.control_expr()->is_index_expression() || loop.control_expr()->name() != "drange")
        return false;

    octave_value_list before = call(evaluator, "jm__labs", ovl("in_drange"), 1);
    unwind_action leave([&] { call(evaluator, "jm__labs", ovl("in_drange").append(before), 0); });

    call(evaluator, "jm__labs", ovl("in_drange", true), 0);
    octaves_for(&evaluator, loop);
    return true;
}

void for_visit(tree_evaluator *evaluator, tree_simple_for_command &loop)
{
    if (!parfor_handled(*evaluator, loop) && !drange_handled(*evaluator, loop))
        octaves_for(evaluator, loop);
}

void spmd_visit(tree_evaluator *evaluator, tree_spmd_command &block)
{
    tree_statement *header = spmd_header(block);
    octave_value values =
        header ? header->expression()->evaluate(*evaluator) : octave_value(Cell());
    Cell list = values.iscell() ? values.cell_value() : Cell(values);

    if (!handled(*evaluator, "jm__spmd",
                 described(*evaluator, block_write(block.body(), header), block.line(), list)))
        octaves_spmd(evaluator, block);
}

template <typename Lexer> int buffer_fill(Lexer *lexer, char *buffer, unsigned room)
{
    int size = octaves_fill<Lexer>(lexer, buffer, room);
    std::string code = headers_rewrite(std::string(buffer, std::max(size, 0)));

    return code.empty() || code.size() > room ? size : static_cast<int>(code.copy(buffer, room));
}

void hooks_install(interpreter &interp)
{
    tree_evaluator &evaluator = interp.get_evaluator();

    if (octaves_for)
        return;
    constructors_extend(interp);
    octaves_for = method_replace(evaluator, &tree_evaluator::visit_simple_for_command, for_visit);
    octaves_spmd = method_replace(evaluator, &tree_evaluator::visit_spmd_command, spmd_visit);
    octaves_fill<lexer> =
        method_replace(lexer("", interp), &lexer::fill_flex_buffer, buffer_fill<lexer>);
    octaves_fill<push_lexer> =
        method_replace(push_lexer(interp), &push_lexer::fill_flex_buffer, buffer_fill<push_lexer>);
}

// The first function of a file, which holds its subfunctions.
octave_value owner_find(interpreter &interp, const octave_scalar_map &place,
                        const symbol_scope &scope)
{
    std::string name = place.getfield("owner").string_value();
    std::string type = place.getfield("class").string_value();
    symbol_table &functions = interp.get_symbol_table();
    octave_value found = type.empty() ? octave_value() : functions.find_method(name, type);

    if (found.is_undefined())
        found = functions.find_function(name, scope);
    if (found.is_user_function() &&
        found.function_value()->fcn_file_name() == scope.fcn_file_name())
        return found;
    return load_fcn_from_file(scope.fcn_file_name(), scope.dir_name(), type);
}

// Runs text in an empty function that has the name, file and view of the one that it came from.
octave_scalar_map text_run(interpreter &interp, const octave_scalar_map &place,
                           const std::string &text, const octave_scalar_map &variables,
                           const octave_value &wanted)
{
    tree_evaluator &evaluator = interp.get_evaluator();
    symbol_scope scope(place.getfield("name").string_value());
    auto *function = new octave_user_function(scope);
    octave_value held(function), owner;
    int status;

    scope.cache_fcn_file_name(place.getfield("file").string_value());
    scope.cache_dir_name(place.getfield("folder").string_value());
    function->stash_function_name(scope.name());
    function->stash_fcn_file_name(scope.fcn_file_name());
    function->stash_dispatch_class(place.getfield("class").string_value());
    if (!function->dispatch_class().empty())
        function->mark_as_legacy_method();
    if (!place.getfield("owner").isempty())
        owner = owner_find(interp, place, scope);
    if (owner.is_user_function())
        scope.set_parent(owner.user_function_value()->scope());
    evaluator.push_stack_frame(function);

    unwind_action pop([&evaluator] { evaluator.pop_stack_frame(); });

    evaluator.set_auto_fcn_var(stack_frame::NARGIN, place.getfield("nargin"));
    evaluator.set_auto_fcn_var(stack_frame::NARGOUT, place.getfield("nargout"));
    variables_assign(evaluator, variables);
    evaluator.eval_string(text, false, status, 0);
    return variables_of(evaluator, wanted.iscell()
                                       ? string_vector(wanted.cellstr_value()).std_list()
                                       : evaluator.variable_names());
}

} // namespace
} // namespace octave

DEFMETHOD_DLD(__jm_tree__, interp, inputs, ,
              "__jm_tree__ () takes over parfor and spmd.\n"
              "block = __jm_tree__ (name or handle) describes a function's body.\n"
              "variables = __jm_tree__ (place, text, variables, wanted) runs a block's text.")
{
    interp.mlock();
    octave::hooks_install(interp);
    if (inputs.length() == 1) {
        octave_value found =
            inputs(0).is_string()
                ? interp.get_symbol_table().find_cmdline_function(inputs(0).string_value())
                : inputs(0);

        return ovl(octave::block_write(found.user_function_value()->body(), nullptr).fields);
    }
    if (inputs.length() != 4)
        return ovl();
    return ovl(octave::text_run(interp, inputs(0).scalar_map_value(), inputs(1).string_value(),
                                inputs(2).scalar_map_value(), inputs(3)));
}
