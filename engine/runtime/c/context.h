/* One for each running request, and for each thread of its teams; the engine zeroes 128 bytes for it. The slow
 * paths take its fields by value, so that it can live in registers. Fields are only ever appended, because the two
 * halves of a split request may come from different releases. */
typedef struct Context {
  char *top, *end;
  struct Chunk *chunk;
  struct Log *log;
  struct Tags *tags;
  void **global_shadows;
  void *unused[2];
  struct Spare *spares;
  struct Log *journal;
  struct Checkpoints *checkpoints;
  /* Of a split request: the function that reverses it, and what both halves must agree on. */
  void (*reverse)(struct Context *);
  uint64_t signature;
  /* The thread that it belongs to, if that is one of a team of ours, and the threads of the teams that it starts. */
  struct Worker *worker;
  struct Crew *crew;
  struct Post *post;
} Context;

_Static_assert(sizeof(Context) == 128, "the engine reserves 128 bytes");
