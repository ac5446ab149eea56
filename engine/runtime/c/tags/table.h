/* Where the tags of memory are: in pages that belong to the request, and are found by the primal's address.
 *
 * A key is an address, moved to one of four planes, and for each direction of vector mode to four more. */

enum Plane {
  TAGS,
  /* For each granule of the caller's that has been written: the address of its shadow, and its origin's kind. */
  OUTPUTS,
  /* By the address of a caller's shadow: how its primal has been used. */
  USES,
  /* By the start of a heap block: its `Block`. */
  BLOCKS,
};

enum { PAGE = 4096, RECENT = 1024, FIRST_SLOTS = 64, FIRST_ARENA = 64 << 10, LARGEST_ARENA = 16 << 20 };

/* The few extra pages keep the planes of one address in different slots of the cache. */
#define PLANE(plane) ((plane) * (((uintptr_t)1 << 48) + 67 * PAGE))
#define LANE(lane) PLANE(4 * (uintptr_t)(lane))

typedef struct {
  uintptr_t number;
  Tag *tags;
} Page;

typedef struct Arena {
  struct Arena *previous;
  size_t size;
  _Alignas(16) char data[];
} Arena;

/* What the threads of a request share. */
typedef struct Table {
  Page *slots;
  size_t count, capacity, lanes;
  Arena *arena;
  char *top;
  struct Watch *watches;
  struct File *files;
  struct Transfer *seeds;
  size_t seed_count, seed_capacity;
  /* Where the caller's integers were turned into a float, and where forward mode met poison. */
  const char *doubt, *poison;
  /* Some of those integers have been used as floats too. */
  _Bool is_confirmed;
  _Bool is_shared;
  char lock, granule_lock;
} Table;

/* Each thread has its own. */
typedef struct Tags {
  Page recent[RECENT];
  Table *table;
  _Bool is_forward;
  /* Takes the adjoints of constants. */
  _Alignas(16) char sink[16];
} Tags;

static void take_lock(char *lock), release_lock(char *lock);

__attribute__((noinline)) void PASSIVE(lock_tags)(char *lock) { take_lock(lock); }
__attribute__((noinline)) void PASSIVE(unlock_tags)(char *lock) { release_lock(lock); }

static INLINE inline void lock(Table *table, char *which) {
  if (table->is_shared)
    PASSIVE(lock_tags)(which);
}

static INLINE inline void unlock(Table *table, char *which) {
  if (table->is_shared)
    PASSIVE(unlock_tags)(which);
}

/* Zeroed memory that lasts as long as the request. The caller holds the lock. */
static __attribute__((noinline)) void *carve(Table *table, size_t size) {
  size = (size + 15) / 16 * 16;
  if (!table->arena || size > (size_t)(table->arena->data + table->arena->size - table->top)) {
    const size_t room = table->arena ? least(2 * table->arena->size, LARGEST_ARENA) : FIRST_ARENA;
    Arena *arena = checked(malloc(sizeof(Arena) + room));
    *arena = (Arena){table->arena, room};
    table->arena = arena;
    table->top = arena->data;
  }
  table->top += size;
  return memset(table->top - size, 0, size);
}

static __attribute__((noinline)) void *lasting(Table *table, size_t size) {
  lock(table, &table->lock);
  void *memory = carve(table, size);
  unlock(table, &table->lock);
  return memory;
}

static Page *slot_for(const Table *table, uintptr_t number) {
  for (size_t at = number * 0x9e3779b97f4a7c15u >> 32;; at++) {
    Page *slot = &table->slots[at & (table->capacity - 1)];
    if (slot->number == number || !slot->tags)
      return slot;
  }
}

static __attribute__((noinline)) void add_slots(Table *table) {
  Page *const old = table->slots;
  const size_t count = table->capacity;
  table->capacity = count ? 4 * count : FIRST_SLOTS;
  table->slots = checked(calloc(table->capacity, sizeof(Page)));
  for (size_t index = 0; index < count; index++)
    if (old[index].tags)
      *slot_for(table, old[index].number) = old[index];
  free(old);
}

/* Makes the page a recent one. Without `adds`, one that does not exist yet is null. */
static __attribute__((noinline)) Tag *find_page(Tags *tags, uintptr_t number, _Bool adds) {
  Table *table = tags->table;
  lock(table, &table->lock);
  if (2 * table->count >= table->capacity)
    add_slots(table);
  Page *slot = slot_for(table, number);
  if (!slot->tags && adds) {
    *slot = (Page){number, carve(table, PAGE / GRANULE * sizeof(Tag))};
    table->count++;
  }
  Tag *const found = slot->tags;
  unlock(table, &table->lock);
  if (found)
    tags->recent[number % RECENT] = (Page){number, found};
  return found;
}

static INLINE inline Tag *page_of(Tags *tags, uintptr_t key, _Bool adds) {
  const Page *recent = &tags->recent[key / PAGE % RECENT];
  return UNLIKELY(recent->number != key / PAGE) ? find_page(tags, key / PAGE, adds) : recent->tags;
}

/* That of the granule which holds the key. */
static INLINE inline Tag *entry_of(Tags *tags, uintptr_t key) { return page_of(tags, key, 1) + key % PAGE / GRANULE; }

/* The same, or null unless the page is a recent one and the key a multiple of the size. */
static INLINE inline Tag *recent_entry(Tags *tags, uintptr_t key, size_t size) {
  const Page *recent = &tags->recent[key / PAGE % RECENT];
  if (recent->number != key / PAGE || key % size)
    return NULL;
  __builtin_assume(recent->tags != NULL);
  return recent->tags + key % PAGE / GRANULE;
}

/* The primal's address. An outer request takes it for one without a shadow. */
__attribute__((noinline, const)) uintptr_t PASSIVE(address_of_key)(uintptr_t key) { return key - PLANE(key >> 48); }

static _Bool is_in_plane(Page page, enum Plane plane) { return page.tags && (page.number * PAGE >> 48) % 4 == plane; }

/* The first keys of a plane's pages, and then zero. */
static uintptr_t *pages_in(const Table *table, enum Plane plane) {
  uintptr_t *keys = checked(malloc((table->count + 1) * sizeof *keys)), *next = keys;
  for (size_t index = 0; index < table->capacity; index++)
    if (is_in_plane(table->slots[index], plane))
      *next++ = table->slots[index].number * PAGE;
  *next = 0;
  return keys;
}

/* The same table, for a thread of a team. */
static Tags *share_tags(const Tags *tags) {
  Tags *own = lasting(tags->table, sizeof *own);
  own->table = tags->table;
  own->is_forward = tags->is_forward;
  return own;
}

/* The tag of some bytes, of which a granule's worth can be read. */
static __attribute__((noinline)) Tag granule_of(Tags *tags, const Byte *bytes, unsigned count) {
  Tag joined;
  if (join_bytes(bytes, count, tags->is_forward, &joined))
    return joined;
  return tag_of(SPLIT, memcpy(lasting(tags->table, GRANULE * sizeof *bytes), bytes, count * sizeof *bytes));
}

static __attribute__((noinline)) Pair pair_of(Tags *tags, const Byte *bytes, unsigned count) {
  const Tag high = count > GRANULE ? granule_of(tags, bytes + GRANULE, count - GRANULE) : 0;
  return (Pair){granule_of(tags, bytes, least(count, GRANULE)), high};
}

static __attribute__((noinline)) void unpack(const Tags *tags, Pair pair, unsigned count, Byte *bytes) {
  for (unsigned index = 0; index < count; index++)
    bytes[index] = byte_of(index < GRANULE ? pair.low : pair.high, index % GRANULE, tags->is_forward);
}

/* Puts some bytes of one granule into another, of which `count` bytes are in use. */
__attribute__((noinline)) Tag PUBLIC(tag_splice)(Tags *tags, Tag into, Tag from, size_t to, size_t start, size_t size,
                                                 size_t count) {
  if (is_plain(into) && is_plain(from))
    return into ?: from;
  Byte bytes[GRANULE];
  unpack(tags, (Pair){into, 0}, count, bytes);
  for (unsigned index = 0; index < size; index++)
    bytes[to + index] = byte_of(from, start + index, tags->is_forward);
  return granule_of(tags, bytes, count);
}
