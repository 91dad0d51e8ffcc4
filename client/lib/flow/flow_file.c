#include "client/lib/flow/flow_file.h"

#include "client/lib/flow/flow_links.h"
#include "client/lib/flow/flow_step.h"
#include "common/base/fs.h"
#include "common/base/text.h"
#include "common/config/settings_file.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define STEPS_LIMIT 20000
#define FLOW_FILE_LIMIT (16 * MIB)

static bool names_read(flow_t *flow, const config_setting_t *root)
{
    const config_setting_t *name = config_setting_get_member(root, "name");
    const config_setting_t *group = config_setting_get_member(root, "group");
    const char *file = basename(flow->path);

    flow->name = name ? flow_value_only(flow, name)
                      : arena_format(&flow->arena, "%.*s", (int)strcspn(file, "."), file);
    if (!flow->name)
        return false;
    if (!*flow->name || *flow->name == '-')
        flow->name = "flow";
    flow->group = group ? flow_value_only(flow, group)
                        : arena_format(&flow->arena, "%s-%08x", flow->name, randombytes_random());
    return flow->group;
}

static bool steps_read(flow_t *flow, const config_setting_t *root, const jm_hooks_t *hooks)
{
    const config_setting_t *parts = config_setting_get_member(root, "steps");
    int count = parts ? config_setting_length(parts) : 0;
    bool has_weights = false;

    if (count > STEPS_LIMIT)
        return error_set(FAULT_INPUT,
                         "there are over %u steps: make those that are alike one step, with an "
                         "array, items or a table",
                         STEPS_LIMIT);
    for (int i = 0; i < count; i++) {
        const config_setting_t *part = config_setting_get_elem(parts, (unsigned)i);

        for (int k = 0; config_setting_is_group(part) && k < config_setting_length(part); k++)
            if (!flow_step_read(flow, root, config_setting_get_elem(part, (unsigned)k), hooks,
                                &has_weights))
                return false;
    }
    if (flow->steps.count == 0)
        return error_set(FAULT_INPUT,
                         "there are no steps: write steps = { NAME = { command = \"...\"; }; };");
    for (size_t i = 0; !has_weights && i < flow->steps.count; i++)
        jm_spec_in_order(flow->steps.at[i].spec);
    return true;
}

static bool is_steps_key(const char *start, const char *word)
{
    const char *rest = word + strlen("steps");

    return (word == start || !isalnum((unsigned char)word[-1])) &&
           strspn(rest + strspn(rest, " \t\r\n"), "=:") > 0;
}

bool flow_file_recognise(const bytes_t *text)
{
    const char *start = text_after_bom((const char *)text->at);

    for (start += strspn(start, " \t\r\n"); *start == '#'; start += strspn(start, " \t\r\n"))
        start += strcspn(start, "\r\n");
    if (strchr("{[0123456789", *start))
        return false;
    for (const char *word = start; (word = strstr(word, "steps")); word++)
        if (is_steps_key(start, word))
            return true;
    return false;
}

bool flow_text_read(const char *path, size_t limit, bytes_t *text)
{
    return fs_read_file(strcmp(path, "-") == 0 ? "/dev/stdin" : path, limit, text, error_fault());
}

static bool root_read(flow_t *flow, const config_setting_t *root, const jm_hooks_t *hooks)
{
    return (names_read(flow, root) && steps_read(flow, root, hooks) && flow_link(flow)) ||
           error_prefix("%s", flow->place);
}

flow_t *flow_file_parse(const char *path, const bytes_t *text, const jm_hooks_t *hooks)
{
    flow_t *flow = mem_zeroed(sizeof *flow);
    config_t config;

    flow->place = flow->path = arena_string(&flow->arena, path);
    config_init(&config);

    bool read = settings_parse(text, path, &config, error_fault()) &&
                root_read(flow, config_root_setting(&config), hooks);

    config_destroy(&config);
    if (!read)
        jm_flow_close(flow);
    return read ? flow : NULL;
}

jm_status_t jm_flow_open(const char *path, const jm_hooks_t *hooks, jm_flow_t **flow)
{
    bytes_t text = {0};

    *flow =
        flow_text_read(path, FLOW_FILE_LIMIT, &text) ? flow_file_parse(path, &text, hooks) : NULL;
    free(text.at);
    return error_status(*flow);
}
