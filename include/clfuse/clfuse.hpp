// Everything that a program needs to write and run tensor expressions.
#pragma once

#include "clfuse/expr/activations.hpp"
#include "clfuse/expr/arithmetic.hpp"
#include "clfuse/expr/generators.hpp"
#include "clfuse/expr/indexing.hpp"
#include "clfuse/expr/inspect.hpp"
#include "clfuse/expr/math.hpp"
#include "clfuse/expr/print.hpp"
#include "clfuse/expr/random.hpp"
#include "clfuse/expr/reductions.hpp"
#include "clfuse/expr/rows.hpp"
#include "clfuse/expr/tensor.hpp"
#include "clfuse/expr/tuple.hpp"
#include "clfuse/expr/views.hpp"
