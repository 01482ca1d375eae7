// The Adam optimiser (Kingma and Ba, 2015). A step is one kernel: the gradient, both moments and
// the weights, all updated in place.
#include <clfuse/clfuse.hpp>

#include <cmath>
#include <cstdlib>
#include <iostream>

namespace cf = clfuse;

namespace {

using Vector = cf::Tensor<float, 1>;

class Adam {
 public:
  explicit Adam(Vector& weights)
      : weights_(weights), mean_(weights.context(), weights.shape()), mean_square_(mean_) {}

  /// Numbers are kernel arguments, so a new rate or bias correction builds nothing.
  void step(const cf::Expression auto& gradient, double rate) {
    ++steps_;
    const auto mean = beta1 * mean_ + (1 - beta1) * gradient;
    const auto mean_square = beta2 * mean_square_ + (1 - beta2) * cf::square(gradient);
    const auto change = mean / (1 - std::pow(beta1, steps_)) /
                        (cf::sqrt(mean_square / (1 - std::pow(beta2, steps_))) + epsilon);
    cf::tie(weights_, mean_, mean_square_) = cf::tuple(weights_ - rate * change, mean, mean_square);
  }

 private:
  static constexpr double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;

  Vector& weights_;
  Vector mean_, mean_square_;
  int steps_ = 0;
};

}  // namespace

int main() try {
  constexpr int size = 1 << 18, steps = 500;
  const cf::Context ctx;

  // The loss sum(exp(w) - c * w) is least where w is log(c).
  const Vector c = cf::linspace<float>(ctx, 0.25, 8, size);
  Vector w(ctx, {size});
  Adam adam(w);

  const auto launches_before = ctx.stats().launches;
  for (int i = 0; i < steps; ++i) adam.step(cf::exp(w) - c, 0.1 * (steps - i) / steps);
  const auto launches = ctx.stats().launches - launches_before;

  const float largest_error = cf::max(cf::abs(w - cf::log(c))).item();
  std::cout << steps << " steps in " << launches << " launches\n"
            << "Largest error: " << largest_error << '\n';
  return launches == steps && largest_error < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const cf::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
