/* Models of the parts of `std::string` that libstdc++ has compiled into its library. They serve requests in which
 * active bytes pass through a string. */

#include "base/names.h"
#include "base/sizes.h"

#include <stddef.h>
#include <string.h>

enum { SHORT_STRING = 15 };

typedef struct {
  char *text;
  size_t length;
  union {
    char own[SHORT_STRING + 1];
    size_t capacity;
  };
} String;

void *_Znwm(size_t), _ZdlPv(void *);
_Noreturn void _ZSt20__throw_out_of_range_fmtPKcz(const char *, ...);

#define STRING(name) MODEL(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE##name)

static INLINE size_t capacity_of(const String *string) {
  return string->text == string->own ? SHORT_STRING : string->capacity;
}

static INLINE void take_text(String *string, char *text, size_t capacity) {
  if (string->text != string->own)
    _ZdlPv(string->text);
  string->text = text;
  string->capacity = capacity;
}

static INLINE void end_text(String *string, size_t length) { string->text[string->length = length] = 0; }

char *STRING(9_M_createERmm)(UNUSED String *string, size_t *capacity, size_t old) {
  if (*capacity > old && *capacity < 2 * old)
    *capacity = 2 * old;
  return _Znwm(*capacity + 1);
}

/* Moves to a larger block, with `count` bytes in place of the `removed` ones. The length stays as it is. */
void STRING(9_M_mutateEmmPKcm)(String *string, size_t start, size_t removed, const char *bytes, size_t count) {
  size_t capacity = string->length + count - removed;
  char *text = STRING(9_M_createERmm)(string, &capacity, capacity_of(string));
  memcpy(text, string->text, start);
  if (bytes)
    memcpy(text + start, bytes, count);
  memcpy(text + start + count, string->text + start + removed, string->length - start - removed);
  take_text(string, text, capacity);
}

/* Without bytes, it leaves a gap. They may be the string's own. */
String *STRING(10_M_replaceEmmPKcm)(String *string, size_t start, size_t removed, const char *bytes, size_t count) {
  const size_t length = string->length + count - removed, rest = string->length - start - removed;
  if (length > capacity_of(string)) {
    STRING(9_M_mutateEmmPKcm)(string, start, removed, bytes, count);
  } else {
    char *const gap = string->text + start;
    char *const aside = bytes && rest ? memcpy(_Znwm(count), bytes, count) : NULL;
    memmove(gap + count, gap + removed, rest);
    if (bytes)
      memmove(gap, aside ?: bytes, count);
    _ZdlPv(aside);
  }
  end_text(string, length);
  return string;
}

String *STRING(14_M_replace_auxEmmmc)(String *string, size_t start, size_t removed, size_t count, char byte) {
  STRING(10_M_replaceEmmPKcm)(string, start, removed, NULL, count);
  for (size_t index = 0; index < count; index++)
    string->text[start + index] = byte;
  return string;
}

String *STRING(9_M_appendEPKcm)(String *string, const char *bytes, size_t count) {
  return STRING(10_M_replaceEmmPKcm)(string, string->length, 0, bytes, count);
}

void STRING(9_M_assignERKS4_)(String *string, const String *other) {
  STRING(10_M_replaceEmmPKcm)(string, 0, string->length, other->text, other->length);
}

void STRING(8_M_eraseEmm)(String *string, size_t start, size_t count) {
  STRING(10_M_replaceEmmPKcm)(string, start, count, NULL, 0);
}

void STRING(6resizeEmc)(String *string, size_t length, char byte) {
  if (length > string->length)
    STRING(14_M_replace_auxEmmmc)(string, string->length, 0, length - string->length, byte);
  end_text(string, length);
}

void STRING(7reserveEm)(String *string, size_t capacity) {
  if (capacity > capacity_of(string)) {
    char *text = STRING(9_M_createERmm)(string, &capacity, capacity_of(string));
    take_text(string, memcpy(text, string->text, string->length + 1), capacity);
  }
}

/* Shrinking is only a request. */
void STRING(7reserveEv)(UNUSED String *string) {}

void STRING(12_M_constructEmc)(String *string, size_t length, char byte) {
  string->length = 0;
  STRING(6resizeEmc)(string, length, byte);
}

static INLINE void move_string(String *to, const String *from) {
  *to = *from;
  to->text = from->text == from->own ? to->own : from->text;
}

void STRING(4swapERS4_)(String *one, String *other) {
  String held;
  move_string(&held, one);
  move_string(one, other);
  move_string(other, &held);
}

size_t MODEL(_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4copyEPcmm)(const String *string, char *to,
                                                                               size_t count, size_t start) {
  if (start > string->length)
    _ZSt20__throw_out_of_range_fmtPKcz("basic_string::copy");
  count = least(count, string->length - start);
  memcpy(to, string->text + start, count);
  return count;
}
