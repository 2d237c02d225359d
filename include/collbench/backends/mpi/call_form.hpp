#pragma once

// MPI spells each collective in up to six ways, which differ only in the type of the count and in
// their last arguments.

#include <mpi.h>

#include <cstdint>

#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {

inline constexpr bool kHasMpi4 = MPI_VERSION >= 4;

enum class CallMode : std::uint8_t { blocking, nonblocking, persistent };

struct CallForm {
  CallMode mode;
  bool large;  // Use the `_c` form. Few profilers intercept it, so only large counts do.
  std::uint64_t count;
  MPI_Request* request;

  // `invoke(function, count, last...)` supplies all that the forms share.
  template <typename Count, typename Invoke, typename Blocking, typename Nonblocking,
            typename Persistent>
  int pick(Invoke invoke, Blocking blocking, Nonblocking nonblocking,
           [[maybe_unused]] Persistent persistent) const {
    const auto elements = static_cast<Count>(count);
    if (mode == CallMode::blocking) {
      return invoke(blocking, elements);
    }
    if constexpr (kHasMpi4) {
      if (mode == CallMode::persistent) {
        return invoke(persistent, elements, MPI_INFO_NULL, request);
      }
    }
    return invoke(nonblocking, elements, request);
  }
};

}  // namespace collbench

// COLLBENCH_ANY_COUNT is for a function that has just the two forms, with and without `_c`.
#if MPI_VERSION >= 4
#define COLLBENCH_CALL(form, invoke, blocking, nonblocking)                                        \
  check_mpi((form).large                                                                           \
                ? (form).pick<MPI_Count>(invoke, blocking##_c, nonblocking##_c, blocking##_init_c) \
                : (form).pick<int>(invoke, blocking, nonblocking, blocking##_init),                \
            #blocking)
#define COLLBENCH_ANY_COUNT(form, invoke, function)                                   \
  check_mpi((form).large ? invoke(function##_c, static_cast<MPI_Count>((form).count)) \
                         : invoke(function, static_cast<int>((form).count)),          \
            #function)
#else
#define COLLBENCH_CALL(form, invoke, blocking, nonblocking) \
  check_mpi((form).pick<int>(invoke, blocking, nonblocking, nullptr), #blocking)
#define COLLBENCH_ANY_COUNT(form, invoke, function) \
  check_mpi(invoke(function, static_cast<int>((form).count)), #function)
#endif
