/* libzmq orders a send before its receipt with atomics that ThreadSanitizer cannot see, since
 * libzmq is not built with it. These tell it of a pointer that goes to another thread that way. */
#pragma once

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HANDOVER_SEND(pointer) __tsan_release(pointer)
#define HANDOVER_RECEIVE(pointer) __tsan_acquire(pointer)
#else
#define HANDOVER_SEND(pointer) (void)(pointer)
#define HANDOVER_RECEIVE(pointer) (void)(pointer)
#endif
