/* The blocks that a request recycles: temporary arrays, and their shadows. */

#pragma once

#include "base/names.h"

typedef struct Pool Pool;

void PUBLIC(passive_release_pool)(Pool *pool);
