#include "collbench/app/screening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

std::uint64_t packed_parts(const Case& spec) {
  const CaseId id = identify(spec);
  if (!id.step) {
    const bool packs = strategy_of(spec).packs() || id.wire;
    return packs ? id.layout->sizes.size() * describe(id.collective).blocks(id.ranks).count : 0;
  }
  std::uint64_t parts = 0;
  for (const Batch& batch : id.step->batches) {
    const std::uint64_t blocks = describe(batch.call.collective).blocks(id.ranks).count;
    parts += batch.copies == Copies::none ? 0 : batch.workload.operations.size() * blocks;
  }
  return parts;
}

// What no back end can do.
std::optional<std::string> why_impossible(const Case& spec) {
  const CaseId id = identify(spec);
  const DTypeInfo& stored = info(id.dtype);
  const DType wire = id.wire.value_or(id.dtype);
  if (id.wire && !stored.is_float()) {
    return fmt::format(
        "--wire-dtype converts floating-point tensors, and these are {}; drop it, or use another "
        "-d",
        stored.name);
  }
  if (is_float_average(wire, id.reduction) && average_factor(wire, id.ranks) == 0) {
    return fmt::format("{} cannot hold 1/{}, so every average would be zero; use a wider type",
                       info(wire).name, id.ranks);
  }
  if (id.wire && id.reduction == Reduction::avg &&
      std::ldexp(1.0, stored.exponent_bias() - 1) < id.ranks) {
    return fmt::format(
        "{} loses digits of 1/{}, so an average that was converted cannot be checked; use a wider "
        "-d, or --op sum",
        stored.name, id.ranks);
  }
  if (const std::uint64_t parts = packed_parts(spec); parts > kMaxPackedParts) {
    return fmt::format("packing {} shards is past the limit of {}; use fewer tensors", parts,
                       kMaxPackedParts);
  }
  return std::nullopt;
}

std::vector<std::string> calls_of(const Plan& plan, const Backend& backend) {
  std::set<std::string_view> calls;
  for_each_call(plan, [&](const Call& call) { calls.insert(backend.call_name(call.operation)); });
  return {calls.begin(), calls.end()};
}

// Returns the root's plan, unless the case is to be skipped.
std::optional<Plan> screen(Case& spec, const Backend& backend, std::vector<std::string>& warnings) {
  spec.skip_reason = why_impossible(spec);
  if (spec.skip_reason) {
    return std::nullopt;
  }
  // The root's plan, on every rank: it has both an input and an output.
  Plan plan =
      plan_of(spec, workload_of(spec), {identify(spec).root, spec.ranks()}, backend.buffer_rules());
  spec.calls = calls_of(plan, backend);
  spec.skip_reason = backend.why_unsupported(plan);
  for (const std::string& caveat : backend.caveats(plan)) {
    if (std::ranges::count(warnings, caveat) == 0) {
      warnings.push_back(caveat);
    }
  }
  return spec.skip_reason ? std::nullopt : std::optional(std::move(plan));
}

}  // namespace

void screen_cases(CaseList& list, const Backend& backend, Progress& progress) {
  std::set<std::size_t> runnable;
  std::size_t skipped = 0;
  bool registers = false;
  for (Case& each : list.cases) {
    progress.beat();
    const std::optional<Plan> plan = screen(each, backend, list.warnings);
    if (!plan) {
      ++skipped;
      continue;
    }
    list.sizes_to_keep.insert(plan->buffers.front().bytes);
    registers = registers || backend.registers_memory(*plan);
    if (!each.is_reference) {
      runnable.insert(each.request);
    }
  }
  if (!registers) {
    list.sizes_to_keep.clear();
  }
  for (const Case& each : list.cases) {
    if (!each.is_reference && !runnable.contains(each.request)) {
      throw InputError(each.skip_reason.value());
    }
  }
  if (skipped > 0) {
    list.warnings.push_back(
        fmt::format("skipping {} of {} that cannot run here; the table and the JSON say why",
                    skipped, count_of(list.cases.size(), "case")));
  }
}

}  // namespace collbench
