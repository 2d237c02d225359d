#include "collbench/tools/commands/model_request.hpp"

#include <fmt/format.h>

#include "collbench/base/limits.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {
namespace {

constexpr int kUsualRanks = 8;

}  // namespace

OptionGroup ModelRequest::options() {
  std::vector<OptionSpec> all = model_options(source);
  append(all,
         std::array{
             count<int>("--ranks", fmt::format("The ranks that share it ({})", kUsualRanks), ranks,
                        1, kMaxRanks),
             option("-d,--dtype", "TYPE", "The type of its elements (the model's own, or float16)",
                    dtype, parse_dtype),
             option("--bucket-size", "BYTES",
                    "The cap of ddp's or zero3's gradient buckets (the framework's)", bucket_bytes,
                    [](std::string_view text) { return read_bytes(text, false); })});
  return {"The model", all};
}

ShardedModel ModelRequest::load(std::vector<std::string>& notes) const {
  Model model = load_model(source.model);
  append(notes, model.notes);
  const Sharding sharding{settle_scheme(source, Scheme::fsdp2, notes), ranks.value_or(kUsualRanks),
                          dtype ? *dtype : settle_dtype(source, model, notes), bucket_bytes};
  if (!ranks && splits_parameters(sharding.scheme)) {
    notes.push_back(fmt::format("no --ranks is given, so it is {}", kUsualRanks));
  }
  if (bucket_bytes && !has_buckets(sharding.scheme)) {
    notes.push_back(
        fmt::format("--bucket-size has no effect: {} has no buckets", name_of(sharding.scheme)));
  } else if (bucket_bytes) {
    mind_bucket_unit(*bucket_bytes, notes);
  }
  return {std::move(model), sharding};
}

ParallelModel ModelRequest::load_parallel(std::vector<std::string>& notes) const {
  const Model model = load_model(source.model);
  append(notes, model.notes);
  const Transformer transformer = transformer_of(model);
  return {model.name, transformer,
          jobs_of(source.parallel, transformer, dtype ? *dtype : settle_dtype(source, model, notes),
                  bucket_bytes, ranks, notes)};
}

}  // namespace collbench
