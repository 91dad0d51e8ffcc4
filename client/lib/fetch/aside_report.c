#include "client/lib/fetch/aside_report.h"

#include "client/lib/connection/cluster.h"
#include "client/lib/fetch/versions.h"

#include <string.h>

static void reason_count(aside_report_t *self, why_t why, const char *path, const char *place)
{
    if (self->reasons[why].count++ == 0) {
        self->reasons[why].path = path;
        self->reasons[why].place = place;
    }
}

/* WHY_NONE for one that is not itself a reason. */
static why_t result_file_why(const result_file_t *file)
{
    if (!file->path)
        return result_file_has_content(file) ? WHY_OUTSIDE : WHY_NONE;
    if (file->apart && file->version &&
        (result_file_has_content(file) || file->version->name->contested))
        return WHY_CONTESTED;
    return file->plan == PLAN_BLOCKED ? file->why : WHY_NONE;
}

void aside_report_add(aside_report_t *self, const delivery_t *delivery)
{
    const result_file_t *culprit = NULL, *other = NULL;
    uint64_t others = 0;

    for (size_t i = 0; i < delivery->count; i++) {
        const result_file_t *each = &delivery->files[i];
        const version_t *version = each->version;
        why_t why = result_file_why(each);

        self->fetched.files += result_file_has_content(each);
        self->fetched.bytes += each->content.size;
        self->fetched.set_aside += each->aside && result_file_has_content(each);
        if (each->plan == PLAN_KEEP && version->kept)
            reason_count(self, version->kept, each->name, version->displaced);
        if (why && why != WHY_OUTSIDE && (!culprit || !culprit->aside))
            culprit = each;
        if (why && each->aside) {
            reason_count(self, why, each->name, each->aside);
        } else if (each->aside && result_file_has_content(each)) {
            other = other ?: each;
            others++;
        }
    }
    if (culprit && !culprit->aside && other) { /* it is a removal */
        reason_count(self, result_file_why(culprit), culprit->name, other->aside);
        others--;
    }
    if (culprit)
        self->reasons[result_file_why(culprit)].others += others;
}

static void reason_say(const aside_report_t *self, const jm_t *jm, why_t why)
{
    static const char *const REASONS[] = {
        [WHY_CONTESTED] = "comes from several tasks",
        [WHY_IN_THE_WAY] = "would replace something that is here",
        [WHY_OLDER] = "would replace a later job's result",
        [WHY_OUTSIDE] = "was written above the task's directory",
        [WHY_FAILED] = "comes from a task that failed",
        [WHY_SUPERSEDED] = "was here from a task that failed, and has made way",
        [WHY_REPLACED] = "was here before, and has made way",
        [WHY_REMOVED] = "was removed by a task, and has been kept",
    };
    uint64_t count = self->reasons[why].count, others = self->reasons[why].others;
    const char *path = self->reasons[why].path, *place = self->reasons[why].place;
    arena_t arena = {0};
    const char *along = others == 0 ? ""
                                    : arena_format(&arena, ", with %ju more of the same task%s",
                                                   (uintmax_t)others, count == 1 ? "" : "s");

    if (count == 1)
        cluster_notice(jm, "'%s' %s, so it is at '%s'%s", path, REASONS[why], place, along);
    else if (why >= WHY_REPLACED)
        cluster_notice(jm, "'%s' %s, so it is at '%s', as are %ju more", path, REASONS[why], place,
                       (uintmax_t)count - 1);
    else
        cluster_notice(jm, "'%s' %s: %ju such files are in %.*s/TASK/, as '%s'%s", path,
                       REASONS[why], (uintmax_t)count, (int)strcspn(place, "/"), place, place,
                       along);
    arena_clear(&arena);
}

void aside_report_say(const aside_report_t *self, const jm_t *jm, aside_report_t *said, bool last)
{
    for (why_t why = WHY_NONE + 1; why < WHY_COUNT; why++)
        if (self->reasons[why].count > said->reasons[why].count &&
            (last || said->reasons[why].count == 0)) {
            reason_say(self, jm, why);
            said->reasons[why] = self->reasons[why];
        }
}
