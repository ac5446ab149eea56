/* Tags at reads and writes of files. A file keeps no tags, so once active bytes have gone into one, whatever is read
 * from it is poison. */

#include "abi/tags.h"
#include "base/names.h"
#include "tags/access.h"
#include "tags/table.h"
#include "tags/tag.h"
#include "tags/uses.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

#define ANY_FILE UINT64_MAX

typedef struct File {
  struct File *previous;
  uint64_t identity;
} File;

/* The same for all streams and descriptors of a file, and for both ends of a pipe. All sockets count as one. */
ROLE(Passive)
NOINLINE uint64_t PUBLIC(passive_identity_of)(uintptr_t file, enum Handle handle) {
  if (handle == UNKNOWN_FILE)
    return ANY_FILE;
  struct stat status;
  const _Bool has_status = fstat(handle == STREAM ? fileno((FILE *)file) : (int)file, &status) == 0;
  return !has_status || S_ISSOCK(status.st_mode) ? 0 : status.st_ino ^ (uint64_t)status.st_dev << 40;
}

static _Bool holds_active_bytes(const Table *table, uint64_t identity) {
  const File *file = table->files;
  while (file && file->identity != identity && file->identity != ANY_FILE)
    file = file->previous;
  return file;
}

/* Notes that active bytes go into the file. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_spill)(Tags *tags, uintptr_t file, enum Handle handle) {
  Table *table = tags->table;
  const uint64_t identity = PUBLIC(passive_identity_of)(file, handle);
  lock(table, &table->lock);
  if (!holds_active_bytes(table, identity)) {
    File *added = carve(table, sizeof *added);
    *added = (File){table->files, identity};
    table->files = added;
  }
  unlock(table, &table->lock);
}

/* Notes that these bytes go into the file, if any of them is active. */
ROLE(OnTags)
NOINLINE void PUBLIC(tag_write)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, uintptr_t file,
                                enum Handle handle) {
  for (size_t at = 0; at < size; at++) {
    Byte byte;
    load_bytes(tags, lane, address + at, origin, 1, &byte);
    if (is_of_float(with_use(tags, byte.tag)) || sort_of(byte.tag) == POISON)
      return PUBLIC(tag_spill)(tags, file, handle);
  }
}

/* The tag of what is read from the file. */
ROLE(OnTags)
NOINLINE Tag PUBLIC(tag_read)(Tags *tags, uintptr_t file, enum Handle handle, const char *site) {
  Table *table = tags->table;
  lock(table, &table->lock);
  const _Bool is_spoilt = table->files && holds_active_bytes(table, PUBLIC(passive_identity_of)(file, handle));
  unlock(table, &table->lock);
  return is_spoilt ? tag_of(POISON, site) : 0;
}
