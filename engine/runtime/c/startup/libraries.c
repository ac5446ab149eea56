/* Finds the private symbols of shared libraries, before an object's first request. The program stops if the loader
 * has chosen other definitions than those that were differentiated. */

#include "base/names.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  uintptr_t base;
  /* The number of its block of thread-local variables. */
  size_t module;
} Loaded;

typedef struct {
  const char *build_id;
  Loaded found;
  _Bool is_found;
} Search;

static _Noreturn void stop(const char *message) {
  fprintf(stderr, "%s\n", message);
  abort();
}

static _Bool spells(const char *digits, const unsigned char *bytes, size_t size) {
  for (size_t index = 0; index < 2 * size; index++)
    if (digits[index] != "0123456789abcdef"[bytes[index / 2] >> (index % 2 ? 0 : 4) & 15])
      return 0;
  return !digits[2 * size];
}

static _Bool has_build_id(uintptr_t base, const ElfW(Phdr) * notes, const char *build_id) {
  const size_t align = notes->p_align == 8 ? 8 : 4;
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= notes->p_memsz;) {
    const ElfW(Nhdr) *note = (const void *)(base + notes->p_vaddr + at);
    const size_t start = (sizeof *note + note->n_namesz + align - 1) / align * align;
    if (note->n_type == NT_GNU_BUILD_ID && spells(build_id, (const unsigned char *)note + start, note->n_descsz))
      return 1;
    at += (start + note->n_descsz + align - 1) / align * align;
  }
  return 0;
}

static int look_for_library(struct dl_phdr_info *object, UNUSED size_t size, void *state) {
  Search *search = state;
  for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
    search->is_found |= part->p_type == PT_NOTE && has_build_id(object->dlpi_addr, part, search->build_id);
  search->found = (Loaded){object->dlpi_addr, object->dlpi_tls_modid};
  return search->is_found;
}

/* The build id is in hexadecimal. */
void PUBLIC(find_library)(Loaded *library, const char *build_id, const char *message) {
  Search search = {.build_id = build_id};
  if (!dl_iterate_phdr(look_for_library, &search))
    stop(message);
  *library = search.found;
}

void *PUBLIC(address_in)(const Loaded *library, size_t offset) { return (void *)(library->base + offset); }

void *__tls_get_addr(size_t *module_and_offset);

void *PUBLIC(thread_address_in)(const Loaded *library, size_t offset) {
  return __tls_get_addr((size_t[]){library->module, offset});
}

/* Null if no library has it, as for a weak reference. */
void *PUBLIC(look_up)(const char *symbol) { return dlsym(RTLD_DEFAULT, symbol); }

/* In an executable with fixed addresses, the address of a library's function is that of the executable's PLT entry. */
static _Bool is_jump_to_library(const void *function) {
  Dl_info place;
  const ElfW(Sym) *entry = NULL;
  return dladdr1(function, &place, (void **)&entry, RTLD_DL_SYMENT) && entry && entry->st_shndx == SHN_UNDEF;
}

void PUBLIC(expect_in_library)(const Loaded *library, size_t offset, const char *symbol, const char *message) {
  const void *const expected = PUBLIC(address_in)(library, offset), *const found = dlsym(RTLD_DEFAULT, symbol);
  if (found && found != expected && !(is_jump_to_library(found) && dlsym(RTLD_NEXT, symbol) == expected))
    stop(message);
}

static _Bool holds(const struct dl_phdr_info *object, uintptr_t address) {
  for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
    if (part->p_type == PT_LOAD && address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
      return 1;
  return 0;
}

static int holds_it_and_us(struct dl_phdr_info *object, UNUSED size_t size, void *address) {
  return holds(object, (uintptr_t)address) && holds(object, (uintptr_t)holds_it_and_us);
}

void PUBLIC(expect_here)(void *function, const char *message) {
  if (!dl_iterate_phdr(holds_it_and_us, function) && !is_jump_to_library(function))
    stop(message);
}

void PUBLIC(start_once)(void (*start)(void)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
}
