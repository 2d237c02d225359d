#include "collbench/tools/analysis/student.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace collbench {
namespace {

// The regularised incomplete beta function by its hypergeometric series (DLMF 8.17.8), whose terms
// are all positive. They fall quickly while x is below about the mean, a / (a + b).
double lower_beta(double x, double a, double b) {
  double sum = 0;
  double term = 1;
  for (double n = 0; term > 1e-15 * sum; ++n) {
    sum += term;
    term *= x * (a + b + n) / (a + 1 + n);
  }
  return sum / a *
         std::exp(a * std::log(x) + b * std::log1p(-x) + std::lgamma(a + b) - std::lgamma(a) -
                  std::lgamma(b));
}

}  // namespace

double two_sided_chance(double t, double freedom) {
  if (std::isinf(freedom)) {
    return std::erfc(std::abs(t) / std::numbers::sqrt2);
  }
  const double x = freedom / (freedom + t * t);
  const double a = freedom / 2;
  return x < (a + 1) / (a + 2.5) ? lower_beta(x, a, 0.5) : 1 - lower_beta(1 - x, 0.5, a);
}

double critical_t(double chance, double freedom) {
  double low = 0;
  double high = 2;
  while (two_sided_chance(high, freedom) > chance) {
    low = std::exchange(high, 2 * high);
  }
  while (high - low > 1e-5 * high) {
    const double middle = (low + high) / 2;
    (two_sided_chance(middle, freedom) > chance ? low : high) = middle;
  }
  return high;
}

}  // namespace collbench
