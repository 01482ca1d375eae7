// Plain host maths in double, for the cases' references.
#pragma once

#include <cmath>
#include <concepts>
#include <numbers>

#include "harness/bench.hpp"

namespace bench::host {

inline double square(double x) { return x * x; }

inline double gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

/// term(0) + ... + term(count - 1)
double sum(Index count, const std::invocable<Index> auto& term) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += term(i);
  return total;
}

double mean(Index count, const std::invocable<Index> auto& term) {
  return sum(count, term) / static_cast<double>(count);
}

double variance(Index count, const std::invocable<Index> auto& term) {
  const double centre = mean(count, term);
  return mean(count, [&](Index i) { return square(term(i) - centre); });
}

/// The terms must be small enough for exp.
double logsumexp(Index count, const std::invocable<Index> auto& term) {
  return std::log(sum(count, [&](Index i) { return std::exp(term(i)); }));
}

/// The first of the largest terms.
Index argmax(Index count, const std::invocable<Index> auto& term) {
  Index best = 0;
  double largest = term(0);
  for (Index i = 1; i < count; ++i) {
    if (const double value = term(i); value > largest) {
      best = i;
      largest = value;
    }
  }
  return best;
}

}  // namespace bench::host
