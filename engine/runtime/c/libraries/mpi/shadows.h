/* The derivatives of MPI's buffers. */

#pragma once

#include "libraries/mpi/calls.h"

#include <stddef.h>

/* Reads one of an array of floats, each of `size` bytes. */
double get(const void *numbers, size_t size, size_t index);

void set(void *numbers, size_t size, size_t index, double value);

enum Access { READ, TAKE, WRITE, ADD };

/* Moves derivatives between a buffer's shadow and `numbers`, which it returns. To take is to read and leave zero. A
 * constant has zeros, and keeps them. */
char *access_shadow(Buffer buffer, enum Access access, char *numbers);

/* For reverse mode: gives tagged memory a dense shadow, which lasts until the reverse sweep. */
Buffer pinned(const Call *call, Buffer buffer, _Bool is_written);

/* For forward mode: copies the buffer's tangents into `numbers`, which it returns. */
char *read_tangents(const Call *call, Buffer buffer, char *numbers);

/* For forward mode: makes `numbers` the buffer's tangents, and returns `numbers`. */
char *write_tangents(const Call *call, Buffer buffer, char *numbers);

/* Integers that are received replace whatever the tags said. */
void write_integers(const Call *call, Buffer buffer);
