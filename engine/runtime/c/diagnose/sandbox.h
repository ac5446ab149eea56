/* Copies of the process, whose effects nobody sees. */

#pragma once

#include <stddef.h>

typedef enum { FINISHED, HAS_EFFECTS, DOES_NOT_RETURN, IS_TOO_SLOW, NO_SANDBOX } Ending;

enum { FINISHED_CODE = 86, NO_SANDBOX_CODE };

/* Maps zeroed memory, which costs nothing until it is touched. With `MAP_SHARED`, copies of the process share it. */
void *reserve(size_t size, int sharing);

/* Ends a copy at once, without the program's handlers. */
_Noreturn void leave(int code);

/* Does the work in a copy of the process, and waits for that. Unlike with `fork`, the program's handlers do not run, it
 * gets no signal, and its own `wait` does not see the copy. */
Ending in_copy(void (*work)(void *), void *state);

__attribute__((weak)) int omp_get_max_threads(void);

/* In a copy: its output is lost, it cannot write to memory of other processes, and its teams have one thread. */
void isolate(const void *except);

/* From here on, a system call that could be noticed outside ends the copy, and so does the time limit. */
void forbid_effects(unsigned seconds);
