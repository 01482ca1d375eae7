#include <clfuse/clfuse.hpp>

namespace cf = clfuse;

void reduce(cf::Tensor<int, 2>& x, cf::Tensor<float, 2>& y) {
  x = cf::sum<-1>(x, cf::keepdims);
  y = cf::cast<float>(x);

#ifdef SUM_AXIS  // error: axis out of range: it must be from -rank to rank - 1
  cf::eval(cf::sum<2>(x));
#endif
#ifdef ARGMAX_AXIS  // error: axis out of range
  cf::eval(cf::argmax<0, -3>(x, cf::keepdims));
#endif
#ifdef AXIS_OF_RANK_0  // error: axis out of range
  cf::eval(cf::max<0>(cf::sum(x)));
#endif
#ifdef REPEATED_AXIS  // error: an axis is named twice
  cf::eval(cf::mean<1, -1>(x));
#endif
#ifdef SCAN_AXIS  // error: axis out of range
  cf::eval(cf::cumsum<2>(x));
#endif
#ifdef SCAN_RANK_0  // error: axis out of range
  cf::eval(cf::cumsum<0>(cf::sum(x)));
#endif
#ifdef SOFTMAX_AXIS  // error: axis out of range
  cf::eval(cf::softmax<2>(y));
#endif
#ifdef SOFTMAX_INTEGERS  // error: softmax and norms: the input must be floating point
  cf::eval(cf::softmax<1>(x));
#endif
#ifdef NORM_INTEGERS  // error: the input must be floating point; use cast<float>(x)
  cf::eval(cf::layer_norm(x, y, y));
#endif
#ifdef MEAN_INTO_INTEGERS  // error: assign: this would drop a fraction
  x = cf::mean<0>(x);
#endif
}
