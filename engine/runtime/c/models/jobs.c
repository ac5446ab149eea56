/* What starts a thread or a task, for `languages/jobs.rs` to put in the place of the libraries' functions. Each
 * `start_` routine gets a function that the engine knows as a job, and whose body is the matching `run_` routine. */

#include "threads/jobs.h"

#include "threads/openmp.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void Job(void *function, void *argument);

#define MEET(meeting) PUBLIC(meet)(meeting, 0, NULL)

static INLINE pthread_t start_thread(Job *job, const pthread_attr_t *attributes, void *function, void *argument) {
  MEET(EVENT);
  PUBLIC(passive_as_thread)(attributes);
  job(function, argument);
  return PUBLIC(passive_started)();
}

/* What threads have returned, until they are joined. Null is not listed. */
static struct Result {
  struct Result *next;
  pthread_t thread;
  void *value;
} *results;
static pthread_mutex_t results_lock = PTHREAD_MUTEX_INITIALIZER;

INLINE void PUBLIC(run_pthread)(void *(*function)(void *), void *argument) {
  MEET(EVENT);
  void *const value = function(argument);
  if (value) {
    struct Result *const result = malloc(sizeof *result);
    pthread_mutex_lock(&results_lock);
    *result = (struct Result){results, pthread_self(), value};
    results = result;
    pthread_mutex_unlock(&results_lock);
  }
  MEET(EVENT);
}

INLINE int PUBLIC(start_pthread)(Job *job, pthread_t *thread, const pthread_attr_t *attributes, void *function,
                                 void *argument) {
  return (*thread = start_thread(job, attributes, function, argument)) ? 0 : EAGAIN;
}

INLINE int PUBLIC(join_pthread)(pthread_t thread, void **value) {
  const int error = PUBLIC(meet)(JOINING, thread, NULL);
  pthread_mutex_lock(&results_lock);
  struct Result **link = &results, *result;
  while ((result = *link) && result->thread != thread)
    link = &result->next;
  if (value)
    *value = result ? result->value : NULL;
  if (result)
    *link = result->next;
  pthread_mutex_unlock(&results_lock);
  free(result);
  return error;
}

/* libstdc++'s `thread::_State`. */
typedef struct State {
  const struct {
    void (*destroy)(struct State *), (*delete)(struct State *), (*run)(struct State *);
  } *methods;
} State;

INLINE void PUBLIC(run_std_thread)(UNUSED void *function, State *state) {
  MEET(EVENT);
  state->methods->run(state);
  state->methods->delete(state);
  MEET(EVENT);
}

INLINE void PUBLIC(start_std_thread)(Job *job, pthread_t *thread, State **owner) {
  State *const state = *owner;
  *owner = NULL;
  if (!(*thread = start_thread(job, NULL, NULL, state)))
    abort();
}

INLINE void PUBLIC(join_std_thread)(pthread_t *thread) {
  PUBLIC(meet)(JOINING, *thread, NULL);
  *thread = 0;
}

/* glibc's states of a `pthread_once_t`. */
enum { NOT_RUN, RUNNING, DONE };

ROLE(Passive)
NOINLINE _Bool PUBLIC(passive_claim_once)(int *once) {
  for (int seen;
       seen = NOT_RUN, !__atomic_compare_exchange_n(once, &seen, RUNNING, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE);
       sched_yield())
    if (seen & DONE)
      return 0;
  return 1;
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_finish_once)(int *once) {
  __atomic_store_n(once, DONE, __ATOMIC_RELEASE);
  syscall(SYS_futex, once, FUTEX_WAKE_PRIVATE, INT_MAX);
}

INLINE int PUBLIC(once)(int *once, void (*function)(void)) {
  if (PUBLIC(passive_claim_once)(once)) {
    function();
    MEET(EVENT);
    PUBLIC(passive_finish_once)(once);
  }
  return MEET(EVENT);
}

/* The base of a future's result holds a virtual table and an exception. */
INLINE void MODEL(_ZNSt13__future_base12_Result_baseC2Ev)(void **result) { result[1] = NULL; }

/* A task's record is memory of the request's own, after this header. libomp only gets a record that starts the job. */
typedef struct {
  _Alignas(64) size_t size, shared_size;
  int flags;
} Header;

static INLINE Header *header_of(Task *task) { return (Header *)task - 1; }

INLINE Task *PUBLIC(new_task)(UNUSED void *place, UNUSED int thread, int flags, size_t size, size_t shared_size) {
  Header *const header =
      aligned_alloc(_Alignof(Header), (2 * sizeof *header + size - 1) / sizeof *header * sizeof *header);
  header->size = size, header->shared_size = shared_size, header->flags = flags;
  Task *const task = (Task *)(header + 1);
  task->shared = malloc(shared_size + 1), task->part = 0;
  return task;
}

INLINE void PUBLIC(end_task)(UNUSED void *place, int thread, Task *task) {
  if (header_of(task)->flags & HAS_DESTRUCTORS)
    task->destructors(thread, task);
  free(task->shared), free(header_of(task));
}

int PUBLIC(passive_thread)(void);

INLINE void PUBLIC(run_omp_task)(int (*entry)(int, Task *), Task *task) {
  MEET(EVENT);
  const int thread = PUBLIC(passive_thread)();
  entry(thread, task);
  PUBLIC(end_task)(NULL, thread, task);
  MEET(EVENT);
}

INLINE int PUBLIC(start_dependent_task)(Job *job, UNUSED void *place, UNUSED int thread, Task *task, int count,
                                        void *list) {
  MEET(EVENT);
  PUBLIC(passive_as_task)(header_of(task)->flags, count, list);
  job(NULL, task);
  return 0;
}

INLINE int PUBLIC(start_omp_task)(Job *job, void *place, int thread, Task *task) {
  return PUBLIC(start_dependent_task)(job, place, thread, task, 0, NULL);
}

/* The front ends count a loop from zero in steps of one, and put a group around it themselves. */
INLINE void PUBLIC(start_task_loop)(Job *job, void *place, int thread, Task *pattern, int is_deferred, int64_t *lower,
                                    int64_t *upper, int64_t step, UNUSED int has_no_group, int schedule,
                                    uint64_t amount, void (*duplicate)(Task *, Task *, int)) {
  enum { ANY, BY_GRAIN, BY_NUMBER, TASKS_PER_THREAD = 10 };
  const Header header = *header_of(pattern);
  const int64_t count = *upper < *lower ? 0 : (*upper - *lower) / step + 1;
  const int64_t wanted = schedule == BY_GRAIN    ? count / (int64_t)amount
                         : schedule == BY_NUMBER ? (int64_t)amount
                                                 : TASKS_PER_THREAD * omp_get_num_threads();
  const int64_t tasks = wanted >= count ? count : wanted ?: 1;
  for (int64_t index = 0, first = *lower; index < tasks; index++) {
    Task *const task = PUBLIC(new_task)(place, thread, header.flags, header.size, header.shared_size);
    void *const shared = task->shared;
    memcpy(task, pattern, header.size);
    task->shared = memcpy(shared, pattern->shared, header.shared_size);
    *(int64_t *)((char *)task + ((char *)lower - (char *)pattern)) = first;
    first += (count / tasks + (index < count % tasks)) * step;
    *(int64_t *)((char *)task + ((char *)upper - (char *)pattern)) = first - step;
    if (duplicate)
      duplicate(task, pattern, index == tasks - 1);
    PUBLIC(start_omp_task)(job, place, thread, task);
    if (!is_deferred)
      MEET(TASK_WAIT);
  }
  PUBLIC(end_task)(place, thread, pattern);
}
