/* The manager's stored files. Each is one number, which travels in one Put or Get. The real core
 * says who may move it, in which folder it lies, and when that folder goes. */
#pragma once

#include "tests/sim/cluster/caller.h"

/* The manager's side. */
const Pb__Message *stored_serve(const job_folder_t *folder, const Pb__Message *request,
                                arena_t *arena);
void stored_remove(const job_folder_t *folder);
void stored_sweep(core_t *core); /* removes the folders that no job owns */
bool stored_has_folder(const job_key_t *key);
void stored_back_up(void);
void stored_restore(void);
void stored_clear(void);

/* A peer's side. Both return the file's name, to fill in. */
Pb__FileRef *stored_put(caller_t *caller, uint64_t content, reply_handler_t *on_reply);
Pb__FileRef *stored_get(caller_t *caller, reply_handler_t *on_reply);

/* Names the blob that holds `content`. */
void stored_name_blob(caller_t *caller, Pb__FileRef *file, uint64_t content);

/* UINT64_MAX unless the reply holds a file. */
uint64_t stored_content(const Pb__Message *reply);
