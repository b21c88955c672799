// Sums a list of colours on the device.
#include <stdarg.h>
#include <stdio.h>

struct colour {
  int channels[3];
};

#pragma omp declare target
__attribute__((noinline)) int brightness(int count, ...) {
  va_list colours;
  va_start(colours, count);
  int sum = 0;
  for (int index = 0; index < count; ++index) {
    struct colour colour = va_arg(colours, struct colour);
    sum += colour.channels[0] + colour.channels[1] + colour.channels[2];
  }
  va_end(colours);
  return sum;
}
#pragma omp end declare target

int main(void) {
  struct colour red = {{255, 0, 0}}, grey = {{9, 9, 9}};
  int total = 0;
#pragma omp target map(from : total)
  total = brightness(2, red, grey);
  printf("%d\n", total);
}
