#include "worker/guardian/files/cache_turn.h"

#include "common/base/clock.h"
#include "common/task/inherited.h"
#include "worker/guardian/files/cache_access.h"

#include <unistd.h>

#define FIRST_PAUSE (MILLISECOND / 10)
#define LONGEST_PAUSE (10 * MILLISECOND)

bool cache_turn_may_go_on(void *guardian)
{
    fault_t ignored;

    cache_access_may_go_on(guardian, &ignored);
    return !((guardian_t *)guardian)->preparation.stopped;
}

bool cache_turn_begin(cache_check_t *turn, guardian_t *guardian, int fd, cache_turn_kind_t kind)
{
    for (useconds_t pause = FIRST_PAUSE; !cache_check_begin(turn, guardian->cache, fd);
         pause = MIN(2 * pause, LONGEST_PAUSE)) {
        if (kind == CACHE_TURN_PREPARES && !cache_turn_may_go_on(guardian))
            return false;
        usleep(pause);
    }
    guardian->preparation.has_turn = true;
    return true;
}

void cache_turn_end(cache_check_t *turn, guardian_t *guardian)
{
    guardian->preparation.has_turn = false;
    cache_check_end(turn);
}

/* Files past the limit fail their task, whatever is in them. */
static bool results_are_sound(const file_source_t *source, const cache_entry_t *cache_entry,
                              uint64_t size)
{
    inherited_t files = {0};
    fault_t fault;
    bool read = cache_entry->attempt
                    ? inherited_read_stream(&files, source,
                                            &(inherited_stream_t){cache_entry, size}, &fault)
                    : inherited_read(&files, source, cache_entry, &fault);

    inherited_free(&files);
    return read || fault.kind == FAULT_INPUT;
}

static bool entry_is_sound(const file_source_t *source, const cache_entry_t *cache_entry,
                           uint64_t size)
{
    Pb__FileEntry blob = {.size = size, .digest.data = (uint8_t *)cache_entry->digest.bytes};

    return cache_entry->job ? results_are_sound(source, cache_entry, size)
                            : file_source_holds(source, &blob);
}

bool cache_turn_check(guardian_t *guardian, const cache_entry_t *cache_entry, int fd,
                      cache_turn_kind_t kind)
{
    file_source_t source = {fd, .context = guardian};
    cache_check_t turn;

    if (!cache_turn_begin(&turn, guardian, fd, kind))
        return false;
    if (kind == CACHE_TURN_PREPARES) {
        source.go_on = cache_turn_may_go_on;
        cache_check_touch(&turn);
    }
    if (turn.verdict == CACHE_UNCHECKED) {
        if (entry_is_sound(&source, cache_entry, (uint64_t)turn.status.st_size))
            turn.verdict = CACHE_SOUND;
        else if (!source.go_on || !guardian->preparation.stopped)
            turn.verdict = CACHE_DAMAGED;
    }
    if (turn.verdict == CACHE_DAMAGED)
        cache_access_discard(guardian, cache_entry, fd);
    cache_turn_end(&turn, guardian);
    return turn.verdict == CACHE_SOUND;
}
