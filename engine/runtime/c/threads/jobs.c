/* Runs the derivatives of threads and tasks.
 *
 * Each meeting draws a ticket, as a lock does, and each job starts and ends with a meeting. The reverse sweep passes
 * them in the opposite order, so it keeps every dependence, of whatever kind, and runs in parallel whatever did.
 *
 * A thread has a tape of its own, and the reverse of its join starts another thread to read that. A task goes on the
 * tape of the thread that runs it, as a step of the call in which that thread was waiting. */

#include "threads/jobs.h"

#include "abi/hooks.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/locks.h"
#include "tags/table.h"
#include "tape/log.h"
#include "tape/steps.h"
#include "threads/openmp.h"
#include "threads/workers.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* A program with threads alone has no libomp. */
#pragma weak __kmpc_global_thread_num
#pragma weak __kmpc_barrier

typedef void Work(void *frame, Context *);

typedef struct Job {
  Work *work, *reverse;
  /* The rest is for a thread. */
  struct Job *next;
  Worker *worker;
  pthread_t thread;
  _Bool is_joined, is_reversed, is_detached;
  /* How many threads were started before it, and the worker that has started it or has joined that one. */
  int number;
  Worker *parent;
  _Alignas(16) char frame[];
} Job;

static _Thread_local struct {
  _Bool is_task;
  const pthread_attr_t *attributes;
  pthread_t started;
  int flags, count;
  void *dependences;
  /* The context with which this thread waits, and so runs tasks. */
  Context *waiting;
} own;

ROLE(Passive)
NOINLINE void PUBLIC(passive_as_thread)(const pthread_attr_t *attributes) {
  own.is_task = 0, own.attributes = attributes;
}

ROLE(Passive)
NOINLINE void PUBLIC(passive_as_task)(int flags, int count, void *dependences) {
  own.is_task = 1, own.flags = flags, own.count = count, own.dependences = dependences;
}

ROLE(Passive)
NOINLINE pthread_t PUBLIC(passive_started)(void) { return own.started; }

static void PUBLIC(reverse_meeting)(Context *context, void *ticket) {
  PUBLIC(await_turn)(context, *(size_t *)ticket, 0);
}

static void draw_ticket(Context *context) {
  if (context->worker)
    *(size_t *)PUBLIC(add_step)(context, sizeof(size_t), PUBLIC(reverse_meeting)) = PUBLIC(ticket)(context);
}

static void PUBLIC(reverse_task)(Context *context, void *reverse) { (*(Work **)reverse)(NULL, context); }

static void run_job(Job *job, Context *context) {
  job->work(job->frame, context);
  if (job->reverse)
    *(Work **)PUBLIC(add_step)(context, sizeof(Work *), PUBLIC(reverse_task)) = job->reverse;
}

static int PUBLIC(run_task)(UNUSED int thread, Task *task) {
  Context *const context = own.waiting;
  run_job(task->shared, context);
  own.waiting = context;
  return 0;
}

/* Only a team that the derivative has started has threads with tapes. In any other, a task runs at once. */
static void PUBLIC(begin_task)(Context *context, const Job *job, size_t size) {
  if (!context->worker || !context->worker->is_in_team)
    return run_job((Job *)job, context);
  Task *const task =
      __kmpc_omp_task_alloc(THIS_THREAD, TIED | (own.flags & FINAL), sizeof *task, size, PUBLIC(run_task));
  memcpy(task->shared, job, size);
  own.waiting = context;
  if (own.count)
    __kmpc_omp_task_with_deps(THIS_THREAD, task, own.count, own.dependences, 0, NULL);
  else
    __kmpc_omp_task(THIS_THREAD, task);
}

static void *PUBLIC(run_thread)(void *record) {
  Job *const job = record;
  job->work(job->frame, &job->worker->context);
  return NULL;
}

static void *PUBLIC(reverse_thread)(void *record) {
  Job *const job = record;
  job->reverse(NULL, &job->worker->context);
  close_windows(&job->worker->windows);
  return NULL;
}

static void PUBLIC(reverse_join)(UNUSED Context *context, void *record) {
  Job *const job = *(Job **)record;
  if (pthread_create(&job->thread, NULL, PUBLIC(reverse_thread), job))
    fail("error: the system has no thread for the reverse of one that the function has started [E210]");
  __atomic_store_n(&job->is_reversed, 1, __ATOMIC_RELEASE);
}

static void expect_joined(const Job *job) {
  if (!job->is_joined)
    fail("error: a thread that the function has started outlives it [E210]\nnote: help: join it within the function");
}

static void PUBLIC(reverse_start)(UNUSED Context *context, void *record) {
  const Job *const job = *(Job **)record;
  expect_joined(job);
  /* Another thread may have joined it. */
  while (!__atomic_load_n(&job->is_reversed, __ATOMIC_ACQUIRE))
    sched_yield();
  pthread_join(job->thread, NULL);
}

static void PUBLIC(dismiss_threads)(void *record, UNUSED size_t size, UNUSED size_t word) {
  Worker *const first = record;
  for (Job *job = first->jobs, *next; job; job = next) {
    expect_joined(job);
    next = job->next;
    dismiss(job->worker);
    free(job);
  }
  free(first->windows.slots);
  free(first);
}

static void PUBLIC(reverse_first_start)(Context *context, UNUSED void *record) {
  close_windows(&context->worker->windows);
  context->worker = NULL;
}

/* With its first thread, the request's own gets a worker too, for tickets and windows. That lists all the threads. */
static Worker *first_worker(Context *context, _Bool is_reversed) {
  if (context->worker && !context->worker->first)
    fail("error: a parallel region that is being differentiated starts a thread [E210]\nnote: help: use a task");
  if (context->worker)
    return context->worker->first;
  Worker *const first = context->worker =
      memset(checked(aligned_alloc(_Alignof(Worker), sizeof *first)), 0, sizeof *first);
  first->first = first;
  first->events = &first->own_events;
  if (context->tags)
    context->tags->table->is_shared = 1;
  PUBLIC(defer)(first, 0, 0, PUBLIC(dismiss_threads), context);
  if (is_reversed)
    PUBLIC(add_step)(context, 0, PUBLIC(reverse_first_start));
  return first;
}

static void PUBLIC(begin_thread)(Context *context, const Job *model, size_t size) {
  Worker *const first = first_worker(context, model->reverse);
  Job *const job = memcpy(checked(malloc(size)), model, size);
  job->worker = hire(context, 1);
  job->worker->starter = context->worker->starter ?: context;
  take_lock(&first->lock);
  job->is_joined = pthread_create(&job->thread, own.attributes, PUBLIC(run_thread), job);
  own.started = job->is_joined ? 0 : job->thread;
  job->number = first->jobs ? first->jobs->number + 1 : 0, job->parent = context->worker;
  job->next = first->jobs, first->jobs = job;
  release_lock(&first->lock);
  if (job->reverse && own.started)
    *(Job **)PUBLIC(add_step)(context, sizeof job, PUBLIC(reverse_start)) = job;
}

/* `reverse` is null if there is no reverse sweep. Otherwise, that calls `retrace` for this. */
NOINLINE void PUBLIC(start_job)(Context *context, Work *work, Work *reverse, const void *frame, size_t size) {
  _Alignas(Job) char bytes[sizeof(Job) + size];
  Job *const job = (Job *)bytes;
  *job = (Job){.work = work, reverse};
  memcpy(job->frame, frame, size);
  if (reverse)
    PUBLIC(begin_steps)(context);
  (own.is_task ? PUBLIC(begin_task) : PUBLIC(begin_thread))(context, job, sizeof bytes);
}

static int join(Context *context, pthread_t thread, _Bool is_reverse, const char *message) {
  Worker *const first = context->worker ? context->worker->first : NULL;
  Job *job = NULL;
  if (first) {
    take_lock(&first->lock);
    for (job = first->jobs; job && (job->is_joined || job->thread != thread);)
      job = job->next;
    if (job)
      job->is_joined = 1;
    release_lock(&first->lock);
  }
  if (!job)
    PUBLIC(stop_hook)(message, "it joins a thread that was started before the function; start that within it");
  const int error = pthread_join(thread, NULL);
  take_over(context, &job->worker->context);
  take_lock(&first->lock);
  for (Job *child = first->jobs; child != job; child = child->next)
    child->parent = child->parent == job->worker ? context->worker : child->parent;
  release_lock(&first->lock);
  if (is_reverse)
    *(Job **)PUBLIC(add_step)(context, sizeof job, PUBLIC(reverse_join)) = job;
  return error;
}

static int follow_scope(Context *context, enum Meeting meeting, size_t word, _Bool is_reverse, const char *message) {
  Worker *const first = context->worker ? context->worker->first : NULL;
  if (!first)
    return 0;
  take_lock(&first->lock);
  const int count = first->jobs ? first->jobs->number + 1 : 0;
  const Job *due = NULL;
  for (Job *job = first->jobs; job; job = job->next) {
    job->is_detached |= meeting == DETACHING && job->thread == word && !job->is_joined;
    if (meeting == SCOPE_END && job->is_detached && !job->is_joined && job->parent == context->worker &&
        job->number >= (int)word)
      due = job;
  }
  release_lock(&first->lock);
  if (!due)
    return count;
  join(context, due->thread, is_reverse, message);
  return follow_scope(context, meeting, word, is_reverse, message);
}

NOINLINE int PUBLIC(meet)(enum Meeting meeting, size_t word, UNUSED void *list) {
  return meeting == JOINING ? pthread_join(word, NULL) : meeting == DETACHING ? pthread_detach(word) : 0;
}

static void run_tasks(enum Meeting meeting, size_t count, void *list) {
  if (meeting == TASK_WAIT)
    __kmpc_omp_taskwait(THIS_THREAD);
  else if (meeting == TASK_YIELD)
    __kmpc_omp_taskyield(THIS_THREAD, 0);
  else if (meeting == DEPENDENCES)
    __kmpc_omp_wait_deps(THIS_THREAD, count, list, 0, NULL);
  else if (meeting == GROUP_END)
    __kmpc_end_taskgroup(THIS_THREAD);
  else
    __kmpc_barrier(THIS_THREAD);
}

typedef struct {
  size_t word, shadows[ARGUMENT_WORDS - 1];
} Operand;

int PUBLIC(meeting)(Context *context, intptr_t phase, UNUSED enum Spelling spelling, const char *message,
                    const Operand *operands, UNUSED size_t count, size_t width, UNUSED void *primal) {
  const enum Meeting meeting = operands[0].word;
  const _Bool is_reverse = phase & REVERSE;
  int error = 0;
  for (size_t lane = 0; is_reverse && lane < width; lane++)
    PUBLIC(begin_steps)(context);
  if (meeting == WAKING && !context->worker)
    PUBLIC(stop_hook)(message, "it works with threads that were started before the function, such as those of a pool; "
                               "start and join them within it");
  if (meeting >= SCOPE_START && meeting <= SCOPE_END)
    error = follow_scope(context, meeting, operands[1].word, is_reverse, message);
  if (meeting == JOINING)
    error = join(context, operands[1].word, is_reverse, message);
  if (meeting == GROUP_END || (meeting > JOINING && context->worker && context->worker->is_in_team)) {
    if (is_reverse)
      draw_ticket(context);
    own.waiting = context;
    run_tasks(meeting, operands[1].word, (void *)operands[2].word);
  }
  if (is_reverse)
    draw_ticket(context);
  return error;
}
