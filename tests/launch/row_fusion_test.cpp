// What shares a kernel with a reduction or a scan, and what must not.
#include "support/host_indexing.hpp"
#include "support/host_reductions.hpp"
#include "support/program.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using cf::keepdims;
using Matrix = cf::Tensor<float, 2>;

struct Reals {
  Random random{1};
  Twin<float, 2> x{random.reals({6, 8}, -3, 3)};
  Twin<float, 2> y{random.reals({6, 8}, -3, 3)};
  Twin<float, 1> gamma{random.reals({8})};
  Twin<float, 1> beta{random.reals({8})};
};

/// Square, so that mistaking one axis for the other breaks no shape. Sums of them are exact.
struct Integers {
  Random random{2};
  Twin<float, 2> x{random.integers({4, 4})};
  Twin<float, 2> y{random.integers({4, 4})};
};

TEST_CASE_METHOD(Reals, "Softmax is one kernel, however it is written", "[oclgrind]") {
  Given(x).check_kernels<1>(
      [](const auto& a) {
        const auto e = exp(a - max<-1>(a, keepdims));
        return e / sum<-1>(e, keepdims);
      },
      float_tolerance);

  const Twin<float, 2> mask(
      tabulate({6, 8}, [](const Dims& at) { return at[0] > at[1] ? -infinity : 0; }));
  Given(x, mask).check_kernels<1>(
      [](const auto& a, const auto& m) { return softmax<0>(a * 0.25 + m); }, float_tolerance);
}

TEST_CASE_METHOD(Reals, "A norm is one kernel, with the residual sum beside it", "[oclgrind]") {
  Given(x, y, gamma, beta)
      .check_kernels<1>(
          [](const auto& a, const auto& b, const auto& g, const auto& shift) {
            const auto residual = a + b;
            return tuple(residual, layer_norm(residual, g, shift));
          },
          float_tolerance);
  Given(x, gamma).check_kernels<1>([](const auto& a, const auto& g) { return rms_norm(a, g, 0.5); },
                                   float_tolerance);
}

TEST_CASE_METHOD(Reals, "Group norm is one kernel, through its reshapes", "[oclgrind]") {
  Given(x, gamma, beta)
      .check_kernels<1>(
          [](const auto& a, const auto& g, const auto& shift) {
            const auto groups = reshape(a, 2, 3, 2, 4);  // [batch, pixel, group, channel]
            const auto normed =
                (groups - mean<1, 3>(groups, keepdims)) * rsqrt(var<1, 3>(groups, keepdims) + 1e-5);
            return reshape(normed, 6, 8) * g + shift;
          },
          float_tolerance);
}

TEST_CASE_METHOD(Reals, "Cross entropy is one kernel", "[oclgrind]") {
  const Twin<int, 2> labels(random.integers({6, 1}, 0, 7));
  Given(x, labels).check_kernels<1>(
      [](const auto& a, const auto& label) { return take_along<1>(log_softmax<1>(a), label) * -1; },
      float_tolerance);
}

TEST_CASE_METHOD(Reals, "Cosine similarity is one kernel") {
  Given(x, y).check_kernels<1>(
      [](const auto& a, const auto& b) {
        return sum<1>(a * b) * rsqrt(sum<1>(square(a)) * sum<1>(b * b));
      },
      float_tolerance);
}

using Statistics =
    decltype(cf::tuple(mean<1>(Matrix()), var<1>(Matrix()), min<1>(Matrix()), max<1>(Matrix())));
static_assert(cf::detail::kernel_of<Statistics, 0>().passes == 1);

TEST_CASE_METHOD(Reals, "Reductions of one input load it once") {
  const Matrix& a = x.device;
  CHECK_THAT(cf::explain(cf::tuple(mean<1>(a), var<1>(a), min<1>(a), max<1>(a))),
             ContainsSubstring("1 launch") && ContainsSubstring("loads 1,"));
}

TEST_CASE("N-body forces store no pairwise distances", "[kernels]") {
  const Twin<float, 2> bodies(Random(3).reals({70, 3}));
  const auto forces = [](const auto& p) {
    const auto apart = unsqueeze<0>(p) - unsqueeze<1>(p);  // [body, other, coordinate]
    const auto inverse = rsqrt(sum<2>(square(apart), keepdims) + 1);
    return mean<1>(apart * inverse * inverse * inverse);
  };
  CHECK_THAT(cf::explain(forces(bodies.device)),
             ContainsSubstring("step 1") && !ContainsSubstring("step 2"));
  Given(bodies).check(forces, float_tolerance);
}

TEST_CASE_METHOD(Integers, "Reductions along different axes split") {
  Given(x).check_kernels<2>([](const auto& a) { return a - max<0>(a) - max<1>(a, keepdims); });
  Given(x).check_kernels<2>([](const auto& a) { return max(sum<1>(a)); });
}

TEST_CASE_METHOD(Integers, "Row totals that broadcast along the rows are stored first") {
  Given(x).check([](const auto& a) { return a - sum<1>(a); });
  Given(x).check([](const auto& a) { return a + reshape(sum<1>(a, keepdims), 4); });
}

TEST_CASE_METHOD(Integers, "A reduction beneath a slice or a pad is right") {
  Given(x).check([](const auto& a) {
    const auto totals = sum<1>(a);
    return pad<0>(slice<0>(totals, 3, 0, -2), 1, 1, 7) + totals;
  });
}

TEST_CASE_METHOD(Integers, "Subtrees of one type need not be one value, nor of one shape") {
  const auto product = [](const auto& a, const auto& b) {
    return sum<1>(a, keepdims) * sum<1>(b, keepdims);
  };
  Given(x, x).check_kernels<1>(product);
  Given(x, y).check_kernels<1>(product);
  for (const Dims& shape : {Dims{4, 3}, Dims{1, 4}}) {
    const Twin<float, 2> other(random.integers(shape));
    CHECK(Given(x, other).check(product) == 2);
  }
}

TEST_CASE_METHOD(Integers, "A tie of other shapes splits") {
  const Twin<float, 2> wider(random.integers({4, 8}));
  const auto both = [](const auto& a, const auto& b) { return tuple(sum<1>(a), b + 1); };
  Given(x, y).check_kernels<1>(both);
  CHECK(Given(x, wider).check(both) == 2);
}

TEST_CASE_METHOD(Integers, "A scan shares no kernel with a reduction, nor with a scan of itself") {
  Given(x).check_kernels<2>([](const auto& a) { return cumsum<1>(a) - sum<1>(a, keepdims); });
  Given(x).check_kernels<2>([](const auto& a) { return cumsum<1>(cumsum<1>(a)); });
}

TEST_CASE_METHOD(Reals, "Rows are rewritten in place", "[oclgrind]") {
  CHECK(launches_of([&] { x.device = softmax<1>(x.device); }) == 1);
  CHECK_THAT(download(x.device), equals(softmax<1>(x.host), float_tolerance));
  CHECK(launches_of([&] { y.device -= mean(y.device); }) == 1);
  CHECK_THAT(download(y.device), equals(y.host - mean(y.host), float_tolerance));
}

TEST_CASE("A total is updated from itself", "[kernels][oclgrind]") {
  const Twin<float, 1> x(Random(4).integers({500}));
  Twin<float, 0> s(3);
  s.device += sum(x.device * s.device);
  s.host = s.host + sum(x.host * s.host);
  s.check();
}

TEST_CASE_METHOD(Integers, "A target that other rows or places still read is written last",
                 "[oclgrind]") {
  x.check_write(
      whole, x, [](const auto& a) { return cumsum<1>(flip<1>(a)); }, 2);
  y.check_write(
      whole, y, [](const auto& a) { return a - max<1>(flip<0>(a), keepdims); }, 2);
}

TEST_CASE("The kernel_source of a reduction or a scan is a complete program") {
  for (const auto source : {cf::kernel_source<decltype(softmax<1>(Matrix()))>,
                            cf::kernel_source<decltype(cumsum<1>(Matrix()))>}) {
    CHECK(build(source).getInfo<CL_PROGRAM_KERNEL_NAMES>() == "run");
  }
}

}  // namespace
