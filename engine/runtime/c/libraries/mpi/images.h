/* The derivatives of buffers. An *image* holds them in one direction, in the places that their floats have in a
 * message. Its other bytes are zero. So ranks agree on an image whatever they know of each other's memory. */

#pragma once

#include "libraries/mpi/buffers.h"

#include <stddef.h>

/* Reads and writes one of an array of floats. */
double get(const char *floats, Sort sort, size_t index);
void set(char *floats, Sort sort, size_t index, double value);

/* Whether a derivative may be in its memory. */
_Bool keeps_derivatives(const Buffer *buffer);

/* For forward mode. The first fills an image of zeros, and returns it. */
char *read_tangents(const Call *call, const Buffer *buffer, size_t lane, char *image);
void write_tangents(const Call *call, const Buffer *buffer, size_t lane, const char *image);

/* Where the reverse sweep finds a buffer's adjoints. */
typedef struct Pinned Pinned;

/* For reverse mode: leaves that on the tape, as the call reads or writes the buffer. */
const Pinned *pin(const Call *call, const Buffer *buffer, size_t lane, _Bool is_written);

/* Moves the adjoints of a buffer that was written into an image of zeros, and returns that. */
char *take_adjoints(const Pinned *pinned, char *image);

/* Adds an image to the adjoints of a buffer that was read. */
void add_adjoints(const Pinned *pinned, const char *image);
