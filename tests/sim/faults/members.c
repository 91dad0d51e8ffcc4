/* Members of a job that runs together take notes ahead of the commit. Two senders write to each
 * one, so that their notes may change places when they are sent again after a crash. */
#include "common/task/early_mail.h"
#include "tests/sim/faults/scenario.h"

#include <stdlib.h>
#include <string.h>

#define SENDERS 2
#define NOTES_EACH 5

typedef struct member member_t;

typedef struct {
    member_t *member;
    caller_t caller;
    uint64_t stored, received;
} writer_t;

struct member {
    uint64_t run, job;
    uint32_t task, seen;
    writer_t writers[SENDERS];
    caller_t reader;
    early_mail_t early;
    bool is_over;
};

static VECTOR(member_t *) members;

static void member_stop(member_t *self)
{
    self->is_over = true;
    caller_close(&self->reader);
    for (int i = 0; i < SENDERS; i++)
        caller_close(&self->writers[i].caller);
}

static void on_sent(void *owner, const Pb__Message *reply);

static void note_send(writer_t *self)
{
    member_t *member = self->member;
    uint64_t index = (uint64_t)(self - member->writers);
    Pb__Send *send = caller_ask(&self->caller, PB__MESSAGE__BODY_SEND, on_sent);
    Pb__Note *note = WIRE_NEW(&self->caller.arena, note);

    note->to_task = member->task;
    note->tag = member->run << 32 | (self->stored * SENDERS + index);
    send->job = member->job;
    send->sender = chance_mix(member->run, index);
    send->sequence = self->stored + 1;
    send->in_order = true;
    send->notes = arena_copy(&self->caller.arena, &note, sizeof(Pb__Note *));
    send->n_notes = 1;
}

static void on_sent(void *owner, const Pb__Message *reply)
{
    writer_t *self = owner;

    if (reply->body_case == PB__MESSAGE__BODY_REFUSAL)
        member_stop(self->member);
    else if (++self->stored < NOTES_EACH)
        note_send(self);
}

static void on_mail(void *owner, const Pb__Message *reply);

static void mail_ask(member_t *self)
{
    Pb__Receive *receive = caller_ask(&self->reader, PB__MESSAGE__BODY_RECEIVE, on_mail);

    receive->job = self->job;
    receive->acknowledged = self->seen;
    receive->most = (uint32_t)chance_between(1, 3);
    receive->wait = 10 * SECOND;
    early_mail_ask(&self->early, receive);
}

/* An attempt that is over may still be waiting when the next one's first note comes. */
static void note_take(member_t *self, const Pb__Mail *mail, const Pb__Note *note)
{
    uint32_t place = (uint32_t)note->tag;
    writer_t *writer = &self->writers[place % SENDERS];

    self->seen = note->number;
    if (early_mail_take(&self->early, mail, note) && note->from_task &&
        note->tag >> 32 <= self->run)
        expect(note->tag >> 32 == self->run && place / SENDERS == writer->received++,
               "mail: task %lu.%u gets note %u of run %lu out of turn", self->job, self->task,
               place / SENDERS, note->tag >> 32);
}

static bool member_has_all(const member_t *self)
{
    for (int i = 0; i < SENDERS; i++)
        if (self->writers[i].received < NOTES_EACH)
            return false;
    return true;
}

static void on_mail(void *owner, const Pb__Message *reply)
{
    member_t *self = owner;

    if (reply->body_case == PB__MESSAGE__BODY_REFUSAL || reply->mail->ended) {
        member_stop(self);
        return;
    }
    if (!early_mail_follow(&self->early, reply->mail))
        self->seen = MIN(self->seen, self->early.stored);
    for (size_t i = 0; i < reply->mail->n_notes; i++)
        note_take(self, reply->mail, reply->mail->notes[i]);
    if (!member_has_all(self))
        mail_ask(self);
}

static void member_connect(caller_t *caller, const run_t *run, void *owner)
{
    curve_key_t secret;

    memcpy(&secret, run->job->owner->task_key.data, KEY_SIZE);
    caller_open(caller, "member", key_pair_from_secret(&secret).public_key, owner);
    memcpy(&secret, run->job->assign->ticket_secret.data, KEY_SIZE);
    caller->database = run->job->database;
    caller->ticket = (Pb__Ticket)PB__TICKET__INIT;
    caller->ticket.job = run->job->id;
    caller->ticket.task = run->task;
    caller->ticket.attempt = run->attempt;
    caller->proof = ticket_prove(&secret, run->task, run->attempt);
}

void members_on_start(const run_t *run)
{
    if (!plan_of(run)->options.together_min || run->attempt > 2 || run->task > 2)
        return;

    member_t *self = mem_zeroed(sizeof *self);

    *self = (member_t){run->output, run->job->id, .task = run->task};
    VECTOR_PUSH(members, self);
    member_connect(&self->reader, run, self);
    mail_ask(self);
    for (writer_t *writer = self->writers; writer < self->writers + SENDERS; writer++) {
        writer->member = self;
        member_connect(&writer->caller, run, writer);
        note_send(writer);
    }
}

/* A note that never comes keeps its task running, which fails the check of progress. */
bool members_let_end(const run_t *run)
{
    for (size_t i = 0; i < members.count; i++)
        if (members.at[i]->run == run->output)
            return members.at[i]->is_over || member_has_all(members.at[i]);
    return true;
}

void members_clear(void)
{
    for (size_t i = 0; i < members.count; i++) {
        member_stop(members.at[i]);
        early_mail_free(&members.at[i]->early);
        free(members.at[i]);
    }
    members.count = 0;
}
