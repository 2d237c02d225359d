#pragma once

namespace gpu_double {

// Far less than a collective's microsecond, so that a time tells how many of each ran.
inline constexpr double kCopyMicroseconds = 1.0 / 1024;

}  // namespace gpu_double
