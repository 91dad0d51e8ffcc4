#include "client/octave/tree/constructors.h"

#include <octave/interpreter.h>
#include <octave/ov-builtin.h>
#include <octave/pt-eval.h>

namespace octave
{
namespace
{

const char *handler_of(const octave_value_list &inputs)
{
    for (octave_idx_type i = 0; i < inputs.length(); i++) {
        if (!inputs(i).is_string() || inputs(i).rows() != 1)
            continue;
        if (inputs(i).string_value() == "distributed")
            return "jm__distributed_new";
        if (inputs(i).string_value() == "codistributed")
            return "jm__codist_new";
    }
    return nullptr;
}

// Octave's own function, with the same name and help, which first looks at its arguments.
class constructor : public octave_builtin
{
  public:
    explicit constructor(const octave_builtin &original)
        : octave_builtin(original.function(), original.name(), original.src_file_name(),
                         original.doc_string())
    {
    }

    octave_value_list execute(tree_evaluator &evaluator, int outputs,
                              const octave_value_list &inputs) override
    {
        const char *handler = handler_of(inputs);

        if (!handler)
            return octave_builtin::execute(evaluator, outputs, inputs);
        return evaluator.get_interpreter().feval(handler, ovl(name()).append(inputs), 1);
    }
};

} // namespace

void constructors_extend(interpreter &interp)
{
    symbol_table &functions = interp.get_symbol_table();

    for (const char *name : {"zeros", "ones", "eye", "rand", "randn", "Inf", "inf", "NaN", "nan",
                             "true", "false", "cell"}) {
        octave_value found = functions.find_built_in_function(name);
        auto *original = dynamic_cast<octave_builtin *>(found.function_value(true));

        if (original && original->function())
            functions.install_built_in_function(name, octave_value(new constructor(*original)));
    }
}

} // namespace octave
