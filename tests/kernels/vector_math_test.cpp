#include "clfuse/kernels/text/vector_math.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "clfuse/runtime/transfer.hpp"
#include "support/catch.hpp"

using namespace clfuse;
using namespace clfuse::detail;

namespace {

using Limits = std::numeric_limits<float>;

struct MathFunction {
  const char* name;
  double (*reference)(double);
  double max_ulps;  // OpenCL's full-profile bound.
};

const MathFunction functions[] = {
    {"exp", std::exp, 3},    {"expm1", std::expm1, 3}, {"tanh", std::tanh, 5},
    {"log", std::log, 3},    {"log1p", std::log1p, 2}, {"erf", std::erf, 16},
    {"erfc", std::erfc, 16},
};

struct Variant {
  std::size_t width;
  bool contract = true;
  bool own_math = true;
};

std::string preamble(const Variant& variant) {
  const std::string lanes = variant.width == 1 ? "" : std::to_string(variant.width);
  std::string text = join({"#pragma OPENCL FP_CONTRACT ", variant.contract ? "ON" : "OFF",
                           "\n#define OWN_MATH ", variant.own_math ? 1 : 0,
                           "\n#define INLINE static inline __attribute__((always_inline))\n"});
  for (const char* type : {"float", "int", "uint"}) {
    text += join({"typedef ", type, lanes, " ", type, "N;\n"});
    for (const char* prefix : {"as_", "convert_"}) {
      text += join({"#define ", prefix, type, "N ", prefix, type, lanes, "\n"});
    }
  }
  return text;
}

/// Every function's results, one function after another.
constexpr std::string_view all_functions_source = R"cl(
  kernel void run(global const floatN* in, global floatN* out) {
    size_t i = get_global_id(0), n = get_global_size(0);
    floatN x = in[i];
    out[i] = exp_float(x);
    out[i + n] = expm1_float(x);
    out[i + 2 * n] = tanh_float(x);
    out[i + 3 * n] = log_float(x);
    out[i + 4 * n] = log1p_float(x);
    out[i + 5 * n] = erf_float(x);
    out[i + 6 * n] = erfc_float(x);
  }
)cl";

/// Calls check(function, results) for each function. The inputs fill whole vectors.
template <class Check>
void evaluate(const Variant& variant, std::span<const float> inputs, Check check) {
  const Context context({.device = "cpu"});
  const std::string definitions = preamble(variant);
  const std::string_view sources[] = {definitions, vector_math_source, all_functions_source};
  std::vector<float> results(inputs.size() * std::size(functions));
  Storage in(context, inputs.size_bytes());
  Storage out(context, results.size() * sizeof(float));
  const BufferArgument buffers[] = {{&in, false}, {&out, true}};

  upload(in, inputs.data(), in.bytes());
  Runtime& runtime = context.runtime();
  runtime.queue().launch(runtime.kernel(sources), buffers, {},
                         {{inputs.size() / variant.width, 1, 1}, {}});
  download(out, results.data(), out.bytes());

  CAPTURE(variant.width, variant.contract);
  for (std::size_t i = 0; i < std::size(functions); ++i) {
    CAPTURE(functions[i].name);
    check(functions[i], std::span<const float>(results).subspan(i * inputs.size(), inputs.size()));
  }
}

/// The error in units of the last place. A wrong NaN, infinity or sign counts as infinite.
double ulps(float result, double exact) {
  if (std::isnan(exact) || std::isnan(result)) {
    return std::isnan(exact) && std::isnan(result) ? 0 : HUGE_VAL;
  }
  if (std::signbit(result) != std::signbit(exact)) return HUGE_VAL;
  if (std::abs(exact) >= 0x1p128) return std::isinf(result) ? 0 : HUGE_VAL;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(result - exact), Limits::digits - 1 - exponent);
}

void check_bounds(const Variant& variant, std::span<const float> inputs) {
  evaluate(variant, inputs, [&](const MathFunction& function, std::span<const float> results) {
    double worst_ulps = 0;
    float worst_input = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const double error = ulps(results[i], function.reference(inputs[i]));
      if (error > worst_ulps) {
        worst_ulps = error;
        worst_input = inputs[i];
      }
    }
    CAPTURE(worst_input);
    CHECK(worst_ulps <= function.max_ulps);
  });
}

/// Sixteen floats of each sign around each place where a function or its method changes.
std::vector<float> edge_inputs() {
  std::vector<float> inputs;
  const auto add_around = [&](std::initializer_list<float> edges) {
    for (const float edge : edges) {
      for (std::uint32_t i = 0; i < 16; ++i) {
        const auto x = std::bit_cast<float>(std::bit_cast<std::uint32_t>(edge) + i - 8);
        inputs.insert(inputs.end(), {x, -x});
      }
    }
  };
  // The ends of the format. NaNs lie beyond infinity.
  add_around({0, Limits::min(), 0x1p-24f, 1, 0x1p24f, 0x1p127f, Limits::infinity()});
  // Steps in range reduction.
  add_around({0.17328680f, 0.29289322f, 0.34657359f, 0.41421356f, 0.70710678f, 1.41421356f});
  // Saturation, underflow and overflow.
  add_around({3.9f, 10, 10.1f, 18, 87.336545f, 88.722839f, 89, 103.97208f, 104});
  return inputs;
}

}  // namespace

TEST_CASE("vector math keeps OpenCL's error bounds across all floats") {
  std::vector<float> inputs = edge_inputs();
  constexpr std::uint32_t step = 4097;  // Odd, so that the low bits vary too.
  for (std::uint32_t i = 0; i < 1 << 20; ++i) inputs.push_back(std::bit_cast<float>(i * step));

  for (const std::size_t width : {1, 8}) {
    for (const bool contract : {true, false}) check_bounds({width, contract}, inputs);
  }
}

TEST_CASE("vector math handles edge values at the other widths", "[oclgrind]") {
  for (const std::size_t width : {2, 4, 16}) check_bounds({width}, edge_inputs());
}

// A result one ulp off would keep the bounds, yet let masked softmax terms or gelu's tail leak.
TEST_CASE("vector math is exact at zero and where it saturates") {
  constexpr float infinity = Limits::infinity();
  const float inputs[] = {
      0.0f, -0.0f, -200, -1e9f, Limits::lowest(), -infinity, infinity, Limits::quiet_NaN()};
  evaluate({.width = 8}, inputs, [&](const MathFunction& function, std::span<const float> results) {
    for (std::size_t i = 0; i < std::size(inputs); ++i) {
      CAPTURE(inputs[i], results[i]);
      CHECK(ulps(results[i], static_cast<float>(function.reference(inputs[i]))) == 0);
    }
  });
}

TEST_CASE("without OWN_MATH each name stands for its built-in") {
  const float inputs[] = {0.25f, 0.5f, 1.5f, 2};
  check_bounds({.width = 4, .own_math = false}, inputs);
}
