#include <clfuse/clfuse.hpp>

namespace cf = clfuse;

void index(cf::Tensor<float, 2>& x, cf::Tensor<int, 2>& places, cf::Rng& rng) {
  cf::scatter<0>(x, places, cf::uniform(rng, 1));

#ifdef TAKE_AXIS  // error: axis out of range
  cf::eval(cf::take<2>(x, places));
#endif
#ifdef TAKE_FLOATS  // error: indices must be integers; use cast<std::int64_t>(indices)
  cf::eval(cf::take<0>(x, x));
#endif
#ifdef TAKE_MASK  // error: indices must be integers
  cf::eval(cf::take<0>(x, x > 0));
#endif
#ifdef TAKE_RANK  // error: rank too high
  cf::eval(cf::take<0>(x, cf::Tensor<int, 8>()));
#endif
#ifdef TAKE_ALONG_AXIS  // error: axis out of range
  cf::eval(cf::take_along<-3>(x, places));
#endif
#ifdef TAKE_ALONG_RANK  // error: the indices must have the rank of the input
  cf::eval(cf::take_along<0>(x, cf::reshape(places, -1)));
#endif
#ifdef SCATTER_AXIS  // error: axis out of range
  cf::scatter<2>(x, cf::reshape(places, -1), 1);
#endif
#ifdef SCATTER_FLOATS  // error: indices must be integers
  cf::scatter<0>(x, x, 1);
#endif
#ifdef SCATTER_RANK  // error: the indices must have the rank of the input
  cf::scatter<0>(x, cf::unsqueeze<0>(places), 1);
#endif
#ifdef SCATTER_READ_ONLY  // error: read-only
  cf::scatter_add<0>(x + 1, places, 1);
#endif
#ifdef TOPK_AXIS  // error: axis out of range
  cf::eval(cf::topk<2>(x, 1));
#endif
#ifdef RANDOM_INTEGERS  // error: uniform and normal: the type must be floating point
  cf::eval(cf::uniform<int>(rng, 3));
#endif
}
