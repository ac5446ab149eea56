/* The steps that a library's hook leaves on the tape. */

#pragma once

#include "base/context.h"
#include "base/names.h"

#include <stddef.h>

/* Tapes a step, and returns its record of `size` bytes. Without a function, the record only holds data for later steps.
 */
void *PUBLIC(add_step)(Context *context, size_t size, void (*reverse)(Context *, void *));

/* Marks where the steps of one hook start. */
void PUBLIC(begin_steps)(Context *context);

/* Stops the program, with the reason added to the message's first line. */
_Noreturn void PUBLIC(stop_hook)(const char *message, const char *reason);
