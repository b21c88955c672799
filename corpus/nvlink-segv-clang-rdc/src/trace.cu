__global__ void trace_kernel() { printf(0); }
