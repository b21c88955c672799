void ramp5() {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < 1; ++i);
}
