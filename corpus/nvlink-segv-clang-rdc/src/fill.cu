template <typename T> __global__ void fill_kernel(T) {}
void fill() { fill_kernel<<<0, 0>>>(0); }
