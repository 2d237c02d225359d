#include "collbench/app/model_layouts.hpp"

#include <fmt/format.h>

#include <map>

#include "collbench/base/errors.hpp"
#include "collbench/sources/files/file_kinds.hpp"

namespace collbench {

void leave_to_the_model(ParsedOptions& parsed, bool takes_buckets) {
  Options& options = parsed.options;
  if (!parsed.given.contains("--dtype")) {
    options.dtypes.values.clear();
  }
  if (takes_buckets && parsed.given.contains("--bucket-size")) {
    options.gradient_bucket_bytes = options.launches.bucket_bytes;
    mind_bucket_unit(options.gradient_bucket_bytes.front(), options.warnings);
  }
}

void settle_model(ParsedOptions& parsed) {
  Options& options = parsed.options;
  if (options.source.model.empty()) {
    if (options.source.scheme) {
      throw InputError("--shard says how a model is spread; add --model, or drop it");
    }
    return;
  }
  const Collective& collective = describe(options.collective);
  const Scheme scheme = settle_scheme(
      options.source, collective.sharded ? Scheme::fsdp2 : Scheme::ddp, options.warnings);
  options.source.scheme = scheme;
  leave_to_the_model(parsed, scheme == Scheme::ddp);
  if (collective.id == CollectiveId::alltoall) {
    options.warnings.emplace_back(
        "these are the model's weights, and not expert dispatch, whose sizes follow from the "
        "tokens and the hidden size; give those with --sizes");
  }
  if (collective.sharded != splits_parameters(scheme)) {
    options.warnings.push_back(
        fmt::format("{} gives {}, and {} takes each as {}", name_of(scheme),
                    collective.sharded ? "whole tensors" : "shards", collective.name,
                    collective.sharded ? "one rank's part" : "a whole tensor"));
  }
}

std::vector<BucketCap> caps_given(const Options& options) {
  const std::vector<std::uint64_t>& given = options.gradient_bucket_bytes;
  return given.empty() ? std::vector<BucketCap>(1)
                       : std::vector<BucketCap>(given.begin(), given.end());
}

std::vector<Layout> model_layouts(const Options& options, DType dtype, int ranks) {
  const Scheme scheme = options.source.scheme.value();
  std::vector<Layout> distinct;
  for (const BucketCap& cap : caps_given(options)) {
    const std::string model = fmt::format("{}:{}{}", options.model->name, name_of(scheme),
                                          cap ? fmt::format("-{}", format_bytes(*cap)) : "");
    std::vector<Layout> units = layouts_of(*options.model, {scheme, ranks, dtype, cap});
    std::map<std::string, std::size_t> places;
    for (std::size_t number = 0; number < units.size(); ++number) {
      Layout& unit = units[number];
      const std::size_t place =
          places.try_emplace(format_sizes(unit.sizes), distinct.size()).first->second;
      if (place == distinct.size()) {
        distinct.push_back(
            {fmt::format("{}:{}", model, as_name_part(unit.name, fmt::format("unit-{}", number))),
             std::move(unit.sizes), PartOfModel{model, 0, units.size()}});
      }
      ++distinct[place].part_of_model->units;
    }
  }
  return distinct;
}

}  // namespace collbench
