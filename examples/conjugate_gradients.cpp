// Solves Poisson's equation on the unit square by conjugate gradients. The step sizes stay on the
// device, and the host tests an earlier residual while later iterations run.
#include <clfuse/clfuse.hpp>

#include <cstdlib>
#include <iostream>
#include <utility>

namespace cf = clfuse;

namespace {

using Grid = cf::Tensor<float, 2>;
using Number = cf::Tensor<float, 0>;

constexpr int side = 127;  // Points inside the boundary, on which the solution is 0.
constexpr double spacing = 1.0 / (side + 1);

/// The sum of each point's two neighbours along an axis.
template <int axis>
auto neighbours(const Grid& u) {
  const auto padded = cf::pad<axis>(u, 1, 1);
  return cf::slice<axis>(padded, 0, -2) + cf::slice<axis>(padded, 2, side + 2);
}

auto minus_laplacian(const Grid& u) {
  return (4 * u - neighbours<0>(u) - neighbours<1>(u)) / (spacing * spacing);
}

/// Returns the u for which minus_laplacian(u) is f.
Grid solve(const Grid& f) {
  constexpr int batch = 10, most_iterations = 1000;
  constexpr float tolerance = 1e-5F;

  Grid u(f.context(), f.shape()), residual = f, direction = f, image;
  Number norm = cf::sum(cf::square(f)), next_norm, curvature;  // The norms are squared.
  const float small_enough = tolerance * tolerance * norm.item();

  for (int done = 0; done < most_iterations; done += batch) {
    const cf::Future<float> earlier_norm = norm.read_async();
    for (int i = 0; i < batch; ++i) {
      const auto applied = minus_laplacian(direction);
      cf::tie(image, curvature) = cf::tuple(applied, cf::sum(direction * applied));

      const auto step = norm / curvature;
      const auto next = residual - step * image;
      cf::tie(u, residual, next_norm) =
          cf::tuple(u + step * direction, next, cf::sum(cf::square(next)));

      direction = residual + next_norm / norm * direction;
      std::swap(norm, next_norm);
    }
    // This waits only for the batch before, so the device always has work.
    if (earlier_norm.get()[0] < small_enough) {
      std::cout << "Converged within " << done << " iterations\n";
      break;
    }
  }
  return u;
}

}  // namespace

int main() try {
  const cf::Context ctx;

  // The stencil is exact for the solution x (1 - x) y (1 - y).
  const auto x = cf::linspace<float>(ctx, spacing, 1 - spacing, side);
  const cf::Tensor across = x * (1 - x);
  const auto down = cf::unsqueeze<1>(across);
  const Grid u = solve(2 * (across + down));

  const float largest_error = cf::max(cf::abs(u / (across * down) - 1)).item();
  std::cout << "Largest relative error: " << largest_error << '\n';
  return largest_error < 1e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const cf::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
