__constant__ double lut2[3000];
__constant__ double lut3[3000];
