/* Whom a message is for, beside a task's number, or 0 for all. */
#pragma once

#include <stdint.h>

/* The job's clients alone. Such a message leaves the mailbox once one has received it. */
#define MAIL_TO_CLIENTS UINT32_MAX
