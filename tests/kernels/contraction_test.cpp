// Schedules of products that only the tuner would choose, with guards around their targets.
#include <concepts>

#include "support/host_products.hpp"
#include "support/schedules.hpp"

namespace {

namespace cf = clfuse;
using namespace test;

/// All but the first and last along the outermost and innermost axes.
constexpr auto within_guards = [](auto& y) { return slice<-1>(slice<0>(y, 1, -1), 1, -1); };

/// `run` takes a target and a value.
template <int Rank, std::invocable<HostArray, HostArray> Value>
void check_guarded(const Twin<float, Rank>& a, const Twin<float, Rank>& b, Value value, auto run) {
  const HostArray expected = value(a.host, b.host);
  Twin<float, Rank> target(counting(pad<-1>(pad<0>(expected, 1, 1), 1, 1).shape));
  run(within_guards(target.device), value(a.device, b.device));
  target.expect(within_guards, expected);
  target.check();
}

constexpr auto layer = [](const auto& a, const auto& b) { return relu(matmul(a + 1, b)); };

TEST_CASE("The tuner's candidates for a product", "[kernels]") {
  const double fraction = GENERATE(0.3, 1.0);
  check_guarded(factor<2>({131, 77}), factor<2>({77, 69}), layer,
                [&](const auto& target, const auto& value) {
                  OneStep(target, value).run_candidate(fraction);
                });
}

TEST_CASE("The tuner's candidates for a convolution", "[kernels]") {
  const auto convolved = [](const auto& x, const auto& w) {
    return conv2d(x, w, cf::ConvOptions{.padding = {1, 1, 1, 1}});
  };
  check_guarded(
      factor<4>({2, 9, 7, 13}), factor<4>({19, 3, 3, 13}), convolved,
      [](const auto& target, const auto& value) { OneStep(target, value).run_candidate(0.7); });
}

TEST_CASE("A sum split among groups gets its epilogue once", "[kernels][oclgrind]") {
  check_guarded(factor<2>({7, 531}), factor<2>({531, 9}), layer,
                [](const auto& target, const auto& value) {
                  const OneStep step(target, value);
                  cf::detail::Knobs knobs = step.default_knobs();
                  knobs.back() = 4;
                  CHECK(launches_of([&] { step.run(knobs); }) == 2);
                });
}

}  // namespace
