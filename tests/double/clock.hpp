#pragma once

namespace gpu_double {

// Far less than a collective's microsecond, so that a time tells how many of each ran.
inline constexpr double kCopyMicroseconds = 1.0 / 1024;

// For each 128 columns of a GEMM, on its stream's own clock.
inline constexpr double kSliceMicroseconds = 1.0 / 16;

}  // namespace gpu_double
