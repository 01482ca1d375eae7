// Activation functions, as PyTorch defines them. All but relu and relu6 give float for integers.
#pragma once

#include "clfuse/expr/apply.hpp"

namespace clfuse {

auto relu(const Expression auto& x) { return detail::apply<detail::op::relu>(x); }
auto relu6(const Expression auto& x) { return detail::apply<detail::op::relu6>(x); }
auto sigmoid(const Expression auto& x) { return detail::apply<detail::op::sigmoid>(x); }
auto log_sigmoid(const Expression auto& x) { return detail::apply<detail::op::log_sigmoid>(x); }
auto hard_sigmoid(const Expression auto& x) { return detail::apply<detail::op::hard_sigmoid>(x); }
auto hard_swish(const Expression auto& x) { return detail::apply<detail::op::hard_swish>(x); }
auto silu(const Expression auto& x) { return detail::apply<detail::op::silu>(x); }
auto softplus(const Expression auto& x) { return detail::apply<detail::op::softplus>(x); }
auto softsign(const Expression auto& x) { return detail::apply<detail::op::softsign>(x); }
auto mish(const Expression auto& x) { return detail::apply<detail::op::mish>(x); }
auto selu(const Expression auto& x) { return detail::apply<detail::op::selu>(x); }
/// The exact form, with erf.
auto gelu(const Expression auto& x) { return detail::apply<detail::op::gelu>(x); }
auto gelu_tanh(const Expression auto& x) { return detail::apply<detail::op::gelu_tanh>(x); }

template <Operable V = double>
auto leaky_relu(const Expression auto& x, const V& slope = 0.01) {
  return detail::apply<detail::op::leaky_relu>(x, slope);
}

template <Operable V = double>
auto elu(const Expression auto& x, const V& alpha = 1.0) {
  return detail::apply<detail::op::elu>(x, alpha);
}

}  // namespace clfuse
