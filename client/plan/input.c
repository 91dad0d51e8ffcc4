#include "client/plan/readers.h"
#include "common/base/text.h"

#include <string.h>

static bool read_json(const char *text, plan_problem_t *problem, fault_t *fault)
{
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);

    if (!root)
        return fault_set(fault, FAULT_INPUT, "line %d, column %d is not valid JSON: %s", error.line,
                         error.column, error.text);

    const json_t *workflow = json_object_get(root, "workflow");
    bool is_read =
        workflow ? read_wfformat(workflow, problem, fault) : read_own_json(root, problem, fault);

    json_decref(root);
    return is_read;
}

bool plan_read(const char *text, size_t size, plan_overrides_t overrides, plan_problem_t *problem,
               fault_t *fault)
{
    *problem = (plan_problem_t){.machine.processors = overrides.processors};
    if (strlen(text) != size)
        return fault_set(fault, FAULT_INPUT,
                         "it has NUL bytes: if it is UTF-16, save it as UTF-8; if it is "
                         "compressed, unpack it");
    text = text_after_bom(text);

    char first = text[strspn(text, " \t\r\n")];

    if (!first)
        return fault_set(fault, FAULT_INPUT, "it is empty");

    /* Also behind a comment or a Markdown fence, so that the error names that. */
    bool is_json = first == '[' || (!strchr("#0123456789", first) && strchr(text, '{'));

    if (!(is_json ? read_json : read_stg)(text, problem, fault))
        return false;
    if (overrides.rate)
        problem->machine.rate = overrides.rate;
    return problem->machine.processors ||
           fault_set(fault, FAULT_INPUT, "it describes no machine: give --processors N");
}
