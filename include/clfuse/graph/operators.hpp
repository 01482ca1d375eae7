// The operator table: each operator's name, type rule and OpenCL text, stated once.
#pragma once

#include <cstdint>

namespace clfuse {

/// How an operator's types follow from those of its operands.
enum class Rule : std::uint8_t {
  promoted,       ///< Operands and result take the promoted type.
  floating,       ///< The same, but integers and bool become float.
  comparison,     ///< Operands take the promoted type; the result is bool.
  floating_test,  ///< Operands as for floating; the result is bool.
  logical,        ///< Operands and result are bool.
  wrapping,       ///< As promoted, and a plain integer wraps round rather than having to fit.
  choice,         ///< The first operand is bool; the others and the result are promoted.
  conversion,     ///< The result has the type that the caller names.
  summing,        ///< Integers and bool become 64-bit.
  position,       ///< The result is an int64_t index.
};

namespace detail {

/// In a text, {0} to {3} stand for the operands, {t} for their type and {r} for the result's.
/// Operands are vectors, in which a true bool is any of 1 and -1. An empty text means that the
/// operator does not take that category of type. Functions that end in _{t} are in kernels/.
struct Operator {
  const char* name = "";
  Rule rule = Rule::promoted;
  const char* on_floating = "";
  const char* on_integer = on_floating;
  const char* on_bool = "";
  /// Of a user's operator, as in "a,b". Its text is then scalar code in those names.
  const char* parameters = "";
};

namespace op {

using enum Rule;

// clang-format off
inline constexpr Operator none{};

inline constexpr Operator add{"add", wrapping, "{0} + {1}", "add_{t}({0}, {1})", "{0} | {1}"};
inline constexpr Operator subtract{"subtract", wrapping, "{0} - {1}", "subtract_{t}({0}, {1})"};
inline constexpr Operator multiply{"multiply", wrapping, "{0} * {1}", "multiply_{t}({0}, {1})", "{0} & {1}"};
inline constexpr Operator divide{"divide", promoted, "{0} / {1}", "divide_{t}({0}, {1})"};
inline constexpr Operator fmod{"fmod", promoted, "remainder_{t}({0}, {1})"};
inline constexpr Operator floor_divide{"floor_divide", promoted, "floor_divide_{t}({0}, {1})"};
inline constexpr Operator mod{"mod", promoted, "mod_{t}({0}, {1})"};
inline constexpr Operator negate{"negate", promoted, "-{0}", "subtract_{t}(0, {0})"};
inline constexpr Operator square{"square", promoted, "{0} * {0}", "multiply_{t}({0}, {0})", "{0}"};
inline constexpr Operator pow{"pow", promoted, "pow_{t}({0}, {1})"};
inline constexpr Operator abs{"abs", promoted, "fabs({0})", "as({t}, abs({0}))", "{0}"};
inline constexpr Operator sign{"sign", promoted, "sign_{t}({0})", "sign_{t}({0})", "{0}"};
inline constexpr Operator maximum{"maximum", promoted, "maximum_{t}({0}, {1})", "maximum_{t}({0}, {1})", "{0} | {1}"};
inline constexpr Operator minimum{"minimum", promoted, "minimum_{t}({0}, {1})", "minimum_{t}({0}, {1})", "{0} & {1}"};
inline constexpr Operator clamp{"clamp", promoted, "minimum_{t}(maximum_{t}({0}, {1}), {2})"};
inline constexpr Operator where{"where", choice, "choose_{t}({0}, {1}, {2})", "choose_{t}({0}, {1}, {2})", "{0} ? {1} : {2}"};
inline constexpr Operator cast{"cast", conversion};
/// Calls a float a half or a bfloat16, leaving the rounding to the store.
inline constexpr Operator retype{"retype", conversion};
inline constexpr Operator saturate_cast{"saturate_cast", conversion};
/// The bits of a float, as an int64_t with its sign.
inline constexpr Operator float_bits{"float_bits", position, "convert(long, as(int, {0}))", ""};

inline constexpr Operator equal{"equal", comparison, "{0} == {1}"};
inline constexpr Operator not_equal{"not_equal", comparison, "{0} != {1}"};
inline constexpr Operator less{"less", comparison, "{0} < {1}"};
inline constexpr Operator less_equal{"less_equal", comparison, "{0} <= {1}"};
inline constexpr Operator greater{"greater", comparison, "{0} > {1}"};
inline constexpr Operator greater_equal{"greater_equal", comparison, "{0} >= {1}"};
inline constexpr Operator isnan{"isnan", floating_test, "{0} != {0}"};
inline constexpr Operator isinf{"isinf", floating_test, "fabs({0}) == INFINITY"};
inline constexpr Operator isfinite{"isfinite", floating_test, "fabs({0}) < INFINITY"};
/// The second operand is a further lower bound, for a type that is computed in a wider one.
inline constexpr Operator isnormal{"isnormal", floating_test, "isnormal({0}) & (fabs({0}) >= {1})"};
inline constexpr Operator signbit{"signbit", floating_test, "signbit({0})"};

inline constexpr Operator logical_and{"logical_and", logical, "", "", "{0} & {1}"};
inline constexpr Operator logical_or{"logical_or", logical, "", "", "{0} | {1}"};
inline constexpr Operator logical_not{"logical_not", logical, "", "", "!{0}"};
inline constexpr Operator bit_and{"bit_and", wrapping, "", "{0} & {1}", "{0} & {1}"};
inline constexpr Operator bit_or{"bit_or", wrapping, "", "{0} | {1}", "{0} | {1}"};
inline constexpr Operator bit_xor{"bit_xor", wrapping, "", "{0} ^ {1}", "{0} ^ {1}"};
inline constexpr Operator bit_not{"bit_not", promoted, "", "~{0}", "!{0}"};
inline constexpr Operator shift_left{"shift_left", promoted, "", "shift_left_{t}({0}, {1})"};
inline constexpr Operator shift_right{"shift_right", promoted, "", "shift_right_{t}({0}, {1})"};

inline constexpr Operator floor{"floor", promoted, "floor({0})", "{0}"};
inline constexpr Operator ceil{"ceil", promoted, "ceil({0})", "{0}"};
inline constexpr Operator trunc{"trunc", promoted, "trunc({0})", "{0}"};
inline constexpr Operator round{"round", promoted, "round({0})", "{0}"};
inline constexpr Operator rint{"rint", promoted, "rint({0})", "{0}"};

inline constexpr Operator reciprocal{"reciprocal", floating, "1 / {0}"};
inline constexpr Operator sqrt{"sqrt", floating, "sqrt({0})"};
inline constexpr Operator rsqrt{"rsqrt", floating, "rsqrt({0})"};
inline constexpr Operator cbrt{"cbrt", floating, "cbrt({0})"};
inline constexpr Operator exp{"exp", floating, "exp_{t}({0})"};
inline constexpr Operator exp2{"exp2", floating, "exp2({0})"};
inline constexpr Operator expm1{"expm1", floating, "expm1_{t}({0})"};
inline constexpr Operator log{"log", floating, "log_{t}({0})"};
inline constexpr Operator log2{"log2", floating, "log2({0})"};
inline constexpr Operator log10{"log10", floating, "log10({0})"};
inline constexpr Operator log1p{"log1p", floating, "log1p_{t}({0})"};
inline constexpr Operator logb{"logb", floating, "logb({0})"};
inline constexpr Operator sin{"sin", floating, "sin({0})"};
inline constexpr Operator cos{"cos", floating, "cos({0})"};
inline constexpr Operator tan{"tan", floating, "tan({0})"};
inline constexpr Operator asin{"asin", floating, "asin({0})"};
inline constexpr Operator acos{"acos", floating, "acos({0})"};
inline constexpr Operator atan{"atan", floating, "atan({0})"};
inline constexpr Operator sinh{"sinh", floating, "sinh({0})"};
inline constexpr Operator cosh{"cosh", floating, "cosh({0})"};
inline constexpr Operator tanh{"tanh", floating, "tanh_{t}({0})"};
inline constexpr Operator asinh{"asinh", floating, "asinh({0})"};
inline constexpr Operator acosh{"acosh", floating, "acosh({0})"};
inline constexpr Operator atanh{"atanh", floating, "atanh({0})"};
inline constexpr Operator erf{"erf", floating, "erf_{t}({0})"};
inline constexpr Operator erfc{"erfc", floating, "erfc_{t}({0})"};
inline constexpr Operator tgamma{"tgamma", floating, "tgamma({0})"};
inline constexpr Operator lgamma{"lgamma", floating, "lgamma({0})"};
inline constexpr Operator atan2{"atan2", floating, "atan2({0}, {1})"};
inline constexpr Operator hypot{"hypot", floating, "hypot({0}, {1})"};
inline constexpr Operator remainder{"remainder", floating, "ieee_remainder_{t}({0}, {1})"};
inline constexpr Operator copysign{"copysign", floating, "copysign({0}, {1})"};
inline constexpr Operator nextafter{"nextafter", floating, "nextafter({0}, {1})"};
inline constexpr Operator fdim{"fdim", floating, "fdim({0}, {1})"};
inline constexpr Operator ldexp{"ldexp", floating, "ldexp({0}, to_integer({t}, int, {1}))"};
// Each half starts from its own end, so that both ends are exact.
inline constexpr Operator lerp{"lerp", floating, "{2} < 0.5f ? {0} + {2} * ({1} - {0}) : {1} - (1 - {2}) * ({1} - {0})"};
inline constexpr Operator fmax{"fmax", promoted, "fmax({0}, {1})", "max({0}, {1})"};
inline constexpr Operator fmin{"fmin", promoted, "fmin({0}, {1})", "min({0}, {1})"};
inline constexpr Operator fma{"fma", floating, "fma({0}, {1}, {2})"};

inline constexpr Operator relu{"relu", promoted, "maximum_{t}({0}, 0)"};
inline constexpr Operator relu6{"relu6", promoted, "minimum_{t}(maximum_{t}({0}, 0), 6)"};
inline constexpr Operator leaky_relu{"leaky_relu", floating, "{0} > 0 ? {0} : {0} * {1}"};
inline constexpr Operator elu{"elu", floating, "{0} > 0 ? {0} : expm1_{t}({0}) * {1}"};
inline constexpr Operator selu{"selu", floating, "{0} > 0 ? {0} * ({t})1.0507009873554805 : expm1_{t}({0}) * ({t})1.7580993408473768"};
inline constexpr Operator sigmoid{"sigmoid", floating, "1 / (1 + exp_{t}(-{0}))"};
inline constexpr Operator log_sigmoid{"log_sigmoid", floating, "minimum_{t}({0}, 0) - log1p_{t}(exp_{t}(-fabs({0})))"};
inline constexpr Operator hard_sigmoid{"hard_sigmoid", floating, "minimum_{t}(maximum_{t}({0} + 3, 0), 6) / 6"};
inline constexpr Operator hard_swish{"hard_swish", floating, "{0} * (minimum_{t}(maximum_{t}({0} + 3, 0), 6) / 6)"};
inline constexpr Operator silu{"silu", floating, "{0} / (1 + exp_{t}(-{0}))"};
inline constexpr Operator softplus{"softplus", floating, "softplus_{t}({0})"};
inline constexpr Operator softsign{"softsign", floating, "{0} / (1 + fabs({0}))"};
inline constexpr Operator mish{"mish", floating, "{0} * tanh_{t}(softplus_{t}({0}))"};
inline constexpr Operator gelu{"gelu", floating, "gelu_{t}({0})"};
// x (1 + tanh u) / 2 is x sigmoid(2u), which is cheaper and does not cancel.
inline constexpr Operator gelu_tanh{"gelu_tanh", floating, "{0} / (1 + exp_{t}({0} * (({t})-1.5957691216057308 - ({t})0.071354816272600249 * {0} * {0})))"};

// Of an element's position, a seed and a stream.
inline constexpr Operator uniform{"uniform", promoted, "uniform_{r}({0}, {1}, {2})"};
inline constexpr Operator normal{"normal", promoted, "normal_{r}({0}, {1}, {2})"};

// Views that choose between two values, as `where` does.
inline constexpr Operator pad{"pad", promoted};
inline constexpr Operator concat{"concat", promoted};
inline constexpr Operator repack{"a factor", promoted};

/// A gather whose indices are known to lie within the axis.
inline constexpr Operator pick{"take", choice};

// Reductions and scans. The text names a reducer of kernels/text/reducers.hpp.
inline constexpr Operator sum{"sum", summing, "sum"};
inline constexpr Operator prod{"prod", summing, "product"};
inline constexpr Operator mean{"mean", floating, "mean"};
inline constexpr Operator var{"var", floating, "variance"};
inline constexpr Operator max{"max", promoted, "largest", "largest", "largest"};
inline constexpr Operator min{"min", promoted, "smallest", "smallest", "smallest"};
inline constexpr Operator any{"any", logical, "", "", "largest"};
inline constexpr Operator all{"all", logical, "", "", "smallest"};
inline constexpr Operator argmax{"argmax", position, "argmax", "argmax", "argmax"};
inline constexpr Operator argmin{"argmin", position, "argmin", "argmin", "argmin"};
inline constexpr Operator logsumexp{"logsumexp", floating, "logsumexp"};
/// Not a reducer: it has a skeleton of its own.
inline constexpr Operator topk{"topk", position, "sorted", "sorted", "sorted"};
inline constexpr Operator matmul{"matmul", wrapping, "sum"};
/// A sum of a * b, (a - b)^2 or |a - b| that is written as such but runs as a product.
inline constexpr Operator dot{"sum", wrapping, "sum"};
inline constexpr Operator squared_distance{"sum", wrapping, "squared_distance"};
inline constexpr Operator absolute_distance{"sum", wrapping, "absolute_distance"};
/// max, but -infinity over an empty axis.
inline constexpr Operator top{"softmax", floating, "largest"};
/// sum(exp(x - max(x))) in one pass over x.
inline constexpr Operator sum_exp{"sum_exp", floating, "sum_exp"};
// Attention's. They differ from the plain ones only for a query that sees no key.
inline constexpr Operator guarded_subtract{"subtract", floating, "{1} == -INFINITY ? {0} : {0} - {1}"};
inline constexpr Operator guarded_reciprocal{"reciprocal", floating, "{0} == 0 ? {0} : 1 / {0}"};
/// Promises that its first operand counts the keys, and that its second does not vary along them.
inline constexpr Operator is_visible{"attention", comparison, "{0} < {1}"};
// clang-format on

}  // namespace op

constexpr bool same_text(const char* a, const char* b) {
  while (*a != 0 && *a == *b) ++a, ++b;
  return *a == *b;
}

/// By content: under -fsanitize=undefined, GCC cannot compare addresses at compile time.
constexpr bool operator==(const Operator& a, const Operator& b) {
  return same_text(a.name, b.name) && a.rule == b.rule && same_text(a.parameters, b.parameters) &&
         same_text(a.on_floating, b.on_floating);
}

}  // namespace detail
}  // namespace clfuse
