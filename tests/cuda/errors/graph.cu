// expect-error: graph.cu:7
// expect-error: calls `cudaGraphLaunch`
#include <enzyme/enzyme.h>

void simulate(float *x, cudaGraphExec_t graph) {
  cudaMemset(x, 0, 4);
  cudaGraphLaunch(graph, 0);
}

void request(float *x, float *dx, cudaGraphExec_t graph) { __enzyme_autodiff_void((void *)simulate, x, dx, enzyme_const, graph); }
