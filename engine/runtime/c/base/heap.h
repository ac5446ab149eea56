/* Allocation that cannot fail. */

#pragma once

extern const char NO_MEMORY[];

/* Returns the block that an allocator has given, and stops the program if that is null. */
void *checked(void *block);
