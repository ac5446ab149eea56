/* Stops the program if a condition holds. */

#pragma once

#include "base/names.h"

void PUBLIC(fail_if)(_Bool condition, const char *message);
