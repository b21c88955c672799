void quotient(__int128 *v) {
#pragma omp target
  *v = *v / v[1];
}
