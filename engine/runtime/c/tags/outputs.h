/* The end of the forward sweep, as far as other files need it. */

#pragma once

#include "tags/table.h"

/* Swaps what the end of the forward sweep has written to the caller's shadows with what was there before. A step that
 * runs again must find the pointers that it found the first time. */
void exchange_mirrors(Table *table);
