#include "scramble.h"

/* This is a rotation only if the amount is below 8. gcc 12.2 takes it for one with any amount. */
unsigned char spread(unsigned char byte, unsigned amount) {
  unsigned wide = byte;
  return (wide << amount) | (wide >> (-amount & 7));
}
