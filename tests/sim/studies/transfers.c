/* How long every worker takes to get a job's files over limited ports, with and without faults. */
#include "tests/sim/studies/fetchers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PAYLOAD (32 * MIB)
#define PORT_RATE 12.5 /* 100 Mbit/s */
#define LINK_TIME (PAYLOAD / PORT_RATE)

/* Of a job's link times, those that are not simulated: the client's upload, and the task. */
#define OTHER_LINK_TIMES 1.11

typedef enum {
    SOUND,
    SLOW_PORT,
    SLOW_SENDER,
    KILLED,
    CUT_OFF,
    DAMAGES,
    SERVES_NONE,
    ALL_FIREWALLED,
    MANAGER_RESTARTS,
    TURNED_OFF,
} mishap_t;

typedef struct {
    const char *name;
    mishap_t mishap;
    double allowance; /* in link times, beyond a plain broadcast's target */
    uint32_t files;
    uint32_t workers_limit;
    int64_t spread;
    bool second_job; /* only its time counts */
} case_t;

static const case_t cases[] = {
    {"one file", SOUND, 0, .files = 1},
    {"begun over 0.3 s", SOUND, 0.1, .files = 1, .spread = 300 * MILLISECOND},
    {"4 files", SOUND, 0.3, .files = 4, .workers_limit = 100},
    {"32 files", SOUND, 1, .files = 32, .workers_limit = 100},
    {"a slow port", SLOW_PORT, 0.3, .files = 1},
    {"the same, known", SLOW_PORT, 0, .files = 1, .workers_limit = 100, .second_job = true},
    {"a slow sender", SLOW_SENDER, 0.4, .files = 1},
    {"a source is killed", KILLED, 0.3, .files = 1},
    {"a source is cut off", CUT_OFF, 0.7, .files = 1},
    {"a source damages", DAMAGES, 0.3, .files = 1},
    {"one serves none", SERVES_NONE, 0.2, .files = 1},
    {"the manager restarts", MANAGER_RESTARTS, 1.5, .files = 1},
    {"all firewalled, known", ALL_FIREWALLED, 0, .files = 1, .workers_limit = 10,
     .second_job = true},
    {"turned off", TURNED_OFF, 0, .files = 1, .workers_limit = 10},
};

static struct {
    const case_t *what;
    uint32_t workers;
    fetcher_t *victim;
    size_t ended; /* the fetchers before this one have */
} trial;

static bool mishap_spares(const fetcher_t *fetcher)
{
    mishap_t mishap = trial.what->mishap;

    return fetcher != trial.victim ||
           (mishap != SLOW_PORT && mishap != KILLED && mishap != CUT_OFF);
}

static bool others_have_ended(void)
{
    while (trial.ended < trial.workers &&
           (lab.fetchers.at[trial.ended]->ended_at || !mishap_spares(lab.fetchers.at[trial.ended])))
        trial.ended++;
    return trial.ended == trial.workers;
}

static bool victim_has_ended(void)
{
    return trial.victim->ended_at;
}

static void mishap_prepare(mishap_t mishap)
{
    trial.victim->in.capacity /= mishap == SLOW_PORT ? 10 : 1;
    trial.victim->out.capacity /= mishap == SLOW_PORT || mishap == SLOW_SENDER ? 10 : 1;
    trial.victim->serves_none = mishap == SERVES_NONE;
    for (size_t i = 0; i < trial.workers; i++)
        lab.fetchers.at[i]->firewalled = mishap == ALL_FIREWALLED;
}

static void mishap_strike(mishap_t mishap)
{
    trial.victim->damages = mishap == DAMAGES;
    if (mishap == KILLED)
        host_crash(trial.victim->host, DAY);
    if (mishap == CUT_OFF)
        port_partition(&trial.victim->host->port, DAY);
    if (mishap == MANAGER_RESTARTS)
        head_crash(false, 100 * MILLISECOND);
}

static void others_await(void)
{
    trial.ended = 0;
    expect(agenda_run(others_have_ended, agenda_now() + HOUR), "progress: a fetch never ends");
}

static void second_job_begin(void)
{
    others_await();
    expect(agenda_run(victim_has_ended, agenda_now() + HOUR), "progress: a fetch never ends");
    pool_run_for(SECOND);
    lab.from_manager = lab.from_workers = 0;
    for (size_t i = 0; i < trial.workers; i++) {
        lab.fetchers.at[i]->first_file = lab.files;
        fetcher_begin(lab.fetchers.at[i]);
    }
}

static void stranger_check(void)
{
    fetcher_t *stranger = lab_add_fetcher();

    pool_run_for(SECOND / 10);
    fetcher_begin(stranger);
    pool_run_for(lab.spread + SECOND / 10);
    expect(stranger->refused, "requests: a worker with no task is not refused");
}

static void trial_open(const case_t *what, uint32_t workers)
{
    core_settings_t settings = pool_settings();

    settings.through_manager = what->mishap == TURNED_OFF;
    lab = (lab_t){.file_size = PAYLOAD / what->files,
                  .files = what->files,
                  .all_files = 2 * what->files,
                  .rate = PORT_RATE,
                  .spread = what->spread ?: 10 * MILLISECOND};
    lab_open(settings);
    for (uint32_t i = 0; i < workers; i++)
        lab_add_fetcher();
    trial =
        (typeof(trial)){what, workers, .victim = lab.fetchers.at[chance_between(0, workers - 1)]};
    trial.victim->first = one_in(2);
    mishap_prepare(what->mishap);
}

/* In link times, and what the manager sent in payloads. */
static double trial_run(const case_t *what, uint32_t workers, double *from_manager)
{
    trial_open(what, workers);

    port_t *user = pool_add_user();

    pool_await_all();
    pool_submit(user, (Pb__JobOptions)PB__JOB_OPTIONS__INIT, workers, 0);
    if (what->second_job)
        second_job_begin();

    int64_t began = agenda_now();

    pool_run_for((int64_t)((0.05 + 0.85 * chance_fraction()) * LINK_TIME));
    mishap_strike(what->mishap);
    others_await();

    double took = (double)(agenda_now() - began) / LINK_TIME;

    *from_manager = lab.from_manager / PAYLOAD;
    expect(what->mishap != TURNED_OFF || lab.from_workers == 0, "requests: a worker was a source");
    if (what->mishap == SOUND)
        stranger_check();
    lab_close();
    return took + OTHER_LINK_TIMES;
}

static double case_target(const case_t *what, uint32_t workers)
{
    if (what->mishap == ALL_FIREWALLED || what->mishap == TURNED_OFF)
        return OTHER_LINK_TIMES + workers + 0.1 + what->allowance;
    return (workers <= 8 ? 2.4 : workers <= 32 ? 2.6 : 3) + what->allowance;
}

static bool case_run(const case_t *what, uint32_t workers, uint32_t seeds)
{
    figures_t times = {0};
    double most_sent = 0, sent;

    for (uint32_t seed = 1; seed <= seeds; seed++) {
        chance_seed(seed);

        double took = trial_run(what, workers, &sent);

        VECTOR_PUSH(times, took);
        most_sent = fmax(most_sent, sent);
    }

    double worst = figures_quantile(&times, 1);

    printf("%-24s %7.2f %7.2f %7.2f %14.2f\n", what->name, figures_quantile(&times, 0.5), worst,
           case_target(what, workers), most_sent);
    free(times.at);
    return worst <= case_target(what, workers);
}

bool study_transfers(uint32_t workers, uint32_t seeds)
{
    bool met = true;

    printf("%u workers, in link times:\n%-24s %7s %7s %7s %14s\n", workers, "", "median", "worst",
           "target", "manager sends");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (!cases[i].workers_limit || workers <= cases[i].workers_limit)
            met &= case_run(&cases[i], workers, seeds);
    return met;
}
