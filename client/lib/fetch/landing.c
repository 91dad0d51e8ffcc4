/* A task's files land as soon as they have come. What they displace is held until the fetch ends,
 * since a later task may disagree with them, and then they go aside and it comes back. */
#include "client/lib/fetch/landing.h"

#include "client/lib/connection/error.h"
#include "client/lib/fetch/aside.h"
#include "client/lib/fetch/aside_report.h"
#include "common/base/fs.h"
#include "common/files/file_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Past this, earlier results go at once, so that a rerun needs no room for two sets. */
#define HELD_RESULTS_LIMIT GIB

struct landing {
    site_t *site;
    result_names_t names;
    VECTOR(delivery_t *) deliveries;
    uint64_t held_bytes;
    aside_report_t said;
};

landing_t *landing_new(site_t *site)
{
    landing_t *self = mem_zeroed(sizeof *self);

    self->site = site;
    return self;
}

/* Last, and from the inside out, since filling a folder changes its time and needs its mode. */
static bool folders_stamp(site_t *site, const delivery_t *delivery)
{
    target_relock(&site->target);
    for (size_t i = delivery->count; i-- > 0;) {
        const arrival_t *each = &delivery->arrivals[i];
        bool is_stamped = each->landed && each->plan > PLAN_FOUND;
        const char *path = each->aside ?: is_stamped ? each->at : NULL;

        if (path && arrival_is(each, PB__FILE_ENTRY__KIND__FOLDER) &&
            !(target_set_time(&site->target, path, each->modified) &&
              target_set_folder_mode(&site->target, path, each->mode)))
            return site_refuse_unwritten(site, each, path);
    }
    return true;
}

static bool delivery_set_aside(site_t *site, delivery_t *delivery)
{
    return aside_put_task(site, delivery) && folders_stamp(site, delivery);
}

/* Under a folder that is the user's link, ".." is not what it was for the task. */
static bool link_anchor(site_t *site, arrival_t *link)
{
    arena_t *arena = &site->arena;
    const char *folder = file_path_folder(arena, target_absolute(&site->target, arena, link->path));
    const char *plain = file_path_resolve(arena, "", folder);
    const char *wanted = plain ? file_path_resolve(arena, plain, link->text) : NULL;
    char *existing = arena_format(arena, "/%s", plain ?: "");
    const char *real;

    while (!(real = target_real(&site->target, arena, existing)) && *existing)
        existing[file_path_folder_length(existing)] = '\0';
    if (!wanted || !real || strcmp(real, existing) == 0)
        return true;
    link->text = arena_format(arena, "/%s", wanted);
    link->content.digest = digest_of(link->text, strlen(link->text));
    part_discard(&site->parts, &link->part);
    return part_make_link(&site->parts, verdict_folder_near(site, arena, link->path), link->text,
                          &link->part) ||
           site_refuse_unwritten(site, link, link->name);
}

static bool links_anchor(site_t *site, delivery_t *delivery)
{
    for (arrival_t *each = delivery->arrivals; each < delivery->arrivals + delivery->count; each++)
        if (each->was_absolute && each->path && arrival_is(each, PB__FILE_ENTRY__KIND__LINK) &&
            strncmp(each->text, "..", 2) == 0 && !link_anchor(site, each))
            return false;
    return true;
}

/* The user may have written it since, or this very task, through a link with another name. */
static bool occupant_is_as_seen(const site_t *site, const arrival_t *arrival)
{
    struct stat status;
    bool exists = target_stat(&site->target, arrival->at, &status);

    errno = EEXIST;
    return exists && status.st_ino == arrival->seen_inode &&
           fs_nanoseconds(status.st_mtim) == arrival->seen_modified;
}

static bool occupant_displace(site_t *site, arrival_t *arrival)
{
    version_t *version = arrival->version;
    const char *place = arrival->plan == PLAN_KEEP
                            ? aside_keep(site, arrival)
                            : parts_displace(&site->parts, arrival->at,
                                             arrival_has_content(arrival) ? &arrival->part : NULL);

    if (!place)
        return false;
    version->displaced = place;
    version->kept = arrival->plan == PLAN_KEEP ? arrival->why : WHY_NONE;
    if (version->before && version->before->at)
        version->before->at = place;
    return true;
}

static bool arrival_land(site_t *site, arrival_t *arrival)
{
    version_t *version = arrival->version;

    if (!version || arrival->plan == PLAN_NOTHING || arrival->plan == PLAN_PRUNE)
        return true;
    if (arrival->plan >= PLAN_REPLACE &&
        !(occupant_is_as_seen(site, arrival) && occupant_displace(site, arrival)))
        return false;
    version->at = arrival->at;
    version->is_ours |= arrival->plan >= PLAN_PLACE ||
                        (arrival_has_content(arrival) && !(arrival->flags & MARK_REPLACED));
    if (arrival->plan == PLAN_FOUND || arrival_is(arrival, PB__FILE_ENTRY__KIND__REMOVED))
        return true;
    if (arrival_is(arrival, PB__FILE_ENTRY__KIND__FOLDER))
        return arrival->plan == PLAN_STAMP || target_make_folder(&site->target, arrival->at) ||
               (errno == EEXIST && target_leads_to_folder(&site->target, arrival->at));
    if (arrival->plan == PLAN_STAMP)
        return stamping_apply(site, arrival, true);
    return arrival->plan == PLAN_REPLACE || part_place(&site->parts, &arrival->part, arrival->at);
}

/* All that can fail without a trace is done before the first name changes. Gives the arrival that
 * failed, with errno, or NULL. */
static arrival_t *delivery_land(site_t *site, delivery_t *delivery)
{
    arrival_t *end = delivery->arrivals + delivery->count;

    for (arrival_t *each = delivery->arrivals; each < end; each++)
        if (each->plan >= PLAN_PLACE && arrival_has_content(each) &&
            !stamping_apply(site, each, true))
            return each;
    for (arrival_t *each = delivery->arrivals; each < end; each++)
        if ((each->landed = each->version && !each->apart))
            each->version->landed++;
    for (arrival_t *each = delivery->arrivals; each < end; each++)
        if (each->landed && !arrival_land(site, each))
            return each;
    for (arrival_t *each = end; each-- > delivery->arrivals;)
        if (each->plan == PLAN_PRUNE)
            unlinkat(site->target.fd, each->at, AT_REMOVEDIR);
    return NULL;
}

/* A name that was taken at the last moment is like one that was taken before. */
static bool delivery_fail(site_t *site, delivery_t *delivery, arrival_t *culprit)
{
    int cause = errno;

    culprit->plan = PLAN_BLOCKED;
    culprit->why = delivery->failed ? WHY_FAILED : WHY_IN_THE_WAY;
    if (cause == EEXIST)
        return delivery_set_aside(site, delivery);
    if (culprit->landed)
        delivery_set_aside(site, delivery);
    errno = cause;
    return site_refuse_unwritten(site, culprit, culprit->name);
}

static void held_limit(landing_t *self, const delivery_t *delivery)
{
    for (size_t i = 0; i < delivery->count; i++) {
        const arrival_t *each = &delivery->arrivals[i];
        struct stat status;

        if (each->plan != PLAN_REPLACE || each->is_original || each->version->before ||
            !target_stat(&self->site->target, each->version->displaced, &status))
            continue;
        self->held_bytes += (uint64_t)status.st_size;
        if (self->held_bytes > HELD_RESULTS_LIMIT &&
            unlinkat(self->site->target.fd, each->version->displaced, 0) == 0)
            each->version->displaced = NULL;
    }
}

/* An earlier fetch, which had not seen the other task, may have given these files their names. */
static void delivery_recognise(site_t *site, delivery_t *delivery)
{
    arrival_t *end = delivery->arrivals + delivery->count;
    bool is_there = true;

    verdict_reach(site, delivery);
    for (arrival_t *each = delivery->arrivals; each < end; each++) {
        is_there &= each->plan <= PLAN_STAMP;
        each->plan = MIN(each->plan, PLAN_FOUND);
    }
    if (!is_there)
        return;
    delivery_land(site, delivery);
    for (arrival_t *each = delivery->arrivals; each < end; each++)
        if (each->plan == PLAN_FOUND)
            part_discard(&site->parts, &each->part);
}

/* Sets aside one arrival, with all that is in it. */
static bool arrival_set_apart(site_t *site, arrival_t *first, bool is_new)
{
    const arrival_t *end = first->delivery->arrivals + first->delivery->count;
    delivery_t branch = {first->delivery->task, first->delivery->failed, .arrivals = first};

    while (first + branch.count < end && first[branch.count].path &&
           file_path_within(first->path, first[branch.count].path))
        branch.count++;
    if (is_new)
        delivery_recognise(site, &branch);

    bool put = delivery_set_aside(site, &branch);

    for (size_t i = 0; i < branch.count; i++) {
        first[i].apart = true;
        first[i].plan = PLAN_NOTHING;
    }
    return put;
}

/* What tasks disagree on goes aside for each of them. */
static bool delivery_add_versions(landing_t *self, delivery_t *delivery)
{
    arrival_t *end = delivery->arrivals + delivery->count;
    bool going = true;

    for (arrival_t *each = delivery->arrivals; each < end; each++) {
        const version_t *rival =
            each->path ? versions_add(&self->names, &self->site->arena, each) : NULL;

        for (arrival_t *giver = rival ? rival->givers : NULL; giver; giver = giver->next_giver)
            if (giver->landed)
                going = arrival_set_apart(self->site, giver, false) && going;
    }
    for (arrival_t *each = delivery->arrivals; going && each < end; each++)
        if (!each->apart && each->version && each->version->name->contested)
            going = arrival_set_apart(self->site, each, true);
    return going;
}

/* The same where the other task's file came with an earlier fetch. `clear` says whether the rest
 * can land. */
static bool delivery_judge(site_t *site, delivery_t *delivery, bool *clear)
{
    if ((*clear = verdict_reach(site, delivery)))
        return true;
    for (arrival_t *each = delivery->arrivals; each < delivery->arrivals + delivery->count; each++)
        if (each->plan == PLAN_BLOCKED && each->why == WHY_CONTESTED &&
            !arrival_set_apart(site, each, false))
            return false;
    *clear = verdict_reach(site, delivery);
    return true;
}

bool landing_add(landing_t *self, delivery_t *delivery)
{
    site_t *site = self->site;
    bool clear;

    VECTOR_PUSH(self->deliveries, delivery);
    if (!links_anchor(site, delivery) || !delivery_add_versions(self, delivery) ||
        !delivery_judge(site, delivery, &clear))
        return false;
    if (!clear)
        return delivery_set_aside(site, delivery);

    arrival_t *culprit = delivery_land(site, delivery);

    if (culprit)
        return delivery_fail(site, delivery, culprit);
    held_limit(self, delivery);
    return aside_put_outsiders(site, delivery) && folders_stamp(site, delivery);
}

void landing_report_news(landing_t *self, const delivery_t *delivery)
{
    aside_report_t report = {0};

    aside_report_add(&report, delivery);
    aside_report_say(&report, self->site->jm, &self->said, false);
}

void landing_finish(landing_t **self_at, jm_fetched_t *fetched)
{
    landing_t *self = *self_at;
    aside_report_t report = {0};

    for (size_t i = 0; i < self->deliveries.count; i++)
        aside_report_add(&report, self->deliveries.at[i]);
    aside_report_say(&report, self->site->jm, &self->said, true);
    *fetched = report.fetched;
    task_names_close(&self->site->names);
    free((void *)self->deliveries.at);
    free(self);
    *self_at = NULL;
}
