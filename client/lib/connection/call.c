/* One request and its reply. */
#include "client/lib/connection/channel.h"
#include "common/base/clock.h"
#include "common/base/limits.h"

int64_t deadline_after(double seconds)
{
    if (!(seconds >= 0) || seconds * SECOND > (double)DURATION_LIMIT)
        return DEADLINE_NEVER;
    return clock_steady() + (int64_t)(seconds * SECOND);
}

uint64_t deadline_wait(int64_t deadline)
{
    int64_t left = deadline - clock_steady();

    return (uint64_t)MAX(MIN(left, WAIT_LIMIT), 0);
}

void call_clear(call_t *call)
{
    arena_clear(&call->arena);
    *call = (call_t){.request = PB__MESSAGE__INIT};
}

void *call_begin(call_t *call, Pb__Message__BodyCase kind)
{
    call_clear(call);
    return wire_set_body(&call->arena, &call->request, kind);
}

static void refusal_record(const Pb__Refusal *refusal)
{
    static const struct {
        fault_kind_t kind;
        const char *cause;
    } meanings[] = {
        [PB__REFUSAL__CAUSE__INVALID] = {FAULT_INPUT, ""},
        [PB__REFUSAL__CAUSE__NOT_FOUND] = {FAULT_INPUT, "not-found"},
        [PB__REFUSAL__CAUSE__FORBIDDEN] = {FAULT_MANAGER, "forbidden"},
        [PB__REFUSAL__CAUSE__REVOKED] = {FAULT_MANAGER, "revoked"},
        [PB__REFUSAL__CAUSE__VERSION] = {FAULT_MANAGER, "version"},
        [PB__REFUSAL__CAUSE__DISK_FULL] = {FAULT_MANAGER, "disk-full"},
        [PB__REFUSAL__CAUSE__NAME_TAKEN] = {FAULT_MANAGER, "name-taken"},
        [PB__REFUSAL__CAUSE__RESTORED] = {FAULT_MANAGER, "restored"},
    };
    bool known = (size_t)refusal->cause < COUNT_OF(meanings);

    fault_record(error_fault(), known ? meanings[refusal->cause].kind : FAULT_MANAGER, "%s",
                 refusal->text);
    error_state()->cause = known ? meanings[refusal->cause].cause : "";
}

void *call_answer(const call_t *call, Pb__Message__BodyCase expected)
{
    const Pb__Message *reply = call->reply;

    if (reply->body_case == expected)
        return reply->done;
    if (reply->body_case == PB__MESSAGE__BODY_REFUSAL)
        refusal_record(reply->refusal);
    else
        fault_record(error_fault(), FAULT_MANAGER,
                     "the manager (protocol %u) gave an answer that this client (protocol %d) does "
                     "not understand",
                     reply->version, PROTOCOL_VERSION);
    return NULL;
}
