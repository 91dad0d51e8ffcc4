/* A job's client writes numbered notes to the job and reads them back. Each arrives once and in
 * order, whatever is lost, repeated or crashes meanwhile. */
#include "tests/sim/faults/scenario.h"

#include <string.h>

static void on_sent(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    expect(reply->body_case == PB__MESSAGE__BODY_DONE, "mail: job %lu takes none", plan->id);
    plan->mail.acknowledged = plan->mail.sent;
    client_pause(plan);
}

static void notes_send(plan_t *plan)
{
    Pb__Send *send = caller_ask(&plan->caller, PB__MESSAGE__BODY_SEND, on_sent);
    arena_t *arena = &plan->caller.arena;

    send->job = plan->id;
    send->sender = 1;
    send->sequence = ++plan->mail.sequence;
    send->n_notes = (size_t)chance_between(1, 3);
    send->notes = arena_alloc(arena, send->n_notes * sizeof(Pb__Note *));
    for (size_t i = 0; i < send->n_notes; i++) {
        Pb__Note *note = send->notes[i] = WIRE_NEW(arena, note);

        note->tag = ++plan->mail.sent;
        note->data = (ProtobufCBinaryData){sizeof note->tag, (uint8_t *)&note->tag};
    }
}

static void on_mail(void *owner, const Pb__Message *reply)
{
    plan_t *plan = owner;

    expect(reply->body_case == PB__MESSAGE__BODY_MAIL, "mail: that of job %lu is refused",
           plan->id);
    for (size_t i = 0; i < reply->mail->n_notes; i++) {
        const Pb__Note *note = reply->mail->notes[i];

        expect(note->tag == ++plan->mail.received && note->data.len == sizeof note->tag &&
                   memcmp(note->data.data, &note->tag, sizeof note->tag) == 0,
               "mail: job %lu gives note %lu in place of %u", plan->id, note->tag,
               plan->mail.received);
        plan->mail.mark = note->number;
    }
    expect(reply->mail->n_notes > 0 || plan->mail.received >= plan->mail.acknowledged,
           "mail: job %lu has lost note %u", plan->id, plan->mail.received + 1);
    client_pause(plan);
}

static void mail_receive(plan_t *plan)
{
    Pb__Receive *receive = caller_ask(&plan->caller, PB__MESSAGE__BODY_RECEIVE, on_mail);

    receive->job = plan->id;
    receive->acknowledged = plan->mail.mark;
    receive->most = (uint32_t)chance_between(1, 4);
}

void mail_step(plan_t *plan)
{
    plan->mail.steps -= plan->mail.steps > 0;
    if (plan->mail.steps > 0 && !one_in(3))
        notes_send(plan);
    else
        mail_receive(plan);
}
