// Scaled dot-product attention. It is a plain composition, which the planner runs as one kernel.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "clfuse/expr/generators.hpp"
#include "clfuse/expr/param.hpp"
#include "clfuse/expr/products.hpp"
#include "clfuse/expr/rows.hpp"

namespace clfuse {

struct AttentionOptions {
  bool causal = false;  ///< The last query sees the last key, and each before it one fewer.
  std::optional<double> scale = {};  ///< Of the scores. By default 1 / sqrt(depth).
  Length key_length{};  ///< Only so many keys count, as in a cache that is not yet full.
};

namespace detail {

template <bool has_rank, bool floating>
void check_attention() {
  static_assert(
      has_rank,
      "attention: q, k and v are [batch, heads, tokens, depth], and a mask has at most four axes");
  static_assert(floating, "attention: q, k and v must be floating point, and a mask that or bool");
}

inline void check_heads(const Shape& q, const Shape& k, const Shape& v) {
  const auto refuse = [&](const char* rule) {
    fail({"attention: ", rule, ": q ", q, ", k ", k, ", v ", v});
  };
  if (k[0] != v[0] || k[1] != v[1] || k[2] != v[2]) refuse("k and v must agree in all but depth");
  if (q[0] != k[0] && k[0] != 1) refuse("the batches differ");
  if (k[1] == 0 || q[1] % k[1] != 0) refuse("the heads of k must divide those of q");
  if (q[3] != k[3]) refuse("the depths of q and k differ");
}

/// The softmax of the scores whose `keys` are below their query's limit, or zeros if there are
/// none. graph/attention.hpp knows this form.
auto guarded_softmax(const Expression auto& scores, const Expression auto& keys,
                     const Expression auto& limits) {
  const auto seen = where(detail::apply<op::is_visible>(keys, limits), scores,
                          -std::numeric_limits<float>::infinity());
  return let(seen, [](const auto& s) {
    return let(exp(detail::apply<op::guarded_subtract>(s, reduce<op::top, -1>(s, keepdims))),
               [](const auto& e) {
                 return e * detail::apply<op::guarded_reciprocal>(sum<-1>(e, keepdims));
               });
  });
}

/// `masked` takes the scores as [batch, heads of k, queries' heads for each, queries, keys].
template <Expression Q, Expression K, Expression V, class Masked>
auto attend(const Q& q, const K& k, const V& v, const AttentionOptions& options, Masked masked) {
  constexpr Type type =
      promote(promote(tree_t<Q>::node.type, tree_t<K>::node.type), tree_t<V>::node.type);
  using Real = HostType<computed_as(type)>;
  const Context& context = common_context("attention", {input_of(q), input_of(k), input_of(v)});
  const Shape& in = q.shape();
  check_heads(in, k.shape(), v.shape());
  const std::int64_t key_heads = k.shape()[1], keys = k.shape()[2];

  const auto grouped = reshape(q, in[0], key_heads, in[1] / key_heads, in[2], in[3]);
  const double scale =
      options.scale.value_or(in[3] == 0 ? 1 : 1 / __builtin_sqrt(static_cast<double>(in[3])));
  const auto scores = masked(cast<Real>(matmul(grouped, unsqueeze<2>(transpose(k)))) * scale);
  const auto later_queries = (in[2] - 1 - arange(context, in[2])) * std::int64_t{options.causal};
  const auto length = clamp(options.key_length.expression(context), 0, keys);
  const auto limits = length - unsqueeze<1>(later_queries);
  const auto weights = guarded_softmax(scores, arange(context, keys), limits);
  // What lies in the unused part of a cache may be NaN.
  const auto values =
      where(apply<op::is_visible>(unsqueeze<1>(arange(context, keys)), length), v, 0);
  return reshape(matmul(make_node<Convert<op::retype, type>>({}, weights), unsqueeze<2>(values)),
                 in[0], in[1], in[2], v.shape()[3]);
}

template <class... X>
concept Heads = ((rank<X> == 4) && ...);

template <class... X>
concept FloatingExpressions = (FloatingElement<element_t<X>> && ...);

}  // namespace detail

/// softmax(q k' * scale) v on [batch, heads, tokens, depth]. k and v may have fewer heads than q,
/// each serving as many neighbouring ones of q. A query that sees no key gives 0.
template <Expression Q, Expression K, Expression V>
auto attention(const Q& q, const K& k, const V& v, const AttentionOptions& options = {}) {
  detail::check_attention<detail::Heads<Q, K, V>, detail::FloatingExpressions<Q, K, V>>();
  if constexpr (detail::Heads<Q, K, V> && detail::FloatingExpressions<Q, K, V>) {
    return detail::attend(q, k, v, options, [](const auto& scores) { return scores; });
  } else {
    return detail::hold(q);
  }
}

/// The mask broadcasts to [batch, heads, queries, keys]. A bool one is true where a query sees a
/// key, and a floating one is added to the scaled scores.
template <Expression Q, Expression K, Expression V, Expression Mask>
auto attention(const Q& q, const K& k, const V& v, const Mask& mask,
               const AttentionOptions& options = {}) {
  constexpr bool is_flag = std::same_as<element_t<Mask>, bool>;
  constexpr bool has_rank = detail::Heads<Q, K, V> && rank<Mask> <= 4;
  constexpr bool floating =
      detail::FloatingExpressions<Q, K, V> && (is_flag || detail::FloatingExpressions<Mask>);
  detail::check_attention<has_rank, floating>();
  if constexpr (has_rank && floating) {
    return detail::attend(q, k, v, options, [&]<Expression Scores>(const Scores& scores) {
      using Real = element_t<Scores>;
      const Shape& all = scores.shape();
      const Shape wanted{all[0], all[1] * all[2], all[3], all[4]};
      if (!detail::broadcasts_to(mask.shape(), wanted))
        detail::fail({"attention: the mask does not broadcast to the scores: mask ", mask.shape(),
                      ", scores ", wanted});
      const auto grouped = reshape(broadcast_to(mask, wanted[0], wanted[1], all[3], all[4]), all[0],
                                   all[1], all[2], all[3], all[4]);
      if constexpr (is_flag) {
        return where(grouped, scores, -std::numeric_limits<Real>::infinity());
      } else {
        return scores + cast<Real>(grouped);
      }
    });
  } else {
    return detail::hold(q);
  }
}

}  // namespace clfuse
