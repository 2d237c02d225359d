#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace collbench {

// The settings of one model. Each getter throws InputError for a value of the wrong kind.
class Settings {
 public:
  struct Value {
    std::string shown;
    std::optional<std::string> text;
    std::optional<std::uint64_t> whole;
    std::optional<bool> truth;
    bool is_null = false;
  };

  // A list has a value for each scalar in it. An object has none.
  std::map<std::string, std::vector<Value>> values;

  bool has(const std::string& key) const { return values.contains(key); }

  // Nothing if it is missing or null.
  std::optional<std::string> text(const std::string& key) const;
  std::optional<bool> truth(const std::string& key) const;
  std::optional<std::uint64_t> dimension(const std::string& key) const;

  std::uint64_t required_dimension(const std::string& key) const;
  std::set<std::uint64_t> numbers(const std::string& key) const;

 private:
  const Value* find(const std::string& key) const;
};

// A Hugging Face config.json, or the index of a checkpoint.
struct ModelJson {
  Settings top;
  Settings text_config;
  std::map<std::string, std::string> weight_map;  // The file of each tensor.
};

// Throws InputError with the cause alone.
ModelJson read_model_json(std::string text);

}  // namespace collbench
