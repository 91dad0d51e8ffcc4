/* Tells the user what was gathered. */
#include "client/lib/attach/gather_walk.h"
#include "common/base/units.h"
#include "common/files/file_path.h"

#include <glob.h>

static const char *mentions_text(gather_t *self, const mentions_t *mentions)
{
    size_t shown = MIN(mentions->count, COUNT_OF(mentions->first));
    const char *text = "";

    for (size_t i = 0; i < shown; i++)
        text = arena_format(&self->arena, "%s%s'%s'", text, i ? ", " : "", mentions->first[i]);
    if (mentions->count > shown)
        text = arena_format(&self->arena, "%s and %zu more", text, mentions->count - shown);
    return text;
}

/* Whether a word is ".", and tasks will not find in it all that is there. */
static bool here_is_partial(gather_t *self)
{
    glob_t found = {0};
    bool partial = self->names_here && !gather_reaches(self, self->here) &&
                   glob("*", GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return partial;
}

/* What was also named by itself travels after all. */
static void left_out_list(gather_t *self)
{
    for (size_t i = 0; i < self->left_out.count; i++) {
        const left_out_t *each = &self->left_out.at[i];

        if (!gather_reaches(self, each->place))
            cluster_notice(self->jm, "would leave out '%s%s', by '%s' in %s", each->source,
                           each->is_folder ? "/" : "", each->why.pattern,
                           each->why.file ?: "--exclude");
    }
}

void gather_mention_named(gather_t *self)
{
    const char *root = NULL;

    self->named.count = self->asked_bytes = 0;
    for (gathered_t *item = NULL; (item = gather_next(self, item));) {
        if (root && file_path_within(root, item->entry.path))
            continue;
        root = item->is_root && item->source ? item->entry.path : NULL;
        if (root)
            gather_mention(self, &self->named, item->source);
        else
            self->asked_bytes += item->entry.size;
    }
}

void gather_report(gather_t *self)
{
    const char *hint = here_is_partial(self)
                           ? "a task's '.' holds only what is attached, and --attach . sends all"
                           : "";

    if (self->named.count)
        cluster_notice(self->jm, "attached %s (%s)%s%s", mentions_text(self, &self->named),
                       units_size(self->bytes - self->asked_bytes).text, *hint ? "; " : "", hint);
    else if (*hint)
        cluster_notice(self->jm, "%s", hint);
    if (self->special.count)
        cluster_notice(self->jm, "left out %s: only files, folders and links can be attached",
                       mentions_text(self, &self->special));
    left_out_list(self);
}
