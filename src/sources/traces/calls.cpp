#include "collbench/sources/traces/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// `allgather` for `nccl:_all_gather_base` and `c10d::allgather_into_tensor_coalesced_`.
std::string bare_call_name(std::string_view name) {
  name = name.substr(0, name.find(' '));
  std::string bare = lower_case(name.substr(name.rfind(':') + 1));
  std::erase(bare, '_');
  for (const std::string_view ending :
       {"coalesced", "intotensor", "tensor", "base", "single", "oop"}) {
    if (bare.size() > ending.size() && bare.ends_with(ending)) {
      bare.erase(bare.size() - ending.size());
    }
  }
  return bare == "alltoallv" ? "alltoall" : bare;
}

}  // namespace

std::optional<CollectiveId> collective_called(std::string_view name, LeftOut& left_out) {
  constexpr std::size_t kLongestShown = 40;
  const std::string bare = bare_call_name(name);
  if (bare.starts_with("send") || bare.starts_with("recv")) {
    left_out.add("sends and receives, which cannot be replayed without their peers' traces");
    return std::nullopt;
  }
  for (const Collective& collective : collectives()) {
    if (bare == collective.name) {
      return collective.id;
    }
  }
  if (bare.ends_with("barrier")) {
    left_out.add("barriers, which move no tensor");
  } else if (bare == "wait" || bare == "init" || bare == "coalesced") {
    left_out.add(fmt::format("`{}` entries, which move no data", bare));
  } else {
    left_out.add(fmt::format("calls of {}, which is no known collective",
                             quote(name.substr(0, kLongestShown))));
  }
  return std::nullopt;
}

std::optional<DType> torch_dtype(std::string_view name) {
  constexpr auto kOtherNames =
      std::to_array<std::pair<std::string_view, DType>>({{"bool", DType::uint8},
                                                         {"unsigned char", DType::uint8},
                                                         {"signed char", DType::int8},
                                                         {"long int", DType::int64},
                                                         {"long long", DType::int64}});
  const std::string bare = lower_case(name.substr(name.find_last_of(":.") + 1));
  const auto* const other =
      std::ranges::find(kOtherNames, bare, [](const auto& each) { return each.first; });
  return other == kOtherNames.end() ? find_dtype(bare) : other->second;
}

std::optional<std::uint64_t> count_in(const Json& value) {
  return value.IsString() ? parse_digits(trim(string_of(value))) : whole_number(value);
}

std::string_view first_string_in(const Json& value) {
  const auto items = items_of(value);
  const auto found = std::ranges::find_if(items, [](auto& item) { return string_of(item) != ""; });
  return string_of(found == items.end() ? value : *found);
}

std::optional<std::uint64_t> elements_in_shapes(std::span<const Json> shapes) {
  // A double is exact up to the limit on elements, and cannot wrap around beyond it.
  double total = 0;
  for (const Json& shape : shapes) {
    double product = 1;
    for (const Json& dimension : items_of(shape)) {
      const auto count = count_in(dimension);
      if (!count) {
        return std::nullopt;
      }
      product = std::min(product * static_cast<double>(*count), 2.0 * kMaxLayoutBytes);
    }
    total = std::min(total + product, 2.0 * kMaxLayoutBytes);
  }
  const bool are_lists = !shapes.empty() && std::ranges::all_of(shapes, &Json::IsArray);
  return are_lists ? std::optional(static_cast<std::uint64_t>(total)) : std::nullopt;
}

void add_call(Trace& trace, const TorchCall& call, std::uint64_t job_ranks) {
  const bool scatters =
      call.collective == CollectiveId::reducescatter || call.collective == CollectiveId::scatter;
  const Collective& collective = describe(call.collective);
  const auto part = scatters ? call.output : call.input;
  const auto whole = scatters ? call.input : call.output;
  if (!part) {
    return trace.left_out.add(
        "calls whose sizes are missing or not whole numbers; profile with record_shapes=True");
  }
  if (!call.dtype) {
    return trace.left_out.add("calls whose data type is not recorded, or is none of NCCL's");
  }
  std::uint64_t ranks = call.ranks;
  if (ranks == 0) {
    const bool sizes_give_ranks = collective.sharded && !collective.exchanges && *part > 0 &&
                                  whole > part && *whole % *part == 0;
    ranks = sizes_give_ranks ? *whole / *part : job_ranks;
  }
  std::uint64_t count = *part;
  if (collective.exchanges) {
    if (ranks == 0 || call.has_uneven_splits || whole != part || count % ranks != 0) {
      return trace.left_out.add("all-to-alls whose parts are uneven or of unknown size");
    }
    count /= ranks;
  }
  add_operation(trace, {.count = count, .collective = call.collective, .dtype = *call.dtype}, ranks,
                0);
}

void add_operation(Trace& trace, TracedOperation operation, std::uint64_t ranks,
                   std::uint64_t root) {
  require_room_for_one_more(trace.operations.size());
  if (operation.count > kMaxLayoutBytes || ranks > kMaxRanks || root > kMaxRanks) {
    throw InputError(
        "collective {} is past the limit of 2^53 elements or {} ranks; the file is damaged",
        trace.operations.size() + 1, kMaxRanks);
  }
  operation.ranks = static_cast<int>(ranks);
  operation.root = static_cast<int>(root);
  trace.operations.push_back(operation);
}

void require_room_for_one_more(std::size_t operations) {
  if (operations >= kMaxTensors) {
    throw InputError("it is past the limit of {} operations; trace fewer steps", kMaxTensors);
  }
}

}  // namespace collbench
