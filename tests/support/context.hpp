#pragma once

#include <clfuse/clfuse.hpp>

namespace test {

/// The context that tests share, so that each program is built or loaded once.
inline clfuse::Context& context() {
  static clfuse::Context shared;
  return shared;
}

}  // namespace test
