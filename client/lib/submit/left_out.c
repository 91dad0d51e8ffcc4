/* What a job's attached folders would lack, without a manager. */
#include "client/lib/attach/gather.h"
#include "client/lib/submit/ship.h"
#include "client/lib/submit/spec.h"

static bool draft_list(jm_t *jm, const draft_t *draft,
                       void (*visit)(void *context, const char *path), void *context)
{
    gather_t gather;

    gather_init(&gather, jm, draft->spec.directory);
    gather.lists_left_out = true;

    bool gathered = gather_attachments(&gather, draft);

    for (size_t i = 0; gathered && i < gather.left_out.count; i++)
        if (!gather_reaches(&gather, gather.left_out.at[i].place))
            visit(context, gather.left_out.at[i].source);
    gather_free(&gather);
    return gathered;
}

jm_status_t jm_spec_left_out(jm_t *jm, const jm_spec_t *spec,
                             void (*visit)(void *context, const char *path), void *context)
{
    draft_t draft;

    draft_init(&draft);

    bool listed = spec_draft(spec, jm, &draft) && ship_take_directory(&draft) &&
                  draft_list(jm, &draft, visit, context);

    draft_free(&draft);
    return error_status(listed);
}
