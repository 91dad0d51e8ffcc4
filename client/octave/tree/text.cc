// Octave's own printer would not do: it loses line numbers, and misprints 'it''s', {} and 0x1F.
// NOLINTBEGIN(misc-no-recursion): a parse tree nests.
#include "client/octave/tree/text.h"

#include <algorithm>
#include <vector>

namespace octave
{
namespace
{

struct node {
    std::string kind, label;
    size_t parent, first, last;
};

std::string string_literal(const std::string &value, bool is_double_quoted)
{
    char quote = is_double_quoted ? '"' : '\'';
    std::string text(1, quote);

    for (char c : value) {
        char escape[5] = {c, c == quote ? c : '\0'};

        if (is_double_quoted && (c == '\\' || static_cast<signed char>(c) < ' '))
            snprintf(escape, sizeof escape, "\\%03o", static_cast<unsigned char>(c));
        text += escape;
    }
    return text + quote;
}

// Empty where no text is sure to give the same value, as for a matrix that the parser has built.
std::string literal(const octave_value &value, const std::string &original)
{
    if (value.is_magic_colon())
        return ":";
    if (value.isnull())
        return !value.is_string() ? "[]" : string_literal("", value.is_dq_string());
    if (value.is_string() && value.ndims() == 2 && value.rows() == 1 && !value.isempty()) {
        std::string text = value.string_value();
        bool is_one_line = text.find_first_of(std::string("\n\r\0", 3)) == std::string::npos;

        return value.is_dq_string() || is_one_line ? string_literal(text, value.is_dq_string())
                                                   : "";
    }

    if (!value.is_double_type() || original.empty() ||
        original.find_first_not_of("0123456789.eE+-:,; []()") != std::string::npos)
        return "";
    return original.find_first_of("+-:") == std::string::npos ? original : "(" + original + ")";
}

class writer : public tree_walker
{
  public:
    block_text write(tree_statement_list *body, const tree_statement *header)
    {
        m_header = header;
        put(body);

        dim_vector row(1, static_cast<octave_idx_type>(m_nodes.size()));
        Cell kinds(row), labels(row);
        NDArray parents(row), firsts(row), lasts(row);
        octave_idx_type i = 0;

        for (const node &each : m_nodes) {
            kinds(i) = each.kind;
            labels(i) = each.label;
            parents(i) = static_cast<double>(each.parent);
            firsts(i) = static_cast<double>(each.first);
            lasts(i++) = static_cast<double>(each.last);
        }
        m_result.fields.assign("text", m_text);
        m_result.fields.assign("constants", m_constants);
        m_result.fields.assign("kind", kinds);
        m_result.fields.assign("label", labels);
        m_result.fields.assign("parent", parents);
        m_result.fields.assign("first", firsts);
        m_result.fields.assign("last", lasts);
        return m_result;
    }

  private:
    block_text m_result;
    std::string m_text;
    std::vector<node> m_nodes;
    octave_scalar_map m_constants;
    std::vector<std::string> m_parameters;
    const tree_statement *m_header = nullptr;
    const char *m_next_name = "read";
    size_t m_parent = 0;
    int m_line = 1;

    // Adds a node, whose text and children are the parts.
    template <typename... Parts>
    void add(const std::string &kind, const std::string &label, const Parts &...parts)
    {
        m_nodes.push_back({kind, label, m_parent, m_text.size() + 1, 0});
        m_parent = m_nodes.size();
        (put(parts), ...);
        m_nodes[m_parent - 1].last = m_text.size();
        m_parent = m_nodes[m_parent - 1].parent;
    }

    void put(const std::string &text)
    {
        m_text += text;
    }

    void put(tree_expression *expression)
    {
        if (expression)
            expression->accept(*this);
    }

    template <typename Step, typename = std::invoke_result_t<Step>> void put(const Step &step)
    {
        step();
    }

    template <typename List, typename Step> auto each(List *list, const char *between, Step step)
    {
        return [this, list, between, step] {
            if (!list)
                return;
            for (auto *element : *list) {
                put(element == list->front() ? "" : between);
                step(element);
            }
        };
    }

    void put(tree_argument_list *list)
    {
        put(each(list, ", ", [this](tree_expression *element) { put(element); }));
    }

    void put(tree_statement_list *list)
    {
        add("list", "", each(list, "", [this](tree_statement *step) { step->accept(*this); }));
    }

    // A name is "set" as a whole, "changed" in part or from its old value, or else "read".
    auto target(tree_expression *expression, bool is_whole = true)
    {
        return [this, expression, is_whole] {
            m_next_name = is_whole && expression && expression->is_identifier() ? "set" : "changed";
            put(expression);
            m_next_name = "read";
        };
    }

    auto targets(tree_argument_list *list)
    {
        return each(list, ", ", [this](tree_expression *element) { put(target(element)); });
    }

    void visit_statement(tree_statement &statement) override
    {
        tree_expression *expression = statement.expression();

        if (&statement == m_header)
            return;
        for (; m_line < statement.line(); m_line++)
            put("\n");
        if (expression)
            add("statement", "", expression, expression->print_result() ? ", " : "; ");
        else if (statement.command())
            add(
                "statement", "", [&] { statement.command()->accept(*this); }, "; ");
    }

    void visit_identifier(tree_identifier &identifier) override
    {
        std::string name = identifier.name();
        const char *kind = std::exchange(m_next_name, "read");

        if (name == "end" || name == "~")
            return add(name, "", name);
        if (std::count(m_parameters.begin(), m_parameters.end(), name))
            return add("parameter", name, name);
        m_result.names.insert(name);
        add(kind, name, name);
    }

    void visit_constant(tree_constant &constant) override
    {
        octave_value value = constant.value();
        std::string text = literal(value, constant.original_text());

        if (text.empty()) {
            text = "jm__constant" + std::to_string(m_constants.nfields() + 1);
            m_constants.assign(text, value.storable_value());
        }
        add("constant", text, text);
    }

    void visit_index_expression(tree_index_expression &index) override
    {
        add("index", "", index.expression(), [&] {
            auto lists = index.arg_lists();
            auto names = index.arg_names();
            auto fields = index.dyn_fields();

            for (char type : index.type_tags()) {
                if (type != '.')
                    add({type}, "", std::string{type}, lists.front(), type == '(' ? ")" : "}");
                else if (fields.front())
                    add(".", "", ".(", fields.front(), ")");
                else
                    add(".", "", "." + names.front()(0));
                lists.pop_front();
                names.pop_front();
                fields.pop_front();
            }
        });
    }

    void visit_simple_assignment(tree_simple_assignment &assignment) override
    {
        std::string sign = assignment.oper();
        bool is_statement = m_nodes[m_parent - 1].kind == "statement";

        add("assignment", sign, is_statement ? "" : "(",
            target(assignment.left_hand_side(), sign == "="), " " + sign + " ",
            assignment.right_hand_side(), is_statement ? "" : ")");
    }

    void visit_multi_assignment(tree_multi_assignment &assignment) override
    {
        add("assignment", "[]", "[", targets(assignment.left_hand_side()),
            "] = ", assignment.right_hand_side());
    }

    void visit_binary_expression(tree_binary_expression &binary) override
    {
        add("binary", binary.oper(), "(", binary.lhs(), " " + binary.oper() + " ", binary.rhs(),
            ")");
    }

    void unary(tree_unary_expression &unary, const std::string &before, const std::string &after)
    {
        if (unary.oper() == "++" || unary.oper() == "--")
            add("assignment", unary.oper(), before, target(unary.operand(), false), after);
        else
            add("unary", unary.oper(), "(" + before, unary.operand(), after + ")");
    }

    void visit_prefix_expression(tree_prefix_expression &prefix) override
    {
        unary(prefix, prefix.oper(), "");
    }

    void visit_postfix_expression(tree_postfix_expression &postfix) override
    {
        unary(postfix, "", postfix.oper());
    }

    void visit_colon_expression(tree_colon_expression &range) override
    {
        add("range", "", "(", range.base(), ":", range.increment(), range.increment() ? ":" : "",
            range.limit(), ")");
    }

    auto rows(tree_array_list &array)
    {
        return each(&array, "; ", [this](tree_argument_list *row) { add("row", "", row); });
    }

    void visit_matrix(tree_matrix &matrix) override
    {
        add("matrix", "", "[", rows(matrix), "]");
    }

    void visit_cell(tree_cell &cell) override
    {
        add("cell", "", "{", rows(cell), "}");
    }

    void visit_fcn_handle(tree_fcn_handle &handle) override
    {
        add("handle", handle.name(), "@" + handle.name());
    }

    void visit_anon_fcn_handle(tree_anon_fcn_handle &handle) override
    {
        size_t outer = m_parameters.size();
        tree_parameter_list *list = handle.parameter_list();
        auto parameter = [this](const std::string &name) {
            m_parameters.push_back(name);
            put(name);
        };

        add(
            "anonymous", "", "(@(",
            each(list, ", ", [&](tree_decl_elt *element) { parameter(element->name()); }),
            [&] {
                if (list && list->takes_varargs()) {
                    put(list->empty() ? "" : ", ");
                    parameter("varargin");
                }
            },
            ") ", handle.expression(), ")");
        m_parameters.resize(outer);
    }

    void visit_if_command(tree_if_command &command) override
    {
        auto clause = [this](tree_if_clause *one) {
            put(one->is_else_clause() ? "" : "if ");
            add("clause", "", one->condition(), ", ", one->commands());
        };

        add("if", "", each(command.cmd_list(), "else", clause), "end");
    }

    void visit_switch_command(tree_switch_command &command) override
    {
        auto clause = [this](tree_switch_case *one) {
            add("clause", "", one->is_default_case() ? "otherwise" : "case ", one->case_label(),
                ", ", one->commands());
        };

        add("switch", "", "switch ", command.switch_value(), ", ",
            each(command.case_list(), "", clause), "end");
    }

    void visit_simple_for_command(tree_simple_for_command &loop) override
    {
        tree_expression *most = loop.maxproc_expr();

        add("loop", "for", loop.in_parallel() ? "parfor " : "for ", most ? "(" : "",
            target(loop.left_hand_side()), " = ", loop.control_expr(), most ? ", " : "", most,
            most ? "), " : ", ", loop.body(), "end");
    }

    void visit_complex_for_command(tree_complex_for_command &loop) override
    {
        add("loop", "for", "for [", targets(loop.left_hand_side()), "] = ", loop.control_expr(),
            ", ", loop.body(), "end");
    }

    void visit_while_command(tree_while_command &loop) override
    {
        add("loop", "while", "while ", loop.condition(), ", ", loop.body(), "end");
    }

    void visit_do_until_command(tree_do_until_command &loop) override
    {
        add("loop", "do", "do, ", loop.body(), "until ", loop.condition());
    }

    void visit_try_catch_command(tree_try_catch_command &command) override
    {
        add("try", "", "try, ", command.body(), "catch ", target(command.identifier()), ", ",
            command.cleanup(), "end");
    }

    void visit_unwind_protect_command(tree_unwind_protect_command &command) override
    {
        add("protect", "", "unwind_protect, ", command.body(), "unwind_protect_cleanup, ",
            command.cleanup(), "end");
    }

    void visit_spmd_command(tree_spmd_command &block) override
    {
        tree_statement *header = spmd_header(block);

        m_header = header;
        add("keyword", "spmd", header ? "spmd (" : "spmd", header ? header->expression() : nullptr,
            header ? "), " : ", ", block.body(), "end");
    }

    // Octave ignores it too.
    void visit_arguments_block(tree_arguments_block &) override
    {
    }

    void visit_decl_command(tree_decl_command &command) override
    {
        auto declare = [this](tree_decl_elt *element) {
            add("declaration", "", target(element->ident()), element->expression() ? " = " : "",
                element->expression());
        };

        add("keyword", command.name(), command.name() + " ",
            each(command.initializer_list(), " ", declare));
    }

    void visit_break_command(tree_break_command &) override
    {
        add("keyword", "break", "break");
    }

    void visit_continue_command(tree_continue_command &) override
    {
        add("keyword", "continue", "continue");
    }

    void visit_return_command(tree_return_command &) override
    {
        add("keyword", "return", "return");
    }

    void visit_function_def(tree_function_def &) override
    {
        add("unwritten", "defines a function");
    }

    void visit_superclass_ref(tree_superclass_ref &) override
    {
        add("unwritten", "calls a superclass with @");
    }

    void visit_metaclass_query(tree_metaclass_query &query) override
    {
        add("metaclass", "", "?" + query.class_name());
    }
};

} // namespace

block_text block_write(tree_statement_list *body, const tree_statement *header)
{
    return writer().write(body, header);
}

tree_statement *spmd_header(tree_spmd_command &block)
{
    tree_statement *first =
        block.body() && !block.body()->empty() ? block.body()->front() : nullptr;

    if (!first || !first->expression() || first->line() != block.line())
        return nullptr;
#if OCTAVE_MAJOR_VERSION >= 10
    return first->expression()->delim_count() ? first : nullptr;
#else
    return first->expression()->paren_count() ? first : nullptr;
#endif
}

} // namespace octave
// NOLINTEND(misc-no-recursion)
