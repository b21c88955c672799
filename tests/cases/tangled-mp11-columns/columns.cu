// Stores particles by column, and adds up each numeric column in a type that is wide enough for it.
#include <boost/mp11.hpp>

#include <tuple>
#include <type_traits>
#include <vector>

namespace particles {
namespace mp = boost::mp11;

struct Mass { using type = float; };
struct Charge { using type = short; };
struct Label { using type = const char *; };

template <class Field> using ValueOf = typename Field::type;
template <class Field> using IsNumeric = std::is_arithmetic<ValueOf<Field>>;

template <class Sum> struct Adder {
  int rows;
  Sum &sum;

  template <class Value>
    requires(([]<class Term>(Term) { return sizeof(Term) <= sizeof(Sum); })(Value{}))
  constexpr void operator()(const Value *column) const {
    for (int row = 0; row < rows; ++row) sum += column[row];
  }
};

template <class... Fields> struct Table {
  using Numeric = mp::mp_transform<ValueOf, mp::mp_copy_if<mp::mp_list<Fields...>, IsNumeric>>;
  using Columns = mp::mp_rename<mp::mp_transform<std::add_pointer_t, Numeric>, std::tuple>;
  using Widest = mp::mp_apply<std::common_type_t, mp::mp_push_back<Numeric, double>>;
  Columns columns;
  int rows;

  constexpr Widest checksum() const {
    Widest sum = 0;
    mp::tuple_for_each(columns, Adder<Widest>{rows, sum});
    return sum;
  }
};

template <class AnyTable> __global__ void checksum(AnyTable table, double *out) { *out = table.checksum(); }

void check(std::vector<float> &masses, std::vector<short> &charges, double *out) {
  const Table<Mass, Label, Charge> table{{masses.data(), charges.data()}, int(masses.size())};
  checksum<<<1, 1>>>(table, out);
}
} // namespace particles
