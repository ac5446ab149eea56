/* What the runtime calls of LLVM's OpenMP library, libomp. */

#pragma once

#include <stddef.h>

typedef struct {
  int reserved[4];
  const char *text;
} Place;

extern Place nowhere;

int __kmpc_global_thread_num(void *), omp_get_thread_num(void), omp_get_num_threads(void), omp_get_dynamic(void);
void __kmpc_fork_call(void *, int, void (*)(int *, int *, void *), ...), __kmpc_push_num_threads(void *, int, int);
void __kmpc_serialized_parallel(void *, int), __kmpc_end_serialized_parallel(void *, int), __kmpc_barrier(void *, int);
int omp_get_active_level(void), omp_get_max_active_levels(void);
void omp_set_dynamic(int);
/* The check uses it too, in programs without libomp. */
__attribute__((weak)) void omp_set_max_active_levels(int);

#define THIS_THREAD &nowhere, __kmpc_global_thread_num(&nowhere)

void __kmpc_critical(void *, int, void *), __kmpc_end_critical(void *, int, void *);

/* The start of a task's record. Its private variables follow. */
typedef struct Task {
  void *shared;
  int (*entry)(int, struct Task *);
  int part;
  int (*destructors)(int, struct Task *);
  void *priority;
} Task;

enum { TIED = 1, FINAL = 2, HAS_DESTRUCTORS = 8 };

#define FOR_TASKS __attribute__((weak))
FOR_TASKS Task *__kmpc_omp_task_alloc(void *, int, int, size_t, size_t, int (*)(int, Task *));
FOR_TASKS int __kmpc_omp_task(void *, int, Task *);
FOR_TASKS int __kmpc_omp_taskwait(void *, int);
FOR_TASKS int __kmpc_omp_task_with_deps(void *, int, Task *, int, void *, int, void *);
FOR_TASKS int __kmpc_omp_taskyield(void *, int, int);
FOR_TASKS void __kmpc_omp_wait_deps(void *, int, int, void *, int, void *);
FOR_TASKS void __kmpc_end_taskgroup(void *, int);
