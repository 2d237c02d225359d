#include "collbench/sources/parallel/framework.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The first degree in that direction that the framework does not object to.
std::optional<int> nearest_degree(const Transformer& model, ParallelJob job, Parallelism kind,
                                  int direction) {
  constexpr int kFarthest = 4096;
  int& degree = job.*degree_of(kind);
  const int least = kind == Parallelism::pp && job.virtual_stages > 1 ? 2 : 1;
  const int most = std::min(kFarthest, static_cast<int>(kMaxRanks) / job.ranks() * degree);
  for (degree = std::min(degree + direction, most + 1); degree >= least && degree <= most + 1;
       degree += direction) {
    const auto objection = describe(job.framework).objection(model, job);
    if (!objection || objection->kind != kind) {
      return degree;
    }
  }
  return std::nullopt;
}

}  // namespace

std::span<const Framework> frameworks() {
  static const std::array all{megatron_framework(), torchtitan_framework(), vllm_framework()};
  return all;
}

const Framework& describe(FrameworkId id) {
  return frameworks()[static_cast<std::size_t>(id)];
}

std::optional<Objection> unless_divides(const ParallelJob& job, Parallelism kind,
                                        std::uint64_t count, std::string_view what,
                                        std::uint64_t factor) {
  const int degree = job.*degree_of(kind);
  if (count % (static_cast<std::uint64_t>(degree) * factor) == 0) {
    return std::nullopt;
  }
  return Objection{fmt::format("--{} {}{} does not divide the {} {}", name_of(kind), degree,
                               factor > 1 ? fmt::format(" times {}", factor) : "", count, what),
                   kind};
}

void require_runnable(const Transformer& model, const ParallelJob& job) {
  const auto objection = describe(job.framework).objection(model, job);
  if (!objection) {
    return;
  }
  if (!objection->kind) {
    throw InputError(objection->reason);
  }
  const Parallelism kind = *objection->kind;
  const std::vector<int> nearest = present_in(std::array{-1, 1}, [&](int direction) {
    return nearest_degree(model, job, kind, direction);
  });
  ParallelJob uneven = job;
  uneven.uneven_stages = true;
  const auto left = describe(job.framework).objection(model, uneven);
  throw InputError(
      "{}; {}{}", objection->reason,
      nearest.empty()
          ? (kind == Parallelism::pp ? "change --virtual-stages" : "change the other degrees")
          : fmt::format("use --{} {}", name_of(kind), joined(nearest, " or ")),
      left && left->kind == kind
          ? ""
          : ", or --uneven-stages to give the first and the last stage fewer layers");
}

}  // namespace collbench
