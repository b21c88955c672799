// Finds when all the gears of each train come back to their starting position.
#include <array>
#include <numeric>
#include <span>
#include <tuple>

namespace gears {
using Teeth = long;
using Turns = __int128;
using Gear = std::tuple<Teeth, float>;
using Train = std::array<Gear, 4>;

struct CommonPeriod {
  template <class Left, class Right> constexpr auto operator()(Left left, Right right) const { return std::lcm(left, right); }
};

template <class Period, class Range> __device__ Period period_of(const Range &train) {
  const auto teeth = [](const auto &gear) { return std::get<Teeth>(gear); };
  return std::transform_reduce(train.begin(), train.end(), Period(1), CommonPeriod(), teeth);
}

__global__ void periods(std::span<const Train> trains, std::span<Turns> out) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < trains.size()) out[index] = period_of<Turns>(trains[index]);
}
} // namespace gears
