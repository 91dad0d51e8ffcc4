/* Each algorithm offers its schedules to the search. Those that improve on the best one need one to
 * start from, and run while search_goes_on. */
#pragma once

#include "client/plan/search.h"

typedef enum {
    LIST_HEFT,
    LIST_ETF,
    LIST_LGCF,
    LIST_LPF,
    LIST_HLF,
    LIST_LPTF,
    LIST_KINDS
} list_kind_t;

void list_schedule(search_t *search, list_kind_t kind, direction_t direction);

/* Each task's longest path to the exit, by mean times and mean routes. */
double *list_ranks(const graph_t *graph, direction_t direction);

void cluster_merge(search_t *search);
void cluster_split(search_t *search);

/* These refuse a graph outside their class, and prove their result. */
bool special_hu(search_t *search, fault_t *fault);
bool special_coffman_graham(search_t *search, fault_t *fault);
bool special_interval_order(search_t *search, fault_t *fault);

void improve_by_passes(search_t *search);
void improve_by_annealing(search_t *search);
void improve_by_tabu(search_t *search);
void improve_by_breeding(search_t *search);

/* What the exact search has ruled out, kept from one turn to the next. All zeroes is empty. */
typedef struct {
    uint32_t *buckets;
    VECTOR(uint64_t) words;
} memo_t;

/* Branch and bound: for a graph_is_plain, and for any. Their recursion is as deep as the graph has
 * tasks. */
#define EXACT_TASKS_LIMIT 2000
void exact_plain(search_t *search, direction_t direction, memo_t *memo);

/* Looks only for schedules no longer than `ceiling`, which is not under the bound. Returns whether
 * it saw them all; the bound has then risen. */
bool exact_general(search_t *search, direction_t direction, double ceiling);
