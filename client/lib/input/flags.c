#include "client/lib/input/flags.h"

#include "client/lib/submit/options.h"
#include "common/base/text.h"

#include <string.h>

const char *flags_get(jm_flags_t flags, const char *name)
{
    for (size_t i = flags.count; i-- > 0;)
        if (strcmp(flags.at[i].name, name) == 0)
            return flags.at[i].value;
    return NULL;
}

bool flags_apply(jm_flags_t flags, const char *const *own, jm_spec_t *spec)
{
    for (size_t i = 0; i < flags.count; i++) {
        const jm_flag_t *flag = &flags.at[i];

        if (text_is_among(flag->name, own))
            continue;

        const jm_option_t *option = option_find(flag->name);

        if (!option ||
            jm_spec_set(spec, flag->name, option->value_name || *flag->value ? flag->value : NULL))
            return false;
    }
    return true;
}

void usage_mark(void)
{
    error_state()->cause = "usage";
}
