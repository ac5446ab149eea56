/* The end of a request. */

#pragma once

#include "base/context.h"
#include "base/names.h"

void PUBLIC(release)(Context *context);
