#include "client/lib/connection/items.h"

#include "client/lib/connection/job.h"
#include "common/base/limits.h"

bool items_open(items_t *self, jm_t *jm, jm_job_t job)
{
    self->jm = jm;
    self->info = job_describe(jm, &self->described, job, false);
    if (!self->info || self->info->spec)
        return self->info;
    fault_record(error_fault(), FAULT_MANAGER, "job %ju is %s's: only its owner and admins read it",
                 (uintmax_t)job, self->info->user);
    error_state()->cause = "forbidden";
    return false;
}

static bool page_read(items_t *self, uint32_t task, uint32_t last)
{
    Pb__ReadItems *read = CALL_BEGIN(&self->read, READ_ITEMS);

    read->job = self->info->id;
    read->first = self->first = task;
    read->count = MIN(last - task + 1, PAGE_TASKS);
    self->index = self->at = 0;
    self->page = CALL_RUN(self->jm, &self->read, ITEMS);
    if (self->page && !(self->page->n_sizes && wire_items_valid(self->page))) {
        self->page = NULL;
        return error_set(FAULT_MANAGER, "the manager has no values for task %u", task);
    }
    return self->page;
}

bool items_get(items_t *self, uint32_t task, uint32_t last, jm_bytes_t *item)
{
    *item = (jm_bytes_t){0};
    if (self->info->spec->n_columns == 0 && !self->info->spec->function)
        return true;

    bool at_hand =
        self->page && task >= self->first + self->index && task - self->first < self->page->n_sizes;

    if (!at_hand && !page_read(self, task, last))
        return false;
    while (self->first + self->index < task)
        self->at += self->page->sizes[self->index++];
    if (self->page->sizes[self->index])
        *item = (jm_bytes_t){self->page->data.data + self->at, self->page->sizes[self->index]};
    return true;
}

bool items_check_command(const items_t *self, uint32_t task)
{
    const Pb__JobInfo *info = self->info;

    if (task == 0 || task > info->total)
        return error_set(FAULT_INPUT, "job %ju has no task %u: its tasks are 1 to %u",
                         (uintmax_t)info->id, task, info->total);
    return !info->spec->function ||
           error_set(FAULT_INPUT, "job %ju runs functions, which have no command of their own",
                     (uintmax_t)info->id);
}

void items_close(items_t *self)
{
    call_clear(&self->described);
    call_clear(&self->read);
}
