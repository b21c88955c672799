/* Stands in for CUDA's driver, and prints the calls that matter. Each fails unless those that it needs came first. */
#include <stdint.h>
#include <stdio.h>

static int is_initialised;
static int context;
static int module;
static void *current;

int cuGetErrorString(int status, const char **message) {
  *message = "called out of order";
  return !status;
}

int cuInit(unsigned flags) {
  is_initialised = 1;
  return flags;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return !is_initialised;
}

int cuDevicePrimaryCtxRetain(void **retained, int device) {
  *retained = &context;
  return device;
}

int cuCtxSetCurrent(void *chosen) {
  current = chosen;
  return 0;
}

int cuModuleLoadData(void **loaded, const char *image) {
  printf("load %s\n", image);
  *loaded = &module;
  return current != &context || (uintptr_t)image % 8 != 0;
}

int cuModuleGetFunction(const char **function, void *loaded, const char *symbol) {
  *function = symbol;
  return loaded != &module;
}

int cuLaunchKernel(const char *function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                   unsigned threads_y, unsigned threads_z) {
  printf("launch %s %ux%u\n", function, blocks_x * blocks_y * blocks_z, threads_x * threads_y * threads_z);
  return 0;
}

int cuCtxSynchronize(void) {
  puts("wait");
  return 0;
}
