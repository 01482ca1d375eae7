#include <clfuse/clfuse.hpp>
#include <cstdint>

namespace cf = clfuse;

void view(cf::Tensor<int, 2>& x, const cf::Tensor<int, 1>& row) {
  x = cf::flip<-1>(row);

#ifdef SLICE_AXIS  // error: axis out of range: it must be from -rank to rank - 1
  cf::eval(cf::slice<2>(x, 0, 1));
#endif
#ifdef FLIP_AXIS  // error: axis out of range
  cf::eval(cf::flip<-3>(x));
#endif
#ifdef SQUEEZE_AXIS  // error: axis out of range
  cf::eval(cf::squeeze<2>(x));
#endif
#ifdef ROLL_RANK_0  // error: axis out of range
  cf::eval(cf::roll<0>(cf::reshape(row), 1));
#endif
#ifdef REPEATED_AXIS  // error: an axis is named twice
  cf::eval(cf::permute<1, -1>(x));
#endif
#ifdef PERMUTE_COUNT  // error: permute: name as many axes as the input has
  cf::eval(cf::permute<1>(x));
#endif
#ifdef TRANSPOSE_ROW  // error: transpose: the input needs at least two axes
  cf::eval(cf::transpose(row));
#endif
#ifdef RESHAPE_RANK  // error: rank too high: a tensor has at most 8 axes
  cf::eval(cf::reshape(x, 1, 1, 1, 1, 1, 1, 1, 1, -1));
#endif
#ifdef UNSQUEEZE_RANK  // error: rank too high
  cf::eval(cf::unsqueeze<0>(cf::Tensor<int, 8>()));
#endif
#ifdef BROADCAST_RANK  // error: broadcast_to: the result cannot have fewer axes than the input
  cf::eval(cf::broadcast_to(x, 6));
#endif
#ifdef CONCAT_RANKS  // error: concat: the inputs must have the same rank
  cf::eval(cf::concat<0>(x, row));
#endif
#ifdef CONCAT_TYPES  // error: no type holds both uint64_t and a signed integer
  cf::eval(cf::concat<0>(x, cf::cast<std::uint64_t>(x)));
#endif
#ifdef PAD_VALUE  // error: pad: an integer or bool input needs an integer value
  cf::eval(cf::pad<0>(x, 1, 1, 0.5));
#endif
}
