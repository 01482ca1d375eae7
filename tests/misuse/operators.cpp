#include <clfuse/clfuse.hpp>
#include <cstdint>

namespace cf = clfuse;

void apply(cf::Tensor<float, 1>& x) {
  x = cf::Function<"first(a, b)", "a">()(x, 1);

#ifdef BITS_OF_FLOAT  // error: this operator takes integers or bool; use cast<T>(x)
  x = x & x;
#endif
#ifdef SUBTRACT_BOOL  // error: this operator does not take bool; use cast<T>(x)
  x = (x > 0) - (x < 0);
#endif
#ifdef NO_COMMON_TYPE  // error: no type holds both uint64_t and a signed integer; use cast<T>(x)
  x = cf::cast<std::uint64_t>(x) < cf::cast<int>(x);
#endif
#ifdef NEXT_HALF  // error: nextafter: it does not take half or bfloat16
  x = cf::nextafter(cf::cast<cf::half>(x), 1);
#endif
#ifdef NO_PARAMETERS  // error: Function: the signature must be like
  x = cf::Function<"twice", "2 * x">()(x);
#endif
#ifdef FIVE_PARAMETERS  // error: with 1 to 4 parameters
  x = cf::Function<"first(a, b, c, d, e)", "a">()(x, x, x, x, x);
#endif
#ifdef FUNCTION_RULE  // error: Function: the rule must be promoted, floating, comparison or
  x = cf::Function<"first(a, b)", "a", cf::Rule::logical>()(x, x);
#endif
#ifdef ARGUMENT_COUNT  // error: Function: wrong number of arguments
  x = cf::Function<"first(a, b)", "a">()(1, x, x);
#endif
#ifdef ESCAPED_LET  // error: let: its value exists only inside the expression that the function
  cf::let(x, [](const auto& v) { return cf::eval(v + 1); });
#endif
}
