/* Loads and stores of tags. */

#pragma once

#include "base/names.h"
#include "tags/table.h"
#include "tags/tag.h"

#include <stddef.h>
#include <stdint.h>

/* Loads a tag for each of `count` bytes. */
void load_bytes(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, unsigned count, Byte *bytes);

/* Loads the tags of up to eight bytes. */
Pair PUBLIC(tag_load)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size);

/* Stores the tags of up to eight bytes. */
void PUBLIC(tag_store)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag low, Tag high,
                       Tag hint);

/* Gives all bytes the same tag, which must be one that does not depend on its place. */
void PUBLIC(tag_fill)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag tag);

/* Clears the tags of memory that begins or ends its life, in all directions. */
void PUBLIC(tag_clear)(Tags *tags, uintptr_t address, size_t size);
