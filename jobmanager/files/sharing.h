/* What the store needs of the stored files, to give a task the result of an earlier one. */
#pragma once

#include "jobmanager/store/store.h"

extern const store_files_t STORED_FILES;
