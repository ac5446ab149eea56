/* What an allocation held when a kernel read it. */

#pragma once

#include <stddef.h>

typedef struct Backup {
  char *start;
  size_t size;
  /* Null while the allocation itself still holds the contents. */
  char *copy;
  size_t holders;
  struct Backup *next;
} Backup;

Backup *take_backup(char *start, size_t size);
void drop_backup(Backup *it);

/* Call it before these bytes are written or freed. */
void save_backups(const char *start, size_t size);
