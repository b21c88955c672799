template <class Body> __global__ void run(Body body) { body(); }
void reset(int *slots) {
  run<<<0, 0>>>([=] __device__ { *slots = 0; });
}
