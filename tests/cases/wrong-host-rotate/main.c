#include <stdio.h>

#include "scramble.h"

int main(int argc, char **argv) {
  FILE *keys = argc > 1 ? fopen(argv[1], "r") : NULL;
  if (!keys) return 3;
  unsigned char bytes[] = "detector";
  unsigned amount;
  for (int i = 0; i < 8 && fscanf(keys, "%u", &amount) == 1; ++i) bytes[i] = spread(bytes[i], amount);
  printf("checksum %u\n", checksum(bytes, 8));
  return 0;
}
