// Samples one field of a state that Boost.Fusion holds, with a sampler that is chosen at compile time.
#include <boost/fusion/include/at_key.hpp>
#include <boost/fusion/include/map.hpp>

#include <type_traits>
#include <vector>

namespace probes {
namespace fusion = boost::fusion;

struct Pressure;
struct Density;

template <class Value> struct Field {
  const Value *cells;
  int count;
};

template <class Value> Field<Value> on_device(Field<Value> field) { return field; }

template <class Key, class State>
auto field_of(const State &state) -> decltype(on_device(fusion::at_key<Key>(state))) {
  return on_device(fusion::at_key<Key>(state));
}

template <class AnyField> __device__ double nearest(const AnyField &field, double place) {
  return field.cells[int(place * field.count)];
}

template <class Sampler, class AnyField> __global__ void sample(Sampler, AnyField field, double *places) {
  places[threadIdx.x] = Sampler::value(field, places[threadIdx.x]);
}

void sample_pressure(const double *pressure, const float *density, int count, std::vector<double *> &batches) {
  using State = fusion::map<fusion::pair<Pressure, Field<double>>, fusion::pair<Density, Field<float>>>;
  const State state(Field<double>{pressure, count}, Field<float>{density, count});
  const auto field = field_of<Pressure>(state);
  using Sampled = std::decay_t<decltype(field)>;
  using Sampler = std::integral_constant<decltype(&nearest<Sampled>), &nearest<Sampled>>;
  for (double *places : batches) sample<<<1, 32>>>(Sampler(), field, places);
}
} // namespace probes
