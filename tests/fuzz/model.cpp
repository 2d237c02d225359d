// The bytes of a file for --model, as they are and as the header of a safetensors file.
#include <algorithm>
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/models/sharding.hpp"
#include "collbench/sources/models/transformer.hpp"
#include "files.hpp"

namespace collbench::fuzz {
namespace {

void use_model(std::string_view bytes) {
  constexpr std::size_t kMostToShard = 300;
  constexpr int kRanks = 3;
  const Model model = load_model(MemoryFile(bytes).path());
  std::ranges::for_each(model.notes, require_readable);
  require(model.elements > 0 && model.elements <= kMaxModelElements,
          "a model is within the limits");
  if (model.tensors.size() > kMostToShard) {
    return;
  }
  require(decode_model(encode_model(model)).elements == model.elements, "a model reads back");
  for (std::size_t scheme = 0; scheme < kSchemeNames.size(); ++scheme) {
    std::uint64_t reduced = 0;
    for (const Operation& call : step_of(model, {static_cast<Scheme>(scheme), kRanks}).calls()) {
      reduced += describe(call.collective).reduces ? call.whole_bytes(kRanks) / 2 : 0;
    }
    require(reduced >= model.elements && reduced <= kRanks * model.elements + 1000,
            "shards cover their tensors");
  }
  const Transformer shape = transformer_of(model);
  require(shape.head_size > 0 && (shape.experts.count == 0) == (shape.experts.top_k == 0),
          "a decoder has heads, and routes tokens if it has experts");
}

}  // namespace
}  // namespace collbench::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench::fuzz;
  const std::string bytes(data, size);
  std::string length;
  for (std::size_t shift = 0; shift < 64; shift += 8) {
    length += static_cast<char>(size >> shift);
  }
  run_or_refuse([&] { use_model(bytes); });
  run_or_refuse([&] { use_model(length + bytes); });
  return 0;
}
