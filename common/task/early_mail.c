#include "common/task/early_mail.h"

#include <stdlib.h>

void early_mail_ask(const early_mail_t *self, Pb__Receive *receive)
{
    receive->early = true;
    receive->manager_run = self->manager_run;
}

bool early_mail_follow(early_mail_t *self, const Pb__Mail *mail)
{
    bool is_same_run = mail->manager_run == self->manager_run || !self->manager_run;
    size_t kept = 0;

    for (size_t i = 0; i < self->uncommitted.count; i++) {
        early_note_t note = self->uncommitted.at[i];

        if (!is_same_run)
            VECTOR_PUSH(self->repeats, note.id);
        else if (note.batch <= mail->committed_batch || !mail->early_batch)
            self->stored = note.number;
        else
            self->uncommitted.at[kept++] = note;
    }
    self->uncommitted.count = kept;
    self->manager_run = mail->manager_run;
    return is_same_run;
}

bool early_mail_take(early_mail_t *self, const Pb__Mail *mail, const Pb__Note *note)
{
    if (mail->early_batch)
        VECTOR_PUSH(self->uncommitted, (early_note_t){note->id, mail->early_batch, note->number});
    else
        self->stored = note->number;
    for (size_t i = 0; i < self->repeats.count; i++)
        if (self->repeats.at[i] == note->id)
            return false;
    return true;
}

void early_mail_free(early_mail_t *self)
{
    free(self->uncommitted.at);
    free(self->repeats.at);
}
