// Splits account balances among their owners in 128-bit fixed point, on the device.
#include <algorithm>
#include <array>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <numeric>
#include <regex>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

namespace ledger {

template <class Raw, int Digits> class Fixed {
public:
  Fixed() = default;
  explicit Fixed(long units) : raw_(Raw(units) << Digits) {}
  friend Fixed operator+(Fixed a, Fixed b) { return of(a.raw_ + b.raw_); }
  friend Fixed operator*(Fixed a, Fixed b) { return of(a.raw_ * b.raw_ >> Digits); }
  friend Fixed operator/(Fixed a, Fixed b) { return of((a.raw_ << Digits) / b.raw_); }
  friend bool operator<(Fixed a, Fixed b) { return a.raw_ < b.raw_; }
  long units() const { return long(raw_ >> Digits); }

private:
  static Fixed of(Raw raw) {
    Fixed value;
    value.raw_ = raw;
    return value;
  }
  Raw raw_ = 0;
};

using Money = Fixed<__int128, 32>;

struct Account {
  Money balance;
  std::array<Money, 4> shares;
};

std::map<std::string, Account> read(std::istream &in) {
  const std::regex row(R"((\w+)\s+(\d+)\s+(\d+))");
  std::map<std::string, Account> accounts;
  std::smatch fields;
  for (std::string line; std::getline(in, line);)
    if (std::regex_match(line, fields, row)) {
      Account &account = accounts[fields[1]];
      account.balance = Money(std::stol(fields[2]));
      account.shares.fill(Money(std::stol(fields[3])));
    }
  return accounts;
}

std::vector<Money> largest_payouts(const std::vector<Account> &accounts) {
  std::vector<Money> payouts(accounts.size());
  const Account *in = accounts.data();
  Money *out = payouts.data();
  const std::size_t count = accounts.size();
#pragma omp target teams distribute parallel for map(to : in[0 : count]) map(from : out[0 : count])
  for (std::size_t i = 0; i < count; ++i) {
    const auto &shares = in[i].shares;
    const Money whole = std::accumulate(shares.begin(), shares.end(), Money(0), std::plus<>());
    out[i] = in[i].balance * *std::max_element(shares.begin(), shares.end()) / whole;
  }
  return payouts;
}

void report(std::istream &in, std::ostream &out) {
  std::vector<std::string> names;
  std::vector<Account> accounts;
  for (const auto &[name, account] : read(in)) {
    names.push_back(name);
    accounts.push_back(account);
  }
  const std::vector<Money> payouts = largest_payouts(accounts);
  for (std::size_t i = 0; i < names.size(); ++i) out << std::setw(20) << names[i] << payouts[i].units() << '\n';
}

} // namespace ledger
