// Whether two layouts over one storage have an element in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "clfuse/graph/layout.hpp"

CLFUSE_BEGIN_COLD
namespace clfuse::detail {

/// Whether `goal` is a sum of multiples of the strides, each taken fewer times than its extent.
/// The strides are positive and descend. Says yes if the search outlasts its budget.
inline bool is_reachable(const Factor* first, const Factor* last, std::int64_t goal, int& budget) {
  if (first == last) return goal == 0;
  std::int64_t rest = 0;
  std::int64_t divisor = first->stride;
  for (const Factor* term = first + 1; term != last; ++term) {
    rest += term->stride * (term->extent - 1);
    divisor = std::gcd(divisor, term->stride);
  }
  if (goal < 0 || goal % divisor != 0) return false;
  for (std::int64_t times = std::min(goal / first->stride, first->extent - 1);
       times >= 0 && goal - times * first->stride <= rest; --times) {
    if (--budget < 0 || is_reachable(first + 1, last, goal - times * first->stride, budget))
      return true;
  }
  return false;
}

/// Exact, so that interleaved views such as even and odd columns need no temporary.
inline bool overlap(const Layout& a, const Layout& b) {
  // Offsets counted up from a's lowest element, and down from b's highest, must meet.
  std::int64_t goal = b.offset - a.offset;
  List<Factor> terms;
  for (const Layout* layout : {&a, &b}) {
    for (Factor term : layout->factors) {
      const bool moves_the_start = (term.stride < 0) == (layout == &a);
      term.stride = term.stride < 0 ? -term.stride : term.stride;
      if (moves_the_start) goal += term.stride * (term.extent - 1);
      terms.add(term);
    }
  }
  terms.sort([](const Factor& x, const Factor& y) { return x.stride > y.stride; });
  for (int at = terms.size() - 1; at > 0; --at) {
    if (terms[at].stride != terms[at - 1].stride) continue;
    terms[at - 1].extent += terms[at].extent - 1;
    terms.remove(at);
  }
  int budget = 1 << 22;
  return is_reachable(terms.begin(), terms.end(), goal, budget);
}

}  // namespace clfuse::detail
CLFUSE_END_COLD
