#pragma once

// GCC compiles such a function once for each instruction set, and the loader picks one.
#if defined(__x86_64__) && !defined(__clang__)
#define COLLBENCH_WIDEST_VECTORS __attribute__((flatten, target_clones("avx2", "default")))
#else
#define COLLBENCH_WIDEST_VECTORS __attribute__((flatten))
#endif
