/* Between the tags of granules and those of single bytes. */

#pragma once

#include "tags/table.h"
#include "tags/tag.h"

/* The tag of a granule with these bytes, which is `SPLIT` if no other describes them. */
Tag granule_of(Tags *tags, const Byte *bytes, unsigned count);

/* The tags of up to eight bytes. */
Pair pair_of(Tags *tags, const Byte *bytes, unsigned count);

/* The inverse of `pair_of`. */
void unpack(const Tags *tags, Pair pair, unsigned count, Byte *bytes);
