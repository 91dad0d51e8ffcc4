#include "client/cli/tool.h"

#include "client/cli/output/console.h"

int tool_run(arena_t *arena, tool_t *tool)
{
    fault_t fault = {0};

    if (!tool_try(arena, tool, &fault))
        console_fail_with(&fault);
    return tool->status;
}
