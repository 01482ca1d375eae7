// Lloyd's algorithm finds the centres of four clouds of points.
#include <clfuse/clfuse.hpp>

#include <cstdint>
#include <cstdlib>
#include <iostream>

namespace cf = clfuse;

namespace {

using Points = cf::Tensor<float, 2>;  // One in each row.

/// For each point, the row of the closest centre.
auto nearest(const Points& points, const Points& centres) {
  return cf::argmin<1>(cf::sum<2>(cf::square(cf::unsqueeze<1>(points) - centres)));
}

Points k_means(const Points& points, Points centres) {
  constexpr int most_rounds = 100;
  const cf::Context& ctx = points.context();

  for (int round = 0; round < most_rounds; ++round) {
    const cf::Tensor labels = nearest(points, centres);
    Points sums(ctx, centres.shape());
    cf::Tensor<std::int32_t, 2> counts(ctx, {centres.shape()[0], 1});
    cf::scatter_add<0>(sums, labels, points);
    cf::scatter_add<0>(counts, labels, 1);

    // scatter_add repeats exactly, so the same labels give the very same means.
    const auto means = cf::where(counts > 0, sums / counts, centres);
    if (cf::all(means == centres).item()) {
      std::cout << "Settled after " << round << " rounds\n";
      break;
    }
    centres = means;
  }
  return centres;
}

}  // namespace

int main() try {
  constexpr int count = 1 << 18, clouds = 4, dimensions = 2;
  const cf::Context ctx;
  cf::Rng rng(ctx, 7);

  const Points truth(ctx, {clouds, dimensions}, {9, 1, -1, 8, -7, -2, 2, -6});
  const Points points =
      cf::take<0>(truth, cf::arange(ctx, count) % clouds) + cf::normal(rng, count, dimensions);

  const Points guess(ctx, {clouds, dimensions}, {15, 9, 0, 1, -1, 0, 0, -1});
  const Points centres = k_means(points, guess);
  std::cout << centres << '\n';

  // The mean of a cloud's 2^16 points has a standard error of 2^-8.
  const float largest_error = cf::max(cf::abs(centres - truth)).item();
  std::cout << "Largest error: " << largest_error << '\n';
  return largest_error < 4.0 / 256 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const cf::Error& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
