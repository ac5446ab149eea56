/* What the runtime calls of LLVM's OpenMP library, libomp. */

#pragma once

typedef struct {
  int reserved[4];
  const char *text;
} Place;

extern Place nowhere;

int __kmpc_global_thread_num(void *), omp_get_thread_num(void), omp_get_num_threads(void), omp_get_dynamic(void);
void __kmpc_fork_call(void *, int, void (*)(int *, int *, void *), ...), __kmpc_push_num_threads(void *, int, int);
void __kmpc_serialized_parallel(void *, int), __kmpc_end_serialized_parallel(void *, int), __kmpc_barrier(void *, int);
int omp_get_active_level(void), omp_get_max_active_levels(void);
void omp_set_dynamic(int), omp_set_max_active_levels(int);

#define THIS_THREAD &nowhere, __kmpc_global_thread_num(&nowhere)

void __kmpc_critical(void *, int, void *), __kmpc_end_critical(void *, int, void *);
