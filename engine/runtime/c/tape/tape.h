/* The stack on which the forward sweep leaves values for the reverse sweep. */

#pragma once

#include "base/context.h"
#include "base/names.h"

#include <stddef.h>
#include <stdint.h>

/* Reserves `size` bytes. The mark pairs this push with its pop, so that an outer request knows what each pop returns.
 */
void *PUBLIC(push)(Context *context, size_t size, uint64_t mark);

/* Returns the bytes of the latest push that has not been popped. */
void *PUBLIC(pop)(Context *context, size_t size, uint64_t mark);
