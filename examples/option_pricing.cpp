// Prices a European call by Monte Carlo. The paths are drawn, valued and averaged in one fused
// kernel, so none is ever stored.
#include <clfuse/clfuse.hpp>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>

namespace cf = clfuse;

namespace {

constexpr int paths = 1 << 24;
constexpr double spot = 100, strike = 105, rate = 0.05, volatility = 0.2, years = 1.5;

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

double black_scholes() {
  const double spread = volatility * std::sqrt(years);
  const double d1 = (std::log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * normal_cdf(d1) - strike * std::exp(-rate * years) * normal_cdf(d1 - spread);
}

}  // namespace

int main() try {
  const cf::Context ctx;
  cf::Rng rng(ctx, 42);

  const double drift = (rate - volatility * volatility / 2) * years;
  const auto shock = volatility * std::sqrt(years) * cf::normal<float>(rng, paths);
  const auto payoff = std::exp(-rate * years) * cf::relu(spot * cf::exp(drift + shock) - strike);

  const auto moments = cf::tuple(cf::mean(payoff), cf::var(payoff));
  static_assert(cf::kernel_count<decltype(moments)> == 1);
  const auto [mean, variance] = cf::eval(moments);

  const double price = mean.item();
  const double standard_error = std::sqrt(variance.item() / paths);
  std::cout << "Monte Carlo:   " << price << " +- " << standard_error << '\n'
            << "Black-Scholes: " << black_scholes() << '\n';
  return std::abs(price - black_scholes()) < 4 * standard_error ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const cf::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
