/* What becomes of tags when their bytes enter integer arithmetic.
 *
 * An address keeps the distance to its shadow under sums, and under masks that align or label it. A float keeps its
 * derivative as long as its mantissa moves by whole bytes, or passes through masks and sums. Anything else makes an
 * address `LOST`, and a float `POISON`. */

#include "abi/tags.h"
#include "base/names.h"
#include "tags/access.h"
#include "tags/floats.h"
#include "tags/granules.h"
#include "tags/table.h"
#include "tags/tag.h"
#include "tags/uses.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  uint64_t value;
  Byte bytes[8];
  /* The sorts of the bytes that are not plain, one bit for each. */
  unsigned sorts;
  /* The bits that follow a mantissa. */
  uint64_t moving;
} Operand;

#define HAS(sorts, sort) ((sorts) >> (sort) & 1)

static NOINLINE void read_operand(Tags *tags, Pair pair, uint64_t value, unsigned size, Operand *it) {
  unpack(tags, pair, size, it->bytes);
  it->value = value;
  it->sorts = it->moving = 0;
  for (unsigned index = 0; index < size; index++) {
    const Tag tag = it->bytes[index].tag = with_use(tags, it->bytes[index].tag);
    if (!is_plain(tag))
      it->sorts |= 1 << (is_of_float(tag) ? ACTIVE : sort_of(tag));
    it->moving |= (uint64_t)moving_bits(it->bytes[index]) << 8 * index;
  }
}

static Tag first_of(const Operand *it, unsigned size, enum Sort sort) {
  for (unsigned index = 0; index < size; index++)
    if (sort_of(it->bytes[index].tag) == sort && !is_plain(it->bytes[index].tag))
      return it->bytes[index].tag;
  return 0;
}

/* How far the shadow of an address is from it. A null in the caller's shadow means that it has none. */
static uint64_t distance_of(const Operand *it, unsigned size) {
  const Tag known = first_of(it, size, POINTER) ?: first_of(it, size, DERIVED);
  if (known || !HAS(it->sorts, GIVEN) || size < sizeof(void *))
    return known & PAYLOAD;
  uint64_t shadow = 0, primal = 0;
  for (unsigned index = 0; index < size; index++) {
    if (sort_of(it->bytes[index].tag) == GIVEN) {
      shadow |= (uint64_t)(uint8_t)*address_in(it->bytes[index].tag) << 8 * index;
      primal |= (uint64_t)(uint8_t)(it->value >> 8 * index ^ it->bytes[index].changed) << 8 * index;
    }
  }
  return shadow ? (shadow - primal) & PAYLOAD : 0;
}

static void note_integer(Tags *tags, const Operand *it, unsigned size) {
  for (unsigned index = 0; HAS(it->sorts, GIVEN) && index < size; index++)
    if (sort_of(it->bytes[index].tag) == GIVEN && !has_kind(it->bytes[index].tag))
      *use_of(tags, address_in(it->bytes[index].tag)) |= AS_INTEGER;
}

static Pair twice(Tag tag) { return (Pair){tag, tag}; }

static _Bool is_shift(enum Operation operation) { return operation >= SHIFT_LEFT && operation <= SHIFT_RIGHT_SIGNED; }

/* For addresses, and for the caller's bytes that count as integers. `sort` is that of a result whose distance is known.
 */
static Pair on_addresses(enum Operation operation, enum Sort sort, _Bool is_lost, uint64_t left, uint64_t left_distance,
                         uint64_t right, uint64_t right_distance, const char *site) {
  const uint64_t mask = left_distance || (is_lost && !right_distance) ? right : left, high_bits = 0x7fffull << 32;
  const _Bool are_both = left_distance && right_distance;
  uint64_t distance = left_distance + right_distance;
  if ((operation == AND && !are_both && !(mask & high_bits)) || (operation == SHIFT_RIGHT && right >= 47) ||
      operation == REMAINDER)
    distance = is_lost = 0;
  else if (operation == SUB)
    distance = left_distance - right_distance;
  else if (operation == AND)
    is_lost |= are_both || (distance && (mask & high_bits) != high_bits);
  else if (operation == OR || operation == XOR)
    is_lost |= are_both || (distance && operation == XOR && mask & high_bits);
  else if (operation != ADD)
    is_lost |= left_distance || right_distance;
  if (is_lost)
    return twice(tag_of(LOST, site));
  const Tag low = SORT(sort) | (distance & PAYLOAD);
  return sort == POINTER && is_plain(low) ? twice(0) : (Pair){low, low + PLACE(GRANULE)};
}

/* An address that is shifted is found again once it has been shifted back. Meanwhile its low bits may take a label. */
static Pair on_shifted(enum Operation operation, Tag tag, uint64_t operand) {
  int shift = sort_of(tag) == SHIFTED ? (int8_t)(tag >> KIND_BIT) : 0;
  shift += operation == SHIFT_LEFT ? (int)operand : is_shift(operation) ? -(int)operand : 0;
  return shift ? twice(SORT(SHIFTED) | (Tag)(uint8_t)shift << KIND_BIT | (tag & PAYLOAD)) : pointer_tags(tag);
}

static _Bool keeps_shifted(enum Operation operation, Tag tag, uint64_t operand) {
  const _Bool is_label =
      operation == AND ? operand >> 32 == UINT32_MAX : operation != MUL && operation <= XOR && operand < 1 << 16;
  return is_shift(operation) ? operand < 16 && (has_shadow(tag) || sort_of(tag) == SHIFTED)
                             : is_label && sort_of(tag) == SHIFTED;
}

static Pair shift_bytes(Tags *tags, const Operand *it, unsigned size, _Bool is_left, unsigned count) {
  Byte bytes[8] = {0};
  for (unsigned index = 0; index + count < size; index++)
    bytes[is_left ? index + count : index] = it->bytes[is_left ? index : index + count];
  return pair_of(tags, bytes, size);
}

/* Whether each byte of the result is one of an operand, or is plain. */
static _Bool only_moves(enum Operation operation, const Operand *left, const Operand *right, unsigned size) {
  for (unsigned index = 0; index < size; index++) {
    const _Bool has_left = !is_plain(left->bytes[index].tag), has_right = !is_plain(right->bytes[index].tag);
    const uint8_t other = (has_left ? right : left)->value >> 8 * index;
    if ((has_left && has_right) || ((has_left || has_right) && other && !(operation == AND && other == 0xff)))
      return 0;
  }
  return operation == AND || operation == OR || operation == XOR;
}

/* Masks and sums, byte by byte. It fails if a mantissa is mixed with another, or has bits flipped. */
static _Bool merge_bytes(enum Operation operation, const Operand *left, const Operand *right, unsigned size,
                         Byte *bytes) {
  const uint64_t a = left->value, b = right->value;
  const uint64_t result = operation == ADD   ? a + b
                          : operation == SUB ? a - b
                          : operation == AND ? a & b
                          : operation == OR  ? a | b
                                             : a ^ b;
  _Bool follows_left = 0;
  for (unsigned index = 0; index < size; index++) {
    const uint8_t left_bits = left->moving >> 8 * index, right_bits = right->moving >> 8 * index;
    const _Bool continues = index && moving_bits(bytes[index - 1]);
    if (left_bits && right_bits)
      return 0;
    if (left_bits || right_bits)
      follows_left = left_bits;
    else if (!continues || is_plain((follows_left ? left : right)->bytes[index].tag))
      follows_left = !is_plain(left->bytes[index].tag);
    /* An exponent that has been masked out gives way to another float's. */
    if ((follows_left ? left : right)->bytes[index].masked == 0xff &&
        is_of_float((follows_left ? right : left)->bytes[index].tag))
      follows_left = !follows_left;
    Byte byte = (follows_left ? left : right)->bytes[index];
    const uint8_t own = (follows_left ? a : b) >> 8 * index, other = (follows_left ? b : a) >> 8 * index;
    if (operation == XOR && other & moving_bits(byte))
      return 0;
    byte.masked |= operation == AND ? ~other : operation == OR ? other : 0;
    byte.changed ^= own ^ (uint8_t)(result >> 8 * index);
    byte.is_negated ^= operation == SUB && !follows_left;
    /* An exponent that is masked out still says how large its mantissa was. */
    const _Bool is_exponent =
        continues && is_of_float(byte.tag) && !mantissa_within(kind_of(byte.tag), place_in_float(byte.tag));
    bytes[index] = is_plain(byte.tag) || (byte.masked == 0xff && !is_exponent) ? (Byte){0} : byte;
  }
  return 1;
}

/* Whether the operation leaves the low bits alone. One on a float's sign or exponent does, and one on a counter or a
 * flag does not. */
static _Bool spares_low_bits(enum Operation operation, const Operand *left, const Operand *right, unsigned size) {
  const uint64_t other = left->sorts ? right->value : left->value, low = size > 2 ? 0xfffff : 0x7f;
  if (left->sorts && right->sorts)
    return 0;
  return operation == AND ? (other & low) == low && size > 2
                          : operation != MUL && operation <= XOR && other && !(other & low);
}

static _Bool are_tangents_zero(const Tags *tags, const Operand *it, unsigned size) {
  for (unsigned index = 0; tags->is_forward && index < size; index++)
    if (is_of_float(it->bytes[index].tag) && !is_tangent_zero(it->bytes[index]))
      return 0;
  return tags->is_forward;
}

static INLINE _Bool is_address(Pair pair) {
  const enum Sort sort = sort_of(pair.low);
  return (is_plain(pair.low) && is_plain(pair.high)) ||
         ((sort == POINTER || sort == DERIVED || sort == LOST) && (pair.low ^ pair.high) << 16 == 0 &&
          sort_of(pair.high) == sort);
}

static INLINE uint64_t distance_in(Tag tag) { return sort_of(tag) == LOST ? 0 : tag & PAYLOAD; }

static NOINLINE Pair combine(Tags *tags, enum Operation operation, unsigned size, Tag left_low, Tag left_high,
                             Tag right_low, Tag right_high, uint64_t left_value, uint64_t right_value,
                             const char *site) {
  const Pair left_tags = {left_low, left_high}, right_tags = {right_low, right_high};
  if (operation == MUL && !(right_value & (right_value - 1)) && right_value &&
      is_plain(right_tags.low | right_tags.high))
    operation = SHIFT_LEFT, right_value = __builtin_ctzll(right_value);
  const _Bool moves_bytes = is_shift(operation) && right_value % 8 == 0 && right_value < 8 * size;
  if (size == sizeof(void *) && is_plain(right_low | right_high) && (!moves_bytes || sort_of(left_low) == SHIFTED) &&
      keeps_shifted(operation, left_low, right_value))
    return on_shifted(operation, left_low, right_value);
  if (is_address(left_tags) && is_address(right_tags) && !moves_bytes) {
    const unsigned sorts = 1 << sort_of(left_tags.low) | 1 << sort_of(right_tags.low);
    return on_addresses(operation, HAS(sorts, DERIVED) ? DERIVED : POINTER, HAS(sorts, LOST), left_value,
                        distance_in(left_tags.low), right_value, distance_in(right_tags.low), site);
  }
  Operand left, right;
  Byte bytes[8];
  read_operand(tags, left_tags, left_value, size, &left);
  read_operand(tags, right_tags, right_value, size, &right);
  const unsigned sorts = left.sorts | right.sorts;
  if (moves_bytes)
    return shift_bytes(tags, &left, size, operation == SHIFT_LEFT, right_value / 8);
  if (only_moves(operation, &left, &right, size) && merge_bytes(operation, &left, &right, size, bytes))
    return pair_of(tags, bytes, size);
  const _Bool has_address = HAS(sorts, POINTER);
  if (HAS(sorts, POISON) && !has_address)
    return twice(first_of(&left, size, POISON) ?: first_of(&right, size, POISON));
  const _Bool may_be_float =
      HAS(sorts, ACTIVE) || (sorts == 1 << GIVEN && spares_low_bits(operation, &left, &right, size));
  if (may_be_float && !has_address) {
    if (operation <= XOR && operation != MUL && merge_bytes(operation, &left, &right, size, bytes))
      return pair_of(tags, bytes, size);
    uint64_t moving = left.moving | right.moving;
    if (is_shift(operation) && !right.moving)
      moving = right_value >= 8 * size   ? 0
               : operation == SHIFT_LEFT ? moving << right_value << (64 - 8 * size)
                                         : moving >> right_value;
    if (moving && !(are_tangents_zero(tags, &left, size) && are_tangents_zero(tags, &right, size)))
      return twice(tag_of(POISON, site));
  }
  note_integer(tags, &left, size);
  note_integer(tags, &right, size);
  /* An offset from an address is an index, whatever it is computed from. */
  const _Bool is_given = !has_address && (HAS(sorts, GIVEN) || HAS(sorts, DERIVED));
  const uint64_t left_distance = is_given || HAS(left.sorts, POINTER) ? distance_of(&left, size) : 0;
  const uint64_t right_distance =
      is_given || HAS(right.sorts, POINTER) || operation == SUB ? distance_of(&right, size) : 0;
  return on_addresses(operation, is_given ? DERIVED : POINTER, HAS(sorts, LOST) || HAS(sorts, SHIFTED), left_value,
                      left_distance, right_value, right_distance, site);
}

/* The tags of the result of an operation on two integers of up to eight bytes. */
ROLE(OnTags)
NOINLINE Pair PUBLIC(tag_combine)(Tags *tags, enum Operation operation, size_t size, Tag left_low, Tag left_high,
                                  Tag right_low, Tag right_high, uint64_t left, uint64_t right, const char *site) {
  if (size <= GRANULE)
    left_high = left_low, right_high = right_low;
  if (is_plain(left_low) && is_plain(left_high) && is_plain(right_low) && is_plain(right_high))
    return (Pair){0, 0};
  return combine(tags, operation, size, left_low, left_high, right_low, right_high, left, right, site);
}

/* The tag for all bytes of a result that is computed from this operand in a way that has no rule. `earlier` is what
 * this routine has returned for the operands before. */
ROLE(OnTags)
NOINLINE Tag PUBLIC(tag_spoil)(Tags *tags, Tag earlier, Tag low, Tag high, size_t size, const char *site) {
  /* Division stands for any operation without a rule. */
  const Tag tag = PUBLIC(tag_combine)(tags, DIVIDE, size, low, high, 0, 0, 0, 0, site).low;
  return sort_of(earlier) == POISON || is_plain(tag) ? earlier : tag;
}

/* An atomic operation changes a counter. `operand` is what `tag_spoil` gives for its operand. Returns the result's tag.
 */
ROLE(OnTags)
NOINLINE Tag PUBLIC(tag_count)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin, size_t size, Tag operand,
                               const char *site) {
  const Pair held = PUBLIC(tag_load)(tags, lane, address, origin, size);
  const Tag tag = PUBLIC(tag_spoil)(tags, operand, held.low, held.high, size, site);
  if (sort_of(tag) == POISON)
    PUBLIC(tag_fill)(tags, lane, address, origin, size, tag);
  return tag;
}

static NOINLINE Pair as_pointer(Tags *tags, Pair pair, uint64_t value) {
  Operand it;
  read_operand(tags, pair, value, sizeof value, &it);
  if (HAS(it.sorts, LOST) || HAS(it.sorts, SHIFTED))
    return twice(first_of(&it, sizeof value, LOST) ?: first_of(&it, sizeof value, SHIFTED));
  if (!HAS(it.sorts, POINTER) && (HAS(it.sorts, ACTIVE) || HAS(it.sorts, POISON)))
    return pair;
  return pointer_tags(distance_of(&it, sizeof value));
}

/* The tags of a value of pointer type, whose first is then an origin. `hint` says what it is declared to point to. */
ROLE(OnTags)
NOINLINE Pair PUBLIC(tag_pointer)(Tags *tags, Tag low, Tag high, uint64_t value, Tag hint) {
  Pair pair = {low, high};
  if (low >> KIND_BIT == SORT(GIVEN) >> KIND_BIT && high == low + GRANULE) {
    uint64_t shadow;
    memcpy(&shadow, address_in(low), sizeof shadow);
    pair = pointer_tags(shadow ? shadow - value : 0);
  } else if (UNLIKELY(low >= SORT(GIVEN) || (!(low & PAYLOAD) && !is_plain(high)))) {
    pair = as_pointer(tags, pair, value);
  }
  if (hint && has_shadow(pair.low))
    pair = (Pair){(pair.low & ~KIND_FIELD) | hint, (pair.high & ~KIND_FIELD) | hint};
  return pair;
}

INLINE Pair PUBLIC(tag_argument)(uintptr_t primal, uintptr_t shadow, Tag hint) {
  const Pair pair = pointer_tags(shadow ? shadow - primal : 0);
  return (Pair){pair.low | hint, pair.high | hint};
}

/* A pointer moves by a number of bytes, which may be the distance from it to another object. */
INLINE Pair PUBLIC(tag_offset)(Tag low, Tag high, Tag offset) {
  return has_shadow(offset) && low < SORT(GIVEN) ? pointer_tags(low + offset) : (Pair){low, high};
}

INLINE uintptr_t PUBLIC(tag_shadow)(uintptr_t address, Tag origin) {
  return has_shadow(origin) ? (uintptr_t)shadow_of(address, origin) : address;
}

INLINE Tag PUBLIC(tag_poison)(const char *site) { return tag_of(POISON, site); }

INLINE Tag PUBLIC(tag_lost)(const char *site) { return tag_of(LOST, site); }
