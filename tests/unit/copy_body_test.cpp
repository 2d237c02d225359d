// The copy kernel's body beside the host's copies, which share no code with it.

#include "collbench/backends/nccl/copy_body.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "collbench/backends/mpi/host_conversion.hpp"
#include "property.hpp"

namespace collbench {
namespace {

constexpr std::array kFloatTypes{DType::float16, DType::bfloat16,   DType::float32,
                                 DType::float64, DType::float8e4m3, DType::float8e5m2};

void run_warp(DType from_type, DType to_type, const void* source, void* target, std::size_t count) {
  visit_copy_types(from_type, to_type, [&](auto from, auto to) {
    for (std::uint32_t thread = 0; thread < kThreadsPerCopy; ++thread) {
      copy_piece<decltype(from), decltype(to)>(source, target, static_cast<std::uint32_t>(count),
                                               thread);
    }
  });
}

struct alignas(copy_body::kWidestAccess) Area {
  std::array<std::uint8_t, 24'000> bytes{};
};

RC_GTEST_PROP(CopyBody, MovesExactlyItsBytesAtAnyAlignment, ()) {
  Area from;
  std::ranges::generate(from.bytes, std::mt19937(1));
  const auto count = any_in<std::uint32_t>(1, 1U << any_in(0U, 14U));
  const auto source = any_in<std::size_t>(0, 16);
  const std::size_t target = source + (std::size_t{1} << any_in(0U, 4U));
  Area actual;
  Area expected;

  run_warp(DType::uint8, DType::uint8, &from.bytes[source], &actual.bytes[target], count);
  std::copy_n(&from.bytes[source], count, &expected.bytes[target]);
  RC_ASSERT(actual.bytes == expected.bytes);
}

RC_GTEST_PROP(CopyBody, RoundsAndSaturatesAsTheHostDoes, (unsigned int seed)) {
  const DType from_type = *rc::gen::elementOf(kFloatTypes);
  const DType to_type = *rc::gen::distinctFrom(rc::gen::elementOf(kFloatTypes), from_type);
  std::mt19937 random(seed);
  std::vector<float> values(any_in<std::size_t>(1, 2500));
  // From below float16's least value to above its greatest, with few digits so that ties occur.
  std::ranges::generate(values, [&] {
    const auto digits = static_cast<float>(static_cast<int>(random() % 8192) - 4096);
    return std::ldexp(digits, static_cast<int>(random() % 44) - 36);
  });
  Area from;
  Area actual;
  Area expected;
  void* const source = &from.bytes[any_in<std::size_t>(0, 8) * info(from_type).bytes];
  const std::size_t target = any_in<std::size_t>(0, 8) * info(to_type).bytes;
  if (from_type == DType::float32) {
    std::memcpy(source, values.data(), values.size() * sizeof(float));
  } else {
    convert_floats(DType::float32, values.data(), from_type, source, values.size());
  }

  run_warp(from_type, to_type, source, &actual.bytes[target], values.size());
  convert_floats(from_type, source, to_type, &expected.bytes[target], values.size());
  RC_ASSERT(actual.bytes == expected.bytes);
}

}  // namespace
}  // namespace collbench
