/* Launches the kernels of a fat binary through CUDA's driver. It takes the place of a `main` that does nothing else,
   because nvcc needs seconds to build even that.

   This file is compiled once. For each candidate, offrepro appends to a copy of the program: a line with the symbol
   and the number of threads of each launch, an empty line, and the fat binary.

   The few functions of the driver are declared here, so that no header and no library of the toolkit is needed. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *driver;

static void *function_of_driver(const char *name) {
  void *function = driver ? dlsym(driver, name) : NULL;
  if (!function) {
    fprintf(stderr, "CUDA driver version is insufficient: it lacks %s\n", name);
    exit(EXIT_FAILURE);
  }
  return function;
}

#define CALL(name, parameters) ((int(*) parameters)function_of_driver(#name))

static void require(int status) {
  if (status != 0) {
    const char *message = NULL;
    CALL(cuGetErrorString, (int, const char **))(status, &message);
    fprintf(stderr, "CUDA's error %d: %s\n", status, message ? message : "unknown");
    abort();
  }
}

/* Returns what stands after this program's table of sections, which the linker writes last. */
static char *read_appended(size_t *size) {
  Elf64_Ehdr header;
  FILE *self = fopen("/proc/self/exe", "rb");
  if (!self || fread(&header, sizeof header, 1, self) != 1 || fseek(self, 0, SEEK_END) != 0) abort();
  long start = header.e_shoff + header.e_shnum * header.e_shentsize;
  *size = ftell(self) - start;
  char *appended = calloc(*size + 1, 1);
  if (!appended || fseek(self, start, SEEK_SET) != 0 || fread(appended, 1, *size, self) != *size) abort();
  return appended;
}

int main(void) {
  size_t size;
  char *launches = read_appended(&size);
  char *end_of_launches = strstr(launches, "\n\n");
  if (!end_of_launches) abort();
  *end_of_launches = 0;
  /* The driver needs the fat binary to be aligned, as memory from malloc is. */
  size_t fatbin_size = launches + size - (end_of_launches + 2);
  void *fatbin = memcpy(malloc(fatbin_size), end_of_launches + 2, fatbin_size);

  int device;
  void *context;
  void *module;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  require(CALL(cuInit, (unsigned))(0));
  require(CALL(cuDeviceGet, (int *, int))(&device, 0));
  require(CALL(cuDevicePrimaryCtxRetain, (void **, int))(&context, device));
  require(CALL(cuCtxSetCurrent, (void *))(context));
  require(CALL(cuModuleLoadData, (void **, const void *))(&module, fatbin));

  char symbol[256];
  unsigned threads;
  int length;
  for (; sscanf(launches, "%255s %u%n", symbol, &threads, &length) == 2; launches += length) {
    void *kernel;
    /* Like the `main` that this stands for, it goes on if a kernel cannot start, or has faulted. */
    if (CALL(cuModuleGetFunction, (void **, void *, const char *))(&kernel, module, symbol) == 0) {
      CALL(cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **))
      (kernel, 1, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL);
    }
  }
  /* This also prints what the kernels have given to printf. */
  CALL(cuCtxSynchronize, (void))();
  return EXIT_SUCCESS;
}
