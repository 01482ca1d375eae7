// A user's first program. Exits with 0 if a fused expression gives the right values.
#include <clfuse/clfuse.hpp>

#include <cstdlib>
#include <vector>

namespace cf = clfuse;

int main() {
  cf::Context ctx;
  const cf::Tensor<float, 1> x(ctx, {3}, {-1.0f, 2.0f, 3.0f});
  const std::vector<float> y = cf::eval(cf::relu(x) * x + 1).to_vector();
  return y == std::vector{1.0f, 5.0f, 10.0f} ? EXIT_SUCCESS : EXIT_FAILURE;
}
