#pragma once

unsigned char spread(unsigned char byte, unsigned amount);
unsigned checksum(const unsigned char *bytes, int count);
