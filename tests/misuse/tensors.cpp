#include <clfuse/clfuse.hpp>
#include <vector>

namespace cf = clfuse;

void construct(const cf::Context& ctx, cf::Tensor<float, 2>& x) {
  x = cf::Tensor<float, 2>(ctx, {2, 3}, std::vector<float>(6));

#ifdef ELEMENT_TYPE  // error: Tensor: elements must be float, double, half, bfloat16, bool or
  cf::Tensor<long double, 1> y(ctx, {2});
#endif
#ifdef RANK_TOO_HIGH  // error: Tensor: the rank must be from 0 to 8
  cf::Tensor<float, 9> y;
#endif
#ifdef NEGATIVE_RANK  // error: Tensor: the rank must be from 0 to 8
  cf::Tensor<float, -1> y;
#endif
#ifdef EXTENT_COUNT  // error: Tensor: the number of extents must equal the rank
  cf::Tensor<float, 2> y(ctx, {2, 3, 4});
#endif
#ifdef RANGE_TYPE  // error: Tensor: the range's elements must have the tensor's element type
  x.copy_from(std::vector<double>(6));
#endif
#ifdef INITIAL_RANK  // error: Tensor: the expression must have the tensor's rank
  cf::Tensor<float, 1> y = x + 1;
#endif
}

void assign(cf::Tensor<float, 2>& x, const cf::Tensor<float, 2>& fixed, cf::Tensor<int, 1>& row) {
  x = fixed + row;

#ifdef COMPUTED_TARGET  // error: assign: the target is read-only
  x + x = fixed;
#endif
#ifdef BROADCAST_TARGET  // error: assign: the target is read-only
  cf::broadcast_to(row, 2, 3) = 1;
#endif
#ifdef VIEW_OF_CONST  // error: assign: the target is read-only
  cf::transpose(fixed) = x;
#endif
#ifdef CONST_TENSOR_UPDATE  // error: assign: the target is read-only
  fixed += x;
#endif
#ifdef VALUE_RANK  // error: assign: the value has more axes than the target
  row = cf::cast<int>(x);
#endif
#ifdef FRACTION  // error: assign: this would drop a fraction or narrow to bool
  row *= 0.5;
#endif
#ifdef TIE_SIZE  // error: tie: there must be as many values as targets
  cf::tie(x, row) = cf::tuple(fixed);
#endif
#ifdef TIE_CONST  // error: assign: the target is read-only
  cf::tie(row, fixed) = cf::tuple(1, x);
#endif
#ifdef KERNEL_INDEX  // error: no such kernel: the index must be below kernel_count
  static_assert(!cf::kernel_source<decltype(x + 1), 1>.empty());
#endif
}
