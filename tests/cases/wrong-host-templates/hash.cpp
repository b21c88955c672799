// Mixes the bytes of some names with keys from a file. spread is a rotation only if the amount is below 8.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>
#include <string>
#include <vector>
namespace mix {
template <class Word> struct Mixer {
  std::vector<unsigned> keys;
  [[gnu::noinline]] static Word spread(Word byte, unsigned amount) {
    unsigned wide = byte;
    return (wide << amount) | (wide >> (-amount & (8 * sizeof(Word) - 1)));
  }
  std::vector<Word> operator()(const std::string &text) const {
    std::vector<Word> out(text.size());
    std::size_t i = 0;
    std::transform(text.begin(), text.end(), out.begin(), [&](char c) { return spread(c, keys[i++ % keys.size()]); });
    return out;
  }
};
}
int main(int argc, char **argv) {
  auto start = std::chrono::steady_clock::now();
  mix::Mixer<std::uint8_t> mixer;
  std::ifstream in(argv[1]);
  for (unsigned k; in >> k;) mixer.keys.push_back(k);
  std::map<std::string, unsigned> sums;
  for (std::string name : {"detector", "muon", "calorimeter"}) {
    auto bytes = mixer(name);
    sums[name] = std::accumulate(bytes.begin(), bytes.end(), 0u, [](unsigned s, unsigned b) { return s * 31 + b; });
  }
  for (auto &[name, sum] : sums) std::cout << name << ": " << sum << '\n';
  std::cout << "took " << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << " s\n";
}
