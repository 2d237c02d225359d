#include "collbench/core/case/case_id.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/core/workload/sizes.hpp"

namespace collbench {
namespace {

NamePart limit_part(std::string_view key, std::optional<std::uint64_t> bytes, std::uint64_t usual) {
  return {bytes ? fmt::format("{}:{}", key, format_bytes(*bytes)) : "",
          bytes.value_or(usual) == usual};
}

}  // namespace

std::string_view name_of(TimingMethod method) {
  constexpr std::array<std::string_view, 4> kNames{"isolated", "pipelined", "nccl-tests", "osu"};
  return kNames.at(static_cast<std::size_t>(method));
}

std::string_view name_of(AcrossRanks across) {
  constexpr std::array<std::string_view, 4> kNames{"first", "mean", "min", "max"};
  return kNames.at(static_cast<std::size_t>(across));
}

Pacing usual_pacing(TimingMethod method) {
  const bool is_pipelined = method == TimingMethod::pipelined || method == TimingMethod::nccl_tests;
  const bool is_other_tools = method == TimingMethod::nccl_tests || method == TimingMethod::osu;
  return {method, is_pipelined ? kDefaultDepth : 1,
          is_other_tools ? AcrossRanks::mean : AcrossRanks::max};
}

std::vector<NamePart> name_parts(const CaseId& id) {
  const Pacing& pacing = id.pacing;
  const Pacing usual = usual_pacing(pacing.method);
  const bool no_groups = id.partition->name.empty();
  return {
      {std::string(id.link   ? kLinksName
                   : id.step ? kStepName
                             : describe(id.collective).name)},
      {id.layout->name},
      {std::string(id.dtype_name())},
      {id.strategy},
      {std::string(name_of(id.placement)), id.step != nullptr},
      {fmt::format("ranks:{}", id.ranks)},
      {id.link ? id.link->name : "", !id.link},
      {fmt::format("op:{}", name_of(id.reduction)), id.reduction == Reduction::sum},
      {fmt::format("root:{}", id.root), id.root == 0},
      {fmt::format("groups:{}", id.partition->name), no_groups},
      {fmt::format("job_ranks:{}", id.partition->job_ranks), no_groups},
      {id.wire ? fmt::format("wire:{}", info(*id.wire).name) : "", !id.wire},
      // To DDP, a cap of 25M that is given is not the same as none.
      limit_part("bucket", id.bucket_bytes, id.step ? 0 : kDefaultBucketBytes),
      limit_part("pack_below", id.pack_below, kDefaultPackBelow),
      {fmt::format("streams:{}", id.streams), id.streams == 1},
      {id.graph ? "graph:1" : "", !id.graph},
      {fmt::format("alloc:{}", name_of(id.allocation)), id.allocation == Allocation::once},
      {fmt::format("register:{}", name_of(id.registration)), id.registration == Registration::none},
      {fmt::format("timing:{}", name_of(pacing.method)), pacing.method == TimingMethod::isolated},
      {fmt::format("depth:{}", pacing.depth), usual.depth == 1 || pacing.depth == usual.depth},
      {fmt::format("across:{}", name_of(pacing.across)), pacing.across == usual.across},
      {id.overlap_us > 0 ? fmt::format("overlap:{}", *id.overlap_us) : "overlap:auto",
       !id.overlap_us},
      {"share_gpu:1", !id.share_gpu},
      {fmt::format("blocking:{}", static_cast<int>(pacing.blocking)),
       pacing.blocking == Blocking::none}};
}

std::string name_of(const CaseId& id) {
  std::string name;
  for (const NamePart& part : name_parts(id)) {
    if (!part.is_default) {
      name += name.empty() ? "" : "/";
      name += part.text;
    }
  }
  return name;
}

CaseId id_of_step(CaseId id, std::string name, TrainingStep step) {
  const std::vector<Operation> calls = step.calls();
  Layout layout{std::move(name)};
  for (const Operation& call : calls) {
    layout.sizes.push_back(call.size);
  }
  id.layout = std::make_shared<const Layout>(std::move(layout));
  id.dtype = calls.front().dtype;
  id.mixes_dtypes =
      std::ranges::any_of(calls, [&](const Operation& call) { return call.dtype != id.dtype; });
  id.bytes = message_bytes(calls, id.ranks);
  id.step = std::make_shared<const TrainingStep>(std::move(step));
  return id;
}

}  // namespace collbench
