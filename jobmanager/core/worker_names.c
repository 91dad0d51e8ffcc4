/* A worker's name is unique only among its owner's, or among the shared ones. */
#include "jobmanager/core/requests.h"

#include <string.h>

static worker_t *namesake_from(core_t *core, const char *name, uint32_t scope)
{
    worker_t probe = {.row = {.name = (char *)name, .scope = scope}};
    worker_t *worker = RB_NFIND(worker_names, &core->worker_names, &probe);

    return worker && strcmp(worker->row.name, name) == 0 ? worker : NULL;
}

static worker_t *worker_qualified(core_t *core, const char *text)
{
    const char *slash = strchr(text, '/');
    const user_t *user =
        slash
            ? user_named(core, arena_format(outbox_arena(core), "%.*s", (int)(slash - text), text))
            : NULL;

    return user ? worker_named(core, slash + 1, user->row.id) : NULL;
}

/* Nothing that a user calls a worker changes what an admin's name for a shared one means. */
worker_t *worker_for(core_t *core, const request_t *request, const char *name, const char *what)
{
    bool admin = request->key->role == PB__ROLE__ADMIN;
    worker_t *worker = (admin ? NULL : worker_named(core, name, request->user->row.id))
                           ?: worker_named(core, name, 0)
                           ?: worker_qualified(core, name);

    if (worker)
        return worker;
    worker = namesake_from(core, name, 0);
    if (worker && !namesake_from(core, name, worker->row.scope + 1))
        return worker;
    if (worker)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "several users have a worker named '%s': say whose, as in '%s/%s'", name,
                      user_find(core, worker->row.scope)->row.name, name);
    else
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__NOT_FOUND,
                      "there is no %s named '%.200s': see 'jm workers'", what, name);
    return NULL;
}
