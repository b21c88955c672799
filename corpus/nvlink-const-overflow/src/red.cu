__constant__ double lut[3000];
