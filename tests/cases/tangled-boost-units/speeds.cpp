// Finds the mean speed of each leg of a track, in fixed point so that every machine gets the same digits.
#include <boost/units/quantity.hpp>
#include <boost/units/systems/si/length.hpp>
#include <boost/units/systems/si/time.hpp>
#include <boost/units/systems/si/velocity.hpp>

#include <vector>

namespace track {
namespace si = boost::units::si;

template <class Unit> using Exact = boost::units::quantity<Unit, __int128>;

struct Fix {
  Exact<si::length> distance;
  Exact<si::time> time;
};

template <class Point> auto mean_speed(const Point &from, const Point &to) {
  return (to.distance - from.distance) / (to.time - from.time);
}

std::vector<Exact<si::velocity>> leg_speeds(const std::vector<Fix> &fixes) {
  const int legs = fixes.size() - 1;
  std::vector<Exact<si::velocity>> speeds(legs);
  const Fix *in = fixes.data();
  Exact<si::velocity> *out = speeds.data();
#pragma omp target teams distribute parallel for map(to : in[0:legs + 1]) map(from : out[0:legs])
  for (int leg = 0; leg < legs; ++leg) out[leg] = mean_speed(in[leg], in[leg + 1]);
  return speeds;
}
} // namespace track
