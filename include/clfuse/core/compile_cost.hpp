// Keeps down what the library adds to the build of each file that uses it.
#pragma once

// Most of the library runs once for each context or shape, yet optimising it would take GCC longer
// than all the rest of a small program. Such code stands between these two.
#if defined(__OPTIMIZE__) && !defined(__clang__)
#define CLFUSE_BEGIN_COLD _Pragma("GCC push_options") _Pragma("GCC optimize(\"Og\")")
#define CLFUSE_END_COLD _Pragma("GCC pop_options")
#else
#define CLFUSE_BEGIN_COLD
#define CLFUSE_END_COLD
#endif

/// For an accessor that is less work to inline than to emit.
#define CLFUSE_TRIVIAL [[gnu::always_inline]]
