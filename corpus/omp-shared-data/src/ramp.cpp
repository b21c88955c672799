void ramp() {
#pragma omp target
  ;
}
