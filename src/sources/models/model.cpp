#include "collbench/sources/models/model.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "collbench/base/json.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Where a tensor lies in a numbered list of modules, as `model.layers.7.mlp.weight` does.
struct ListPlace {
  std::string_view list;   // `model.layers.`
  std::string_view block;  // `model.layers.7`
  bool has_layers;         // False if the block is a single layer, as in an nn.Sequential.
};

std::optional<ListPlace> list_place_of(std::string_view name) {
  for (std::size_t start = 0, dot = name.find('.'); dot != std::string_view::npos;
       start = dot + 1, dot = name.find('.', start)) {
    if (parse_digits(name.substr(start, dot - start))) {
      return ListPlace{name.substr(0, start), name.substr(0, dot),
                       name.find('.', dot + 1) != std::string_view::npos};
    }
  }
  return std::nullopt;
}

// Chooses the numbered lists that FSDP would wrap. It prefers those whose members have layers of
// their own, and among those the ones with more than one member.
std::set<std::string_view> lists_of_blocks(const Model& model) {
  struct Likeness {
    std::string_view first_block;
    std::pair<bool, bool> score;
  };
  std::map<std::string_view, Likeness> lists;
  std::pair<bool, bool> best;
  for (const ModelTensor& tensor : model.tensors) {
    if (const auto place = list_place_of(tensor.name)) {
      Likeness& list = lists.try_emplace(place->list, Likeness{place->block}).first->second;
      list.score = {list.score.first || place->has_layers,
                    list.score.second || place->block != list.first_block};
      best = std::max(best, list.score);
    }
  }
  std::set<std::string_view> chosen;
  for (const auto& list : lists) {
    if (list.second.score == best) {
      chosen.insert(list.first);
    }
  }
  return chosen;
}

}  // namespace

void Model::add(std::string tensor, Shape shape) {
  constexpr std::size_t kLongestName = 1000;
  if (tensor.empty() || tensor.size() > kLongestName || !is_printable(tensor)) {
    throw InputError("{} is no name for a tensor; use 1 to {} bytes of printable UTF-8",
                     quote(tensor), kLongestName);
  }
  if (tensors.size() == kMaxTensors) {
    throw InputError("it is past the limit of {} tensors; use a part of the model", kMaxTensors);
  }
  // A dimension of zero counts as one here, so that the others are still held to the limit.
  std::uint64_t extent = 1;
  for (const std::uint64_t dimension : shape) {
    if (dimension > (kMaxModelElements - elements) / extent) {
      throw InputError("{} takes the model past the limit of 2^44 elements; check its shape",
                       quote(tensor));
    }
    extent *= std::max<std::uint64_t>(dimension, 1);
  }
  const std::uint64_t count = std::ranges::count(shape, 0) > 0 ? 0 : extent;
  elements = std::min(elements + count, kMaxModelElements);
  tensors.push_back({std::move(tensor), std::move(shape), count});
}

void Model::add_layer(const std::string& layer, const Shape& weight, bool has_bias) {
  add(layer + ".weight", weight);
  if (has_bias) {
    add(layer + ".bias", {weight.front()});
  }
}

void Model::add_transposed_layer(const std::string& layer, const Shape& weight) {
  add(layer + ".weight", weight);
  add(layer + ".bias", {weight.at(1)});
}

std::string format_shape(const Shape& shape) {
  return shape.empty() ? "scalar" : joined(shape, "x");
}

void check_model(const Model& model) {
  if (model.elements == 0) {
    throw InputError(
        "it describes no parameters; list the model's tensors before they are sharded");
  }
  std::unordered_set<std::string_view> names;
  for (const ModelTensor& tensor : model.tensors) {
    if (!names.insert(tensor.name).second) {
      throw InputError("it has two tensors called {}; give one model, with each once",
                       quote(tensor.name));
    }
  }
}

std::string encode_model(const Model& model) {
  JsonDocument json(rapidjson::kObjectType);
  auto& memory = json.GetAllocator();
  Json shapes(rapidjson::kObjectType);
  for (const ModelTensor& tensor : model.tensors) {
    Json shape(rapidjson::kArrayType);
    for (const std::uint64_t dimension : tensor.shape) {
      shape.PushBack(dimension, memory);
    }
    shapes.AddMember(rapidjson::StringRef(tensor.name), shape, memory);
  }
  json.AddMember("name", model.name, memory).AddMember("shapes", shapes, memory);
  json.AddMember("config", model.config, memory);
  if (model.dtype) {
    json.AddMember("dtype", std::string(info(*model.dtype).name), memory);
  }
  return json_text(json);
}

Model decode_model(std::string_view text) {
  const JsonDocument json = parse_json(text);
  Model model{
      .name = json["name"].GetString(),
      .dtype = json.HasMember("dtype") ? find_dtype(json["dtype"].GetString()) : std::nullopt,
      .config = json["config"].GetString()};
  for (const Json::Member& tensor : members_of(json["shapes"])) {
    model.add(tensor.name.GetString(), mapped(items_of(tensor.value), &Json::GetUint64));
  }
  return model;
}

std::vector<ModelUnit> units_of(const Model& model) {
  const std::set<std::string_view> lists = lists_of_blocks(model);
  std::vector<ModelUnit> units{{"root"}};
  std::map<std::string_view, std::size_t> numbers;
  for (std::size_t tensor = 0; tensor < model.tensors.size(); ++tensor) {
    const auto place = list_place_of(model.tensors[tensor].name);
    std::size_t unit = 0;
    if (place && lists.contains(place->list)) {
      unit = numbers.try_emplace(place->block, units.size()).first->second;
    }
    if (unit == units.size()) {
      units.push_back({std::string(place->block)});
    }
    units[unit].tensors.push_back(tensor);
  }
  return units;
}

std::uint64_t elements_in(const Model& model, const ModelUnit& unit) {
  return sum_of(unit.tensors, [&](std::size_t tensor) { return model.tensors[tensor].elements; });
}

}  // namespace collbench
