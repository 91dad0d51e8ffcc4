/* Refusals that several requests share. */
#include "jobmanager/core/requests/request.h"
#include "jobmanager/core/state/outbox.h"

#include <string.h>

const Pb__Message *refusal_for_disk(core_t *core, const Pb__Message *of)
{
    const disk_words_t *words = disk_words(core->disk);
    Pb__Refusal__Cause cause = PB__REFUSAL__CAUSE__FAILED;
    Pb__Message__BodyCase kind = of->body_case;

    /* A program that is following or feeding its job asks again, and so rides through. */
    if (disk_is_full(core->disk))
        cause = PB__REFUSAL__CAUSE__DISK_FULL;
    else if ((kind == PB__MESSAGE__BODY_DESCRIBE && of->describe->wait) ||
             (kind == PB__MESSAGE__BODY_READ_RESULTS && of->read_results->wait) || of->ticket ||
             kind == PB__MESSAGE__BODY_RECEIVE || kind == PB__MESSAGE__BODY_APPEND ||
             kind == PB__MESSAGE__BODY_JOIN)
        cause = PB__REFUSAL__CAUSE__BUSY;
    return refusal_now(core, of, cause, "the %s of manager '%s' is %s: %s", words->subject,
                       core->settings.name, words->problem, words->advice);
}

bool room_check(core_t *core, const request_t *request)
{
    if (core->disk != DISK_FINE)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__DISK_FULL, "%s",
                      refusal_for_disk(core, request->message)->refusal->text);
    return core->disk == DISK_FINE;
}

bool name_check(core_t *core, const request_t *request, const char *what, const char *name)
{
    size_t length = strlen(name);

    if (length >= 1 && length <= NAME_LIMIT)
        return true;
    outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                  "%s must have from 1 to %u bytes", what, NAME_LIMIT);
    return false;
}

bool tasks_read(core_t *core, const request_t *request, const Pb__Ranges *wire, ranges_t *tasks)
{
    bool valid = ranges_from_wire(wire, tasks);

    if (!valid)
        outbox_refuse(core, reply_to(request), PB__REFUSAL__CAUSE__INVALID,
                      "the task numbers are malformed");
    return valid;
}
