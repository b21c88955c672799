#pragma omp declare target
struct Meter { Meter(); };
Meter::Meter() {}
#pragma omp end declare target
