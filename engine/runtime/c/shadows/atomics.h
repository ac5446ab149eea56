/* Atomic additions to shadows. */

#pragma once

#include "abi/kinds.h"
#include "base/names.h"

#define DECLARE_ADD_SHARED(number) void PUBLIC(add_shared_##number)(void *to, const void *from);

FOR_EACH_KIND(DECLARE_ADD_SHARED)

void add_atomically(enum Kind kind, void *to, const void *from);
