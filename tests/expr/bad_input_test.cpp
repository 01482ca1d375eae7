// Each error names the operation and the values, changes no tensor, and leaves the context usable.
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/twin.hpp"

namespace {

namespace cf = clfuse;
using namespace test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using Matrix = cf::Tensor<float, 2>;

constexpr std::int64_t huge = std::int64_t{1} << 40;

class BadInput {
 protected:
  Twin<float, 2> twin{counting({2, 3})};
  Matrix& x = twin.device;
  const cf::Context& ctx = context();

  template <std::invocable Statement>
  void refuses(const std::string& operation, const std::string& values, Statement statement) {
    std::string message = "nothing was thrown";
    try {
      statement();
    } catch (const cf::Error& error) {
      message = error.what();
    }
    CHECK_THAT(message, StartsWith(operation + ": ") && ContainsSubstring(values));
    twin.check_read([](const auto& a) { return a + 1; });
  }
};

TEST_CASE_METHOD(BadInput, "Shapes that do not broadcast are refused") {
  const Matrix other(ctx, {3, 2});
  refuses("add", "[2, 3] and [3, 2]", [&] { x = x + other; });
  refuses("assign", "value [3, 2], target [2, 3]", [&] { x = other + 1; });
  refuses("assign", "value [2, 3], target [1, 3]", [&] { cf::slice<0>(x, 0, 1) += x; });
  refuses("broadcast_to", "[2, 3] to [4, 3]", [&] { cf::broadcast_to(x, 4, 3); });
  refuses("concat", "[2, 3] and [3, 2]", [&] { cf::concat<0>(x, other); });
}

TEST_CASE_METHOD(BadInput, "A tie with one bad pair writes none of its targets") {
  Matrix unset;
  Matrix other(ctx, {3, 2});
  refuses("assign", "value [2, 3], target [3, 2]",
          [&] { cf::tie(x, unset, other) = cf::tuple(7, x, x); });
  CHECK(unset.size() == 0);
}

TEST_CASE_METHOD(BadInput, "A host range of the wrong length is refused") {
  const std::vector<float> five(5);
  refuses("Tensor", "got 5, shape [2, 3]", [&] { x = Matrix(ctx, {2, 3}, five); });
  refuses("copy_from", "got 5, shape [2, 3]", [&] { x.copy_from(five); });
  refuses("copy_from", "got 7, shape [2, 3]", [&] { x.copy_from({1, 2, 3, 4, 5, 6, 7}); });
  refuses("item", "[2, 3]", [&] { x.item(); });
}

TEST_CASE_METHOD(BadInput, "Negative extents are refused") {
  refuses("Tensor", "[2, -3]", [&] { x = Matrix(ctx, {2, -3}); });
  refuses("zeros", "[-2, 3]", [&] { cf::zeros(ctx, -2, 3); });
  refuses("arange", "-1", [&] { cf::arange(ctx, -1); });
  refuses("linspace", "-4", [&] { cf::linspace(ctx, 0, 1, -4); });
  refuses("eye", "[2, -3]", [&] { cf::eye(ctx, 2, -3); });
  refuses("reshape", "[-2, -3]", [&] { cf::reshape(x, -2, -3); });
  refuses("pad", "before -1, after 2", [&] { cf::pad<0>(x, -1, 2); });
}

TEST_CASE_METHOD(BadInput, "Extents that overflow are refused") {
  const std::string both = "[1099511627776, 1099511627776]";
  const auto tall = cf::zeros(ctx, huge, 1);
  refuses("Tensor", both, [&] { x = Matrix(ctx, {huge, huge}); });
  refuses("Tensor", "overflow", [&] { x = Matrix(ctx, {std::size_t{0} - 1, 1}); });
  refuses("ones", both, [&] { cf::ones(ctx, huge, huge); });
  refuses("eye", both, [&] { cf::eye(ctx, huge); });
  refuses("add", both, [&] { return tall + cf::transpose(tall); });
  refuses("pad", both, [&] { cf::pad<1>(tall, huge - 1, 0); });
  refuses("reshape", both, [&] { cf::reshape(x, huge, huge); });
}

TEST_CASE_METHOD(BadInput, "Views and ranges that make no sense are refused") {
  refuses("reshape", "[2, 3] to [4, -1]", [&] { cf::reshape(x, 4, -1); });
  refuses("reshape", "[-1, -1]", [&] { cf::reshape(x, -1, -1); });
  refuses("reshape", "[0, -1]", [&] { cf::reshape(cf::slice<0>(x, 0, 0), 0, -1); });
  refuses("squeeze", "axis 1 must have extent 1: [2, 3]", [&] { cf::squeeze<1>(x); });
  refuses("slice", "step must not be 0", [&] { cf::slice<0>(x, 0, 2, 0); });
  refuses("arange", "step must not be 0", [&] { cf::arange<int>(ctx, 0, 2, 0); });
  refuses("arange", "finite",
          [&] { cf::arange<float>(ctx, 0, std::numeric_limits<double>::infinity()); });
}

TEST_CASE_METHOD(BadInput, "Tensors of two contexts are refused") {
  const cf::Context second;
  Matrix foreign(second, {2, 3});
  refuses("add", "two contexts", [&] { x = x + foreign; });
  refuses("assign", "two contexts", [&] { x = foreign + 1; });
  refuses("assign", "two contexts", [&] { x = foreign; });
  refuses("assign", "two contexts", [&] { cf::tie(x, foreign) = cf::tuple(1, 2); });
  refuses("concat", "two contexts", [&] { cf::concat<0>(x, foreign); });
}

TEST_CASE_METHOD(BadInput, "A tensor with no storage is refused") {
  Matrix unset;
  refuses("Tensor", "default-constructed", [&] { x = unset + 1; });
  refuses("Tensor", "default-constructed", [&] { unset = 1; });
  refuses("Tensor", "default-constructed", [&] { unset.copy_from({1}); });
}

TEST_CASE_METHOD(BadInput, "double is refused on a device without it") {
  const cf::Context plain;
  const_cast<cf::DeviceTraits&>(plain.device()).has_double = false;
  Matrix y(plain, {2, 3});
  const std::string lack = "no double: " + plain.device().name;
  refuses("Tensor", lack, [&] { return cf::Tensor<double, 1>(plain, {3}); });
  refuses("cast", lack, [&] { y = cf::cast<double>(y) + 1; });
  CHECK_THAT(download(y + 1.0), equals(broadcast_to(1, 2, 3)));
}

TEST_CASE_METHOD(BadInput, "An allocation that fails is reported") {
  refuses("Tensor", "float[1099511627776, 3]", [&] { x = Matrix(ctx, {huge, 3}); });
  refuses("Tensor", "float[1099511627776, 3]", [&] { x = cf::eval(cf::ones(ctx, huge, 3)); });

  // No strides describe this slice of a reshape, so all that it is cut from needs a temporary.
  const auto tangled = cf::reshape(cf::broadcast_to(x, huge, 2, 3), -1);
  refuses("allocate", "26388279066624 bytes",
          [&] { cf::reshape(x, -1) = cf::slice<0>(tangled, 1, 7); });
}

TEST_CASE_METHOD(BadInput, "Factors that do not fit are refused") {
  const cf::Tensor<float, 1> vector(ctx, {4});
  const cf::Tensor<float, 3> a(ctx, {2, 3, 3}), b(ctx, {4, 3, 3});
  refuses("matmul", "inner extents differ: lhs [2, 3], rhs [2, 3]", [&] { cf::matmul(x, x); });
  refuses("matmul", "lhs [2, 3], rhs [4]", [&] { cf::matmul(x, vector); });
  refuses("matmul", "do not broadcast: lhs [2, 3, 3], rhs [4, 3, 3]", [&] { cf::matmul(a, b); });
}

TEST_CASE_METHOD(BadInput, "Convolutions that do not fit are refused") {
  const cf::Tensor<float, 4> image(ctx, {1, 5, 5, 6}), w(ctx, {4, 3, 3, 6});
  const auto refuses_options = [&](const std::string& values, const cf::ConvOptions& options) {
    refuses("conv2d", values, [&] { cf::conv2d(image, w, options); });
  };
  refuses_options("channels differ: input [1, 5, 5, 6], weights [4, 3, 3, 6]", {.groups = 2});
  refuses_options("divide the channels: groups 3", {.groups = 3});
  refuses_options("divide the channels: groups 4", {.groups = 4});
  refuses_options("groups 0", {.groups = 0});
  refuses_options("stride 0", {.stride = {1, 0}});
  refuses_options("dilation 0", {.dilation = {0, 1}});
  refuses_options("padding 0 and -1, input [1, 5, 5, 6]", {.padding = {0, 0, -1, 0}});
  refuses_options("spans 7 of 6", {.padding = {0, 1, 0, 0}, .dilation = {1, 3}});
  refuses("conv_transpose2d", "output padding 2", [&] {
    cf::conv_transpose2d(image, w, {.stride = {2, 2}, .output_padding = {0, 2}});
  });
  refuses("conv_transpose2d", "padding 4 and 3", [&] {
    cf::conv_transpose2d(image, w, {.padding = {4, 0, 3, 0}});
  });
}

TEST_CASE_METHOD(BadInput, "Pooling and resizing that do not fit are refused") {
  const cf::Tensor<float, 4> image(ctx, {1, 5, 5, 6});
  refuses("max_pool2d", "spans 6 of 5", [&] { cf::max_pool2d(image, {.window = {6, 1}}); });
  refuses("max_pool2d", "stride 0", [&] { cf::max_pool2d(image, {.stride = {0, 1}}); });
  refuses("avg_pool2d", "wholly in the padding", [&] {
    cf::avg_pool2d(image, {.padding = {0, 0, 0, 2}});
  });
  refuses("resize", "input [1, 5, 5, 6], wanted 0", [&] { cf::resize(image, 3, 0); });
  refuses("resize", "align_corners does not go with half_pixel", [&] {
    cf::resize(image, 3, 3, {.align_corners = true, .sampling = cf::Sampling::half_pixel});
  });
}

}  // namespace
