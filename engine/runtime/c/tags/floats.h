/* Between tags and the derivatives of floats.
 *
 * The caller gives no types, so its bytes count as floats if they are declared or used as floats. A use may come after
 * the same bytes have entered arithmetic as integers: that is noted too, and settled when the forward sweep ends. */

static const unsigned char mantissa_bits[] = {10, 7, 23, 52, 64, 112};

/* In the plane of uses. A use as a float is its `KIND`. */
enum { AS_INTEGER = 1, IS_ARGUMENT = 2 };

static INLINE inline Tag *use_of(Tags *tags, const char *shadow) {
  return entry_of(tags, (uintptr_t)shadow + PLANE(USES));
}

static __attribute__((noinline)) void note_float(Tags *tags, const char *shadow, enum Kind kind) {
  for (unsigned at = 0; at < float_size[kind]; at += GRANULE) {
    Tag *use = use_of(tags, shadow + at);
    if (*use & AS_INTEGER)
      tags->table->is_confirmed = 1;
    if (!has_kind(*use))
      *use |= KIND(kind);
  }
}

/* The caller has declared a float there. */
__attribute__((noinline)) void PUBLIC(tag_declare)(Tags *tags, uintptr_t address, Tag origin, enum Kind kind) {
  if (has_shadow(origin))
    note_float(tags, shadow_of(address, origin), kind);
}

/* With the kind that the caller's bytes have been used as, if any. */
static Tag with_use(Tags *tags, Tag tag) {
  return sort_of(tag) != GIVEN || has_kind(tag) ? tag : tag | (*use_of(tags, address_in(tag)) & KIND_FIELD);
}

static _Bool is_of_float(Tag tag) { return sort_of(tag) == ACTIVE || (sort_of(tag) == GIVEN && has_kind(tag)); }

static unsigned place_in_float(Tag tag) {
  return sort_of(tag) == ACTIVE ? place_of(tag) : (uintptr_t)address_in(tag) % float_stride[kind_of(tag)];
}

static unsigned mantissa_within(enum Kind kind, unsigned place) {
  return (1u << least(8, beyond(mantissa_bits[kind], 8 * place))) - 1;
}

/* The bits of a byte that still follow a mantissa. A sign or an exponent alone has no derivative. */
static unsigned moving_bits(Byte byte) {
  return is_of_float(byte.tag) ? mantissa_within(kind_of(byte.tag), place_in_float(byte.tag)) & ~byte.masked : 0;
}

/* The sign and the exponent of a slope, as a double has them, and in which bits they differ from those of 1. `top` is
 * the float's highest two bytes. */
__attribute__((noinline, const)) uint64_t PASSIVE(slope)(enum Kind kind, unsigned top, unsigned changed,
                                                         _Bool negates) {
  const unsigned shift = mantissa_bits[kind] - 8 * (float_size[kind] - 2), largest = (0x7fff >> shift) - 1;
  const int now = least((top & 0x7fff) >> shift ?: 1, largest),
            was = least(((top ^ changed) & 0x7fff) >> shift ?: 1, largest);
  const int exponent = now - was < -1023 ? 0 : now - was > 1023 ? 2046 : now - was + 1023;
  return (uint64_t)((changed >> 15 ^ negates) << 11 | (exponent ^ 1023)) << 52;
}

__attribute__((noinline, const)) int PASSIVE(exponent_of_slope)(uint64_t word) { return (word >> 52) ^ 1023; }

static double slope_in(uint64_t word) {
  const uint64_t bits = (uint64_t)PASSIVE(exponent_of_slope)(word) << 52;
  double slope;
  memcpy(&slope, &bits, sizeof slope);
  return slope;
}

/* The derivative of the float that some bytes make up. It is zero if all fields are. */
typedef struct {
  const char *poison;
  /* The address of the adjoint, and `slope` above it. */
  uintptr_t cell;
  _Alignas(16) unsigned char tangent[16];
} Derivative;

static _Bool is_tangent_zero(Byte byte) {
  return sort_of(byte.tag) == GIVEN ? !*address_in(byte.tag) : !(uint8_t)byte.tag;
}

static __attribute__((noinline)) void resolve(Tags *tags, const Byte *bytes, enum Kind kind, unsigned top,
                                              const char *site, Derivative *found) {
  const unsigned size = float_size[kind], last = (mantissa_bits[kind] - 1) / 8;
  const Byte anchor = bytes[last];
  char *const start = address_in(anchor.tag) - (sort_of(anchor.tag) == GIVEN ? last : 0);
  _Bool moves = 0, is_intact = 1, is_zero = tags->is_forward;
  *found = (Derivative){0};
  for (unsigned place = 0; place < size; place++) {
    const Tag tag = bytes[place].tag;
    if (sort_of(tag) == POISON) {
      found->poison = address_in(tag);
      return;
    }
    if (sort_of(tag) == DERIVED || sort_of(tag) == LOST)
      tags->table->doubt = site;
    if (sort_of(tag) != ACTIVE && sort_of(tag) != GIVEN) {
      /* A mask may have rounded the low bytes off. */
      is_intact &= !moves && place < last;
      continue;
    }
    const _Bool fits = sort_of(tag) == GIVEN ? address_in(tag) == start + place
                                             : kind_of(tag) == kind && place_of(tag) == place &&
                                                   (tags->is_forward || address_in(tag) == start);
    is_intact &= fits && sort_of(tag) == sort_of(anchor.tag);
    is_zero = is_zero && is_tangent_zero(bytes[place]);
    const unsigned mantissa = mantissa_within(kind, place);
    if (fits ? mantissa & ~bytes[place].masked : !has_kind(tag) || moving_bits(bytes[place])) {
      /* Only the lowest bits may be missing. */
      const unsigned masked = bytes[place].masked & mantissa;
      is_intact &= moves ? !masked : !(masked & (masked + 1));
      moves = 1;
    } else {
      is_intact &= !moves || !mantissa;
    }
  }
  if (!moves || (!is_intact && is_zero))
    return;
  if (!is_intact || (sort_of(anchor.tag) == GIVEN && has_kind(anchor.tag) && kind_of(anchor.tag) != kind)) {
    found->poison = site;
    return;
  }
  const unsigned changed = bytes[size - 1].changed << 8 | bytes[size - 2].changed;
  const uint64_t slope = changed || anchor.is_negated ? PASSIVE(slope)(kind, top, changed, anchor.is_negated) : 0;
  if (sort_of(anchor.tag) == GIVEN && !has_kind(anchor.tag))
    note_float(tags, start, kind);
  if (!tags->is_forward) {
    found->cell = (uintptr_t)start + slope;
    return;
  }
  _Alignas(16) unsigned char tangent[16] = {0};
  for (unsigned place = 0; place < size; place++)
    tangent[place] = sort_of(anchor.tag) == GIVEN          ? start[place]
                     : sort_of(bytes[place].tag) == ACTIVE ? (uint8_t)bytes[place].tag
                                                           : 0;
  if (slope)
    add_multiple(kind, found->tangent, slope_in(slope), tangent);
  else
    memcpy(found->tangent, tangent, sizeof tangent);
}

/* The adjoint of poison. If it is not zero in the end, a derivative needed it. */
typedef struct Watch {
  _Alignas(16) char cell[16];
  struct Watch *previous;
  const char *message;
} Watch;

static char *watch(Table *table, const char *message) {
  lock(table, &table->lock);
  Watch *added = carve(table, sizeof *added);
  added->previous = table->watches;
  added->message = message;
  table->watches = added;
  unlock(table, &table->lock);
  return added->cell;
}

__attribute__((noinline)) void PUBLIC(tag_audit)(const Tags *tags) {
  for (const Watch *each = tags->table->watches; each; each = each->previous)
    if (!is_zero(each->cell, sizeof each->cell))
      fail(each->message);
}

/* Forward mode gives poison a tangent of NaN, which stops the program if it reaches an output. */
static uintptr_t deliver(Tags *tags, const Derivative *found, enum Kind kind, char *scratch) {
  if (!tags->is_forward)
    return found->poison ? (uintptr_t)watch(tags->table, found->poison) : found->cell ?: (uintptr_t)tags->sink;
  if (found->poison)
    tags->table->poison = found->poison;
  return (uintptr_t)(found->poison ? memset(scratch, 0xff, float_size[kind])
                                   : memcpy(scratch, found->tangent, float_size[kind]));
}

static __attribute__((noinline)) void expect_no_poison(const Table *table, const unsigned char *tangent,
                                                       enum Kind kind) {
  const unsigned size = float_size[kind], top = (tangent[size - 1] << 8 | tangent[size - 2]) & 0x7fff;
  const unsigned shift = mantissa_bits[kind] - 8 * (size - 2);
  if (top >> shift == 0x7fffu >> shift && (!shift || top & ((1 << shift) - 1)))
    fail(table->poison);
}

/* For a tangent that has been stored in the caller's shadow. */
INLINE void PUBLIC(tag_inspect)(const Tags *tags, const unsigned char *tangent, enum Kind kind) {
  if (UNLIKELY(tags->table->poison))
    expect_no_poison(tags->table, tangent, kind);
}

/* Returns where the derivative is: in forward mode in `scratch`, and else as `Derivative` has it. */
__attribute__((noinline)) uintptr_t PUBLIC(tag_unbox_any)(Tags *tags, Tag first, Tag second, Tag third, Tag fourth,
                                                          enum Kind kind, unsigned top, const char *site,
                                                          char *scratch) {
  const char *shadow = address_in(first);
  if (sort_of(first) == GIVEN && !has_kind(first) &&
      (kind == SINGLE || (kind == DOUBLE && second == first + GRANULE))) {
    note_float(tags, shadow, kind);
    return (uintptr_t)(tags->is_forward ? memcpy(scratch, shadow, float_size[kind]) : shadow);
  }
  Byte bytes[16];
  unpack(tags, (Pair){first, second}, least(float_size[kind], 8), bytes);
  unpack(tags, (Pair){third, fourth}, beyond(float_size[kind], 8), bytes + 8);
  Derivative found;
  resolve(tags, bytes, kind, top, site, &found);
  return deliver(tags, &found, kind, scratch);
}

/* The same for a `float` or a `double` in reverse mode. */
__attribute__((noinline)) uintptr_t PUBLIC(tag_cell)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top,
                                                     const char *site) {
  const Tag head = low & ~PAYLOAD;
  if (head == (SORT(ACTIVE) | KIND(kind)) && (kind == SINGLE || high == low + PLACE(GRANULE)))
    return low & PAYLOAD;
  if (head == (SORT(GIVEN) | KIND(kind)) && (kind == SINGLE || high == low + GRANULE))
    return low & PAYLOAD;
  if (is_plain(kind == SINGLE ? low : low | high))
    return (uintptr_t)tags->sink;
  return PUBLIC(tag_unbox_any)(tags, low, high, 0, 0, kind, top, site, NULL);
}

static __attribute__((noinline)) uintptr_t find_cell(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin,
                                                     enum Kind kind, unsigned top, const char *site) {
  const Pair pair = PUBLIC(tag_load)(tags, lane, address, origin, float_size[kind]);
  return PUBLIC(tag_cell)(tags, pair.low, pair.high, kind, top, site);
}

/* That of one in memory. */
__attribute__((noinline)) uintptr_t PUBLIC(tag_cell_at)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin,
                                                        enum Kind kind, unsigned top, const char *site) {
  const Tag *entry = recent_entry(tags, address + LANE(lane), float_size[kind]);
  if (!UNLIKELY(!entry)) {
    const Tag low = entry[0], high = entry[kind == DOUBLE];
    if (low >> KIND_BIT == (SORT(ACTIVE) | KIND(kind)) >> KIND_BIT && (kind == SINGLE || high == low + PLACE(GRANULE)))
      return low & PAYLOAD;
    if (!(low | high) && origin >> KIND_BIT == (SORT(POINTER) | KIND(kind)) >> KIND_BIT && origin & PAYLOAD)
      return (uintptr_t)shadow_of(address, origin);
    if (is_plain(low && high ? low | high : low | high | origin))
      return (uintptr_t)tags->sink;
  }
  return find_cell(tags, lane, address, origin, kind, top, site);
}

/* Where the tangent of a `float` or a `double` is, in forward mode. */
__attribute__((noinline)) uintptr_t PUBLIC(tag_tangent)(Tags *tags, Tag low, Tag high, enum Kind kind, unsigned top,
                                                        const char *site, char *scratch) {
  const Tag head = low & ~PAYLOAD;
  uint64_t tangent = 0;
  if (head == (SORT(ACTIVE) | KIND(kind)) && (kind == SINGLE || (high & ~PAYLOAD) == head + PLACE(GRANULE)))
    tangent = (uint32_t)low | (kind == SINGLE ? 0 : high << 32);
  else if (head == (SORT(GIVEN) | KIND(kind)) && kind == SINGLE)
    tangent = *(const uint32_t *)address_in(low);
  else if (head == (SORT(GIVEN) | KIND(kind)) && high == low + GRANULE)
    memcpy(&tangent, address_in(low), sizeof tangent);
  else if (UNLIKELY(!is_plain(kind == SINGLE ? low : low | high)))
    return PUBLIC(tag_unbox_any)(tags, low, high, 0, 0, kind, top, site, scratch);
  return (uintptr_t)memcpy(scratch, &tangent, sizeof tangent);
}

/* One tag of a float whose adjoint is in the cell. */
INLINE Tag PUBLIC(tag_of_cell)(const char *cell, enum Kind kind, size_t place) {
  return tag_of(ACTIVE, cell) | KIND(kind) | PLACE(place);
}

INLINE Tag PUBLIC(tag_of_tangent)(const char *tangent, enum Kind kind, size_t place) {
  uint32_t bytes = 0;
  memcpy(&bytes, tangent + place, least(float_size[kind] - place, GRANULE));
  return SORT(ACTIVE) | KIND(kind) | PLACE(place) | bytes;
}

/* A library has written a number there, which is of this kind unless its tag says otherwise. */
__attribute__((noinline)) void PUBLIC(tag_overwrite)(Tags *tags, uintptr_t lane, uintptr_t address, Tag origin,
                                                     Tag hint) {
  if (!address)
    return;
  const Tag tag = with_use(tags, PUBLIC(tag_load)(tags, lane, address, origin, 1).low);
  if (has_kind(hint) || is_of_float(tag))
    PUBLIC(tag_fill)(tags, lane, address, origin, float_size[kind_of(has_kind(hint) ? hint : tag)], 0);
}
