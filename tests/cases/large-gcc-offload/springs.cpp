// Solves for the rest position of a chain of springs, and sums their energy on the device.
#include <Eigen/Dense>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace chain {

#pragma omp declare target
class Spring {
public:
  Spring(double stiffness, double rest);
  double energy(double length) const { return stiffness_ * (length - rest_) * (length - rest_) / 2; }

private:
  double stiffness_, rest_;
};

Spring::Spring(double stiffness, double rest) : stiffness_(stiffness), rest_(rest) {}
#pragma omp end declare target

Eigen::VectorXd rest_position(const std::vector<double> &stiffness, double load) {
  const Eigen::Index count = stiffness.size();
  Eigen::MatrixXd system = Eigen::MatrixXd::Zero(count, count);
  for (Eigen::Index i = 0; i < count; ++i) {
    system(i, i) += stiffness[i];
    if (i == 0) continue;
    system(i - 1, i - 1) += stiffness[i];
    system(i, i - 1) = system(i - 1, i) = -stiffness[i];
  }
  return system.ldlt().solve(Eigen::VectorXd::Constant(count, load));
}

double energy(const std::vector<double> &stiffness, const Eigen::VectorXd &position) {
  const double *k = stiffness.data(), *x = position.data();
  const int count = position.size();
  double sum = 0;
#pragma omp target teams distribute parallel for map(to : k[0 : count], x[0 : count]) reduction(+ : sum)
  for (int i = 1; i < count; ++i) sum += Spring(k[i], 1.0).energy(x[i] - x[i - 1]);
  return sum;
}

} // namespace chain

int main() {
  const std::map<std::string, double> loads{{"light", 0.1}, {"heavy", 9.0}};
  std::mt19937 random(7);
  std::vector<double> stiffness(64);
  for (double &k : stiffness) k = std::uniform_real_distribution<>(1, 2)(random);
  for (const auto &[name, load] : loads)
    std::cout << name << ' ' << chain::energy(stiffness, chain::rest_position(stiffness, load)) << '\n';
}
