__global__ void kernel(float *out0) {
  asm("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%0,%0,%0}, {%1,1,0,1}, 0, 1, 1, 1, 0;"
      : "+f"(*out0) : "r"(0));
}
