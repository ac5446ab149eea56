/* Parallel regions. Each thread of a team has a context and a tape, which serve all the regions that one context
 * starts. The first thread goes on with the tape of that context. */

typedef struct {
  int reserved[4];
  const char *text;
} Place;

static Place nowhere = {{0, 2, 0, 0}, ";unknown;unknown;0;0;;"};

int __kmpc_global_thread_num(void *), omp_get_thread_num(void), omp_get_num_threads(void), omp_get_dynamic(void);
void __kmpc_fork_call(void *, int, void (*)(int *, int *, void *), ...), __kmpc_push_num_threads(void *, int, int);
void __kmpc_serialized_parallel(void *, int), __kmpc_end_serialized_parallel(void *, int), __kmpc_barrier(void *, int);
void omp_set_dynamic(int);

#define THIS_THREAD &nowhere, __kmpc_global_thread_num(&nowhere)

enum { LARGEST_TEAM = 1024 };
/* In the order of the engine's `Team`. */
enum Errand { RUNS, RECORDS, REVERSES };

/* The shadow of a thread-local variable. */
typedef struct Local {
  struct Local *next;
  size_t index;
  _Alignas(64) char shadow[];
} Local;

typedef struct Worker {
  _Alignas(64) Context context;
  /* The worker that has the thread's variables, unless it is the request's own thread. */
  struct Worker *owner;
  Local *locals;
  Windows windows;
  /* How many locks all threads of the request have taken or released. */
  size_t *events;
} Worker;

typedef struct Crew {
  _Alignas(64) size_t events;
  _Alignas(64) size_t size;
  Worker *workers[LARGEST_TEAM];
} Crew;

typedef struct {
  Context *context;
  void (*work)(void *frame, Context *), *frame;
  size_t size;
} Region;

static Worker *hire(Context *context, int number) {
  Worker *worker = memset(checked(aligned_alloc(_Alignof(Worker), sizeof(Worker))), 0, sizeof(Worker));
  Worker *const parent = context->worker;
  worker->context.worker = worker;
  worker->context.global_shadows = context->global_shadows;
  worker->context.tags = context->tags ? share_tags(context->tags) : NULL;
  worker->owner = number ? worker : parent ? parent->owner : NULL;
  worker->events = parent ? parent->events : &context->crew->events;
  return worker;
}

static void hand_over_tape(Context *to, Context *from) {
  to->top = from->top;
  to->end = from->end;
  to->chunk = from->chunk;
  from->chunk = NULL;
}

static void PUBLIC(work)(UNUSED int *thread, UNUSED int *bound, void *argument) {
  Region *region = argument;
  const int number = omp_get_thread_num(), size = omp_get_num_threads();
  if (size > LARGEST_TEAM)
    fail("error: a parallel region that is being differentiated has more than 1024 threads [E404]");
  if (!region->context)
    return region->work(region->frame, NULL);
  Worker **worker = &region->context->crew->workers[number];
  *worker = *worker ?: hire(region->context, number);
  if (!number) {
    if (region->size && region->size != (size_t)size)
      fail("error: OpenMP has not given the reverse of a parallel region as many threads as the region had [E404]");
    region->size = size;
    hand_over_tape(&(*worker)->context, region->context);
  }
  region->work(region->frame, &(*worker)->context);
  close_windows(&(*worker)->windows);
  if (!number)
    hand_over_tape(region->context, &(*worker)->context);
}

static void run_on(size_t size, void (*task)(int *, int *, void *), void *argument) {
  const int is_dynamic = omp_get_dynamic();
  omp_set_dynamic(0);
  __kmpc_push_num_threads(THIS_THREAD, size);
  __kmpc_fork_call(&nowhere, 1, task, argument);
  omp_set_dynamic(is_dynamic);
}

static void PUBLIC(dismiss_share)(UNUSED int *thread, UNUSED int *bound, void *argument) {
  Crew *crew = argument;
  for (size_t number = omp_get_thread_num(); number < crew->size; number += omp_get_num_threads()) {
    Worker *worker = crew->workers[number];
    PUBLIC(release)(&worker->context);
    for (Local *local = worker->locals, *next; local; local = next) {
      next = local->next;
      free(local);
    }
    free(worker->windows.slots);
    free(worker);
  }
}

/* Each thread releases its own tape, and so keeps a chunk for the next request. */
static void PUBLIC(dismiss)(void *crew, UNUSED size_t size, UNUSED size_t word) {
  run_on(((Crew *)crew)->size, PUBLIC(dismiss_share), crew);
  free(crew);
}

/* What a worker has put off happens when the request ends. */
static void take_over(Context *context, Context *worker) {
  for (size_t index = 0; worker->log && index < worker->log->count; index++) {
    const Entry *entry = &worker->log->entries[index];
    context->log = append(context->log, entry->deallocator, entry->address, entry->size, entry->word);
  }
  free(worker->log);
  worker->log = NULL;
}

/* Where a thread's tape ends after a region. A split request may reverse that region more than once. */
typedef struct {
  char *top, *end;
  Chunk *chunk;
} Mark;

static void leave_marks(Context *context, size_t size) {
  for (size_t number = 1; number < size; number++) {
    const Context *own = &context->crew->workers[number]->context;
    *(Mark *)PUBLIC(push)(context, sizeof(Mark), 0) = (Mark){own->top, own->end, own->chunk};
  }
  memcpy(PUBLIC(push)(context, 2 * sizeof size, 0), (size_t[]){size, context->crew->events}, 2 * sizeof size);
}

/* Returns the size of the team. */
static size_t return_to_marks(Context *context) {
  const size_t *team = PUBLIC(pop)(context, 2 * sizeof *team, 0);
  context->crew->events = team[1];
  for (size_t number = team[0]; --number;) {
    Context *own = &context->crew->workers[number]->context;
    const Mark *mark = PUBLIC(pop)(context, sizeof *mark, 0);
    if (mark->chunk)
      own->top = mark->top, own->end = mark->end, own->chunk = mark->chunk;
  }
  return team[0];
}

/* Without a context, the region carries no derivative. */
__attribute__((noinline)) void PUBLIC(fork)(Context *context, enum Errand errand, void (*work)(void *, Context *),
                                            void *frame) {
  Region region = {context, work, frame, 0};
  if (context && !context->crew) {
    context->crew = memset(checked(aligned_alloc(_Alignof(Crew), sizeof(Crew))), 0, sizeof(Crew));
    if (context->tags && !context->worker)
      context->tags->table->is_shared = 1;
    PUBLIC(defer)(context->crew, 0, 0, PUBLIC(dismiss), context);
  }
  if (errand == REVERSES) {
    region.size = return_to_marks(context);
    run_on(region.size, PUBLIC(work), &region);
  } else {
    __kmpc_fork_call(&nowhere, 1, PUBLIC(work), &region);
  }
  if (errand == RECORDS)
    leave_marks(context, region.size);
  for (size_t number = 0; number < region.size; number++)
    take_over(context, &context->crew->workers[number]->context);
  if (context && region.size > context->crew->size)
    context->crew->size = region.size;
}

__attribute__((noinline)) void PASSIVE(fork_only_if)(int condition) {
  if (!condition)
    __kmpc_push_num_threads(THIS_THREAD, 1);
}

__attribute__((noinline)) void PASSIVE(begin_alone)(void) { __kmpc_serialized_parallel(THIS_THREAD); }

__attribute__((noinline)) void PASSIVE(end_alone)(void) { __kmpc_end_serialized_parallel(THIS_THREAD); }

__attribute__((noinline)) int PASSIVE(thread)(void) { return __kmpc_global_thread_num(&nowhere); }

size_t PUBLIC(company)(const Context *context, const char *message) {
  const _Bool has_company = omp_get_num_threads() > 1;
  if (has_company && message && !context->worker)
    fail(message);
  return has_company;
}

void PUBLIC(barrier)(const Context *context, size_t has_company) {
  if (context->worker)
    close_windows(&context->worker->windows);
  if (has_company)
    __kmpc_barrier(THIS_THREAD);
}

size_t PUBLIC(ticket)(const Context *context) {
  return context->worker ? __atomic_add_fetch(context->worker->events, 1, __ATOMIC_RELAXED) : 0;
}

/* The requests of the caller's threads know nothing of each other's order, and only keep out of each other's way. */
void PUBLIC(await_turn)(const Context *context, size_t ticket, _Bool was_taken) {
  static _Thread_local size_t depth;
  if (ticket) {
    size_t *events = context->worker->events;
    AWAIT(__atomic_load_n(events, __ATOMIC_ACQUIRE) == ticket);
    __atomic_store_n(events, ticket - 1, __ATOMIC_RELEASE);
  } else if (!was_taken && !depth++) {
    take_lock(&LOCKS.requests);
  } else if (was_taken && depth && !--depth) {
    release_lock(&LOCKS.requests);
  }
}

INLINE char *PUBLIC(window)(const Context *context, enum Kind kind, char *first, char *end) {
  return context->worker ? open_window(&context->worker->windows, kind, first, end) : first;
}

void *PUBLIC(thread_shadow)(const Context *context, size_t index, size_t size) {
  Worker *owner = context->worker ? context->worker->owner : NULL;
  if (!owner)
    return context->global_shadows[index];
  Local *local = owner->locals;
  while (local && local->index != index)
    local = local->next;
  if (!local) {
    size = sizeof(Local) + (size + _Alignof(Local) - 1) / _Alignof(Local) * _Alignof(Local);
    local = memset(checked(aligned_alloc(_Alignof(Local), size)), 0, size);
    local->next = owner->locals;
    local->index = index;
    owner->locals = local;
  }
  return local->shadow;
}
