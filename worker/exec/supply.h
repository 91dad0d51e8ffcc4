/* A guardian's parcels of its job. It asks workerd for those that the cache lacks, and while it
 * waits it obeys as it would for a running task. After a stop, everything here fails. */
#pragma once

#include "worker/exec/guardian.h"

/* Has those that are missing fetched, and does not wait for them. */
void supply_order(guardian_t *guardian, const parcel_t *parcels, size_t count);

/* Until all that were ordered are in the cache. */
bool supply_await(guardian_t *guardian, fault_t *fault);

/* Waits a moment for them to get further. */
bool supply_pause(guardian_t *guardian, fault_t *fault);

/* A descriptor of a blob that is on its way, or -1. It only grows, and is not yet verified. */
int supply_open_draft(const guardian_t *guardian, const parcel_t *parcel);

/* The inode of the parcel if it is in the cache, or else 0. */
uint64_t supply_inode(const guardian_t *guardian, const parcel_t *parcel);

/* A descriptor to read it by, or -1. */
int supply_open(guardian_t *guardian, const parcel_t *parcel, fault_t *fault);

/* Takes a damaged one out of the cache, so that it is fetched again. */
void supply_discard(const guardian_t *guardian, const parcel_t *parcel);

/* Its place in the cache, to free(). */
char *supply_path(const guardian_t *guardian, const parcel_t *parcel);

/* During other long work before a task: false if it is no longer wanted. */
bool supply_may_go_on(guardian_t *guardian, fault_t *fault);
